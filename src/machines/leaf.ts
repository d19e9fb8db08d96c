import { assign, setup } from 'xstate';

import type { AttemptInput } from '../domain/attempt.js';
import { must } from '../domain/collections.js';
import { about } from '../domain/fact.js';
import type { PlanFact } from '../domain/facts.js';
import type { GateVerdict } from '../domain/gate/verdicts.js';
import { enforced } from '../domain/prevention/invariants.js';
import { foldLeaf, type LeafRecord } from '../domain/records/leaf.js';
import type { Settings } from '../domain/settings/schema.js';
import type { WorkerSettings } from '../domain/settings/workers.js';
import { turnsOf } from '../domain/turns.js';
import { goalOf, validationsFor } from '../domain/validations.js';
import type { Change, Leaf } from '../domain/work.js';
import { attemptMachine, type AttemptEnded } from './attempt.js';
import { action, effect, steps } from './effects.js';
import {
  attemptEnded,
  attemptStarted,
  attemptStopped,
  changeHeld,
  changeMade,
  gateBroke,
  gatePassed,
  leafFailed,
  leftUnchanged,
  partsMade,
  verdictGiven,
} from './leaf-facts.js';
import type { Downward, Upward } from './supervision.js';

export interface LeafInput {
  leaf: Leaf;
  record: LeafRecord;
  /** The plan's head when the leaf was admitted. */
  base: string;
  groundwork: Change[];
  /** Its group is not whole yet, so it rests with its change and is admitted again when it is. */
  awaitsGroup: boolean;
  settings: Settings;
}

/** What a leaf asks the gate for: to run a worker, or to submit its change. */
export type Clearance = { leaf: Leaf } & ({ worker: WorkerSettings } | { change: Change });

interface LeafContext extends LeafInput {
  cancelling: boolean;
  /** A change that has yet to pass the gate. */
  made: Change | null;
}

type LeafEvent = Downward | AttemptEnded;

/** A subplan that does the work: it tries each worker in turn, then waits for the merge queue. */
export const leafMachine = setup({
  types: { input: {} as LeafInput, context: {} as LeafContext, events: {} as LeafEvent },
  actors: { attempt: attemptMachine, clear: effect<GateVerdict, Clearance>() },
  actions: {
    journal: action<PlanFact>(),
    tellParent: action<Upward>(),
    /** Gives back its slot, and what the gate reserved for it. */
    releaseBudget: action<string>(),
    noteChange: assign((_, made: Change | null) => ({ made })),
    record: steps(({ context, enqueue }, facts: PlanFact[]) => {
      enqueue.assign({ record: facts.reduce(foldLeaf, context.record) });
      for (const fact of facts) {
        enqueue({ type: 'journal', params: about(context.leaf.id, fact) });
      }
    }),
    submit: steps(({ context: { leaf }, enqueue }) => {
      enqueue({ type: 'tellParent', params: { type: 'SUBMITTED', path: [leaf.id] } });
    }),
    rest: steps(({ context: { leaf, record }, event, enqueue }) => {
      enqueue({ type: 'releaseBudget', params: leaf.id });
      const rests = [{ path: [leaf.id], record, parts: partsMade({ event }) }];
      enqueue({ type: 'tellParent', params: { type: 'RESTED', rests } });
    }),
    noteStop: assign(({ context, event }) => ({
      cancelling: context.cancelling || (event.type === 'STOP' && event.cancel),
    })),
    stopAttempt: steps(({ context: { leaf }, event, enqueue }) => {
      const isSpared = event.type === 'STOP' && event.spared?.includes(leaf.id);
      if (!isSpared) enqueue.sendTo('attempt', { type: 'STOP' });
    }),
  },
  guards: {
    isStale: ({ context, event }) =>
      event.type === 'ATTEMPT_ENDED' && event.epoch !== context.record.epoch,
    mustRest: ({ event }) =>
      event.type === 'ATTEMPT_ENDED' && ['waiting', 'split'].includes(event.result.kind),
    hasChange: ({ context }) => context.record.status === 'submitted',
    holdsChange: ({ context }) => context.record.status === 'submitted' && context.awaitsGroup,
    isUnchanged: ({ context }) => context.record.status === 'unchanged',
    hasWorkerLeft: ({ context: { leaf, record, settings } }) =>
      record.worker < turnsOf(leaf, settings).length,
    hasMadeChange: ({ context }) => context.made !== null,
    isHalted: ({ context }) => context.record.isHalted,
    isStarting: ({ context }, { kind }: GateVerdict) => kind === 'allow' && context.made === null,
    mustAsk: (_, { kind }: GateVerdict) => kind === 'ask',
    isRepair: ({ context }) => context.leaf.repair !== undefined,
    isMerged: ({ context }) => context.record.status === 'changed',
    isCancelling: ({ context }) => context.cancelling,
  },
}).createMachine({
  id: 'leaf',
  context: ({ input }) => ({
    cancelling: false,
    made: input.record.isHeld ? input.record.change : null,
    ...input,
  }),
  initial: 'CREATE',
  states: {
    CREATE: { on: { ADMIT: 'ACTIVE' } },
    ACTIVE: {
      initial: 'deciding',
      states: {
        deciding: {
          always: [
            { guard: 'holdsChange', target: '#leaf.SUSPENDED' },
            { guard: 'hasChange', target: 'merging' },
            { guard: 'isUnchanged', target: '#leaf.TERMINATED' },
            { guard: 'isHalted', target: '#leaf.ERRORED' },
            { guard: 'hasMadeChange', target: 'clearing' },
            { guard: 'hasWorkerLeft', target: 'clearing' },
            { target: 'failed' },
          ],
        },
        clearing: {
          on: {
            STOP: {
              target: 'stopped',
              actions: ['noteStop', { type: 'record', params: changeHeld }],
            },
          },
          invoke: {
            src: 'clear',
            input: ({ context }) => clearanceOf(context),
            onDone: [
              {
                guard: { type: 'isStarting', params: ({ event }) => event.output },
                target: 'attempting',
                actions: { type: 'record', params: attemptStarted },
              },
              {
                guard: { type: 'mustAsk', params: ({ event }) => event.output },
                target: '#leaf.SUSPENDED',
                actions: { type: 'record', params: changeHeld },
              },
              {
                target: 'deciding',
                actions: [
                  {
                    type: 'record',
                    params: ({ context, event }) => gatePassed(context, event.output),
                  },
                  { type: 'noteChange', params: null },
                ],
              },
            ],
            onError: {
              target: 'deciding',
              actions: [
                { type: 'record', params: ({ context, event }) => gateBroke(context, event.error) },
                { type: 'noteChange', params: null },
              ],
            },
          },
        },
        attempting: {
          invoke: { id: 'attempt', src: 'attempt', input: ({ context }) => attemptInput(context) },
          initial: 'running',
          states: {
            running: {
              on: {
                STOP: { target: 'stopping', actions: ['noteStop', 'stopAttempt'] },
                ATTEMPT_ENDED: [
                  { guard: 'isStale' },
                  // It goes on once it has its answer, or once its parts are done.
                  {
                    guard: 'mustRest',
                    target: '#leaf.SUSPENDED',
                    actions: { type: 'record', params: attemptEnded },
                  },
                  {
                    target: '#leaf.ACTIVE.deciding',
                    actions: [
                      { type: 'record', params: attemptEnded },
                      { type: 'noteChange', params: changeMade },
                    ],
                  },
                ],
              },
            },
            stopping: {
              on: {
                STOP: { actions: ['noteStop', 'stopAttempt'] },
                ATTEMPT_ENDED: [
                  { guard: 'isStale' },
                  {
                    target: '#leaf.ACTIVE.stopped',
                    actions: { type: 'record', params: attemptStopped },
                  },
                ],
              },
            },
          },
        },
        merging: {
          entry: 'submit',
          on: {
            VERDICT: { target: 'judged', actions: { type: 'record', params: verdictGiven } },
            STOP: { target: 'stopped', actions: 'noteStop' },
          },
        },
        judged: {
          always: [
            { guard: 'isMerged', target: '#leaf.TERMINATED' },
            { guard: 'hasChange', target: '#leaf.SUSPENDED' },
            // It gave its slot back, so another turn has to come from the scheduler.
            { guard: 'hasWorkerLeft', target: '#leaf.SUSPENDED' },
            { target: 'failed' },
          ],
        },
        failed: {
          always: [
            // The failure of the result stands, and says more than that of its repair would.
            {
              guard: 'isRepair',
              target: '#leaf.TERMINATED',
              actions: { type: 'record', params: leftUnchanged },
            },
            { target: '#leaf.ERRORED', actions: { type: 'record', params: leafFailed } },
          ],
        },
        stopped: {
          always: [
            {
              guard: 'isCancelling',
              target: '#leaf.TERMINATED',
              actions: { type: 'record', params: [{ type: 'SUBPLAN_CANCELLED', data: {} }] },
            },
            {
              target: '#leaf.SUSPENDED',
              actions: { type: 'record', params: [{ type: 'SUBPLAN_SUSPENDED', data: {} }] },
            },
          ],
        },
      },
    },
    // The parent stops a leaf that rests. A new actor goes on from its record.
    SUSPENDED: { entry: 'rest' },
    ERRORED: { entry: 'rest' },
    TERMINATED: { type: 'final', entry: 'rest' },
  },
});

function clearanceOf({ leaf, record, settings, made }: LeafContext): Clearance {
  return made
    ? { leaf, change: made }
    : { leaf, worker: must(turnsOf(leaf, settings)[record.worker]) };
}

function attemptInput({ leaf, record, base, groundwork, settings }: LeafContext): AttemptInput {
  return {
    epoch: record.epoch,
    base,
    groundwork,
    leaf,
    worker: must(turnsOf(leaf, settings)[record.worker]),
    earlier: { failure: record.failure, change: record.change },
    lesson: record.lesson,
    goal: leaf.step || leaf.repair ? null : goalOf(settings),
    checks: [...validationsFor.attempt(settings), ...validationsFor.repair(settings, leaf)],
    hasInvariants: enforced(settings, 'change').length > 0,
    isLast: record.worker + 1 >= turnsOf(leaf, settings).length,
    timeoutSeconds: settings.execution.subplan_timeout_seconds,
  };
}
