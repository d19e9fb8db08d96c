import { assertEvent, assign, sendTo, setup } from 'xstate';

import { must } from '../domain/collections.js';
import type { PlanFact } from '../domain/facts.js';
import { foldLeaf, type LeafRecord } from '../domain/records/leaf.js';
import type { Settings } from '../domain/settings/schema.js';
import { workersOf } from '../domain/steps.js';
import { goalOf, validationsFor } from '../domain/validations.js';
import { describeFailure, type Change, type Leaf } from '../domain/work.js';
import { attemptMachine, type AttemptEnded, type AttemptInput } from './attempt.js';
import { action, steps } from './effects.js';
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

type LeafContext = LeafInput & { cancelling: boolean };
type LeafEvent = Downward | AttemptEnded;
type Args = { context: LeafContext; event: LeafEvent };

/** A subplan that does the work: it tries each worker in turn, then waits for the merge queue. */
export const leafMachine = setup({
  types: { input: {} as LeafInput, context: {} as LeafContext, events: {} as LeafEvent },
  actors: { attempt: attemptMachine },
  actions: {
    journal: action<PlanFact>(),
    tellParent: action<Upward>(),
    record: steps(({ context, enqueue }, facts: PlanFact[]) => {
      enqueue.assign({ record: facts.reduce(foldLeaf, context.record) });
      for (const fact of facts) {
        enqueue({ type: 'journal', params: { ...fact, subplan_id: context.leaf.id } });
      }
    }),
    submit: steps(({ context: { leaf }, enqueue }) => {
      enqueue({ type: 'tellParent', params: { type: 'SUBMITTED', path: [leaf.id] } });
    }),
    rest: steps(({ context: { leaf, record }, enqueue }) => {
      enqueue({ type: 'tellParent', params: { type: 'RESTED', path: [leaf.id], record } });
    }),
    noteStop: assign(({ event }) => ({ cancelling: event.type === 'STOP' && event.cancel })),
    stopAttempt: sendTo('attempt', { type: 'STOP' }),
  },
  guards: {
    isStale: ({ context, event }) =>
      event.type === 'ATTEMPT_ENDED' && event.epoch !== context.record.epoch,
    hasChange: ({ context }) => context.record.status === 'submitted',
    holdsChange: ({ context }) => context.record.status === 'submitted' && context.awaitsGroup,
    isUnchanged: ({ context }) => context.record.status === 'unchanged',
    hasWorkerLeft: ({ context: { leaf, record, settings } }) =>
      record.worker < workersOf(leaf, settings).length,
    isMerged: ({ context }) => context.record.status === 'changed',
    isCancelling: ({ context }) => context.cancelling,
  },
}).createMachine({
  id: 'leaf',
  context: ({ input }) => ({ ...input, cancelling: false }),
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
            {
              guard: 'hasWorkerLeft',
              target: 'attempting',
              actions: { type: 'record', params: attemptStarted },
            },
            { target: '#leaf.ERRORED' },
          ],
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
                  {
                    target: '#leaf.ACTIVE.deciding',
                    actions: { type: 'record', params: attemptEnded },
                  },
                ],
              },
            },
            stopping: {
              on: {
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
            { target: '#leaf.ERRORED' },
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
    ERRORED: { entry: [{ type: 'record', params: leafFailed }, 'rest'] },
    TERMINATED: { type: 'final', entry: 'rest' },
  },
});

function attemptInput({ leaf, record, base, groundwork, settings }: LeafContext): AttemptInput {
  return {
    epoch: record.epoch,
    base,
    groundwork,
    leaf,
    worker: must(workersOf(leaf, settings)[record.worker]),
    goal: leaf.step ? null : goalOf(settings),
    checks: validationsFor.attempt(settings),
    timeoutSeconds: settings.execution.subplan_timeout_seconds,
  };
}

function attemptStarted({ context: { leaf, record, base } }: Args): PlanFact[] {
  const data = { epoch: record.epoch + 1, worker: record.worker, base };
  const attempt: PlanFact = { type: 'ATTEMPT_STARTED', data };
  if (record.started) return [attempt];
  return [{ type: 'SUBPLAN_STARTED', data: { title: leaf.title } }, attempt];
}

function attemptEnded({ context: { leaf }, event }: Args): PlanFact[] {
  assertEvent(event, 'ATTEMPT_ENDED');
  const { result, facts } = event;
  switch (result.kind) {
    case 'changed':
      return [...facts, { type: 'CHANGE_SUBMITTED', data: { change: result.change } }];
    case 'unchanged':
      return [...facts, completed(leaf, 'unchanged')];
    case 'failed': {
      const { failure, change } = result;
      return [...facts, { type: 'ATTEMPT_FAILED', data: { failure, change } }];
    }
    case 'stopped':
      return facts;
  }
}

/** Work that finishes after a suspension is kept. After a cancellation it is not. */
function attemptStopped({ context, event }: Args): PlanFact[] {
  assertEvent(event, 'ATTEMPT_ENDED');
  return context.cancelling ? event.facts : attemptEnded({ context, event });
}

function verdictGiven({ context, event }: Args): PlanFact[] {
  assertEvent(event, 'VERDICT');
  const { verdict } = event;
  switch (verdict.kind) {
    case 'merged':
      return [completed(context.leaf, 'completed')];
    case 'rejected':
      return [{ type: 'CHANGE_REJECTED', data: { failure: verdict.failure, by: verdict.by } }];
    case 'outdated':
      return [{ type: 'CHANGE_OUTDATED', data: { why: verdict.why, path: verdict.path } }];
    case 'deferred':
      return [];
  }
}

function completed({ title }: Leaf, outcome: 'completed' | 'unchanged'): PlanFact {
  return { type: 'SUBPLAN_COMPLETE', data: { title, outcome } };
}

function leafFailed({ context: { leaf, record } }: Args): PlanFact[] {
  const error = describeFailure(must(record.failure));
  return [{ type: 'SUBPLAN_FAILED', data: { title: leaf.title, error } }];
}
