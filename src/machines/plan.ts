import { assertEvent, not } from 'xstate';

import { must, narrow } from '../domain/collections.js';
import type { Correction } from '../domain/correction/correction.js';
import { endings } from '../domain/endings.js';
import type { FactOf, PlanFact } from '../domain/facts.js';
import { dueRevision } from '../domain/prevention/revision.js';
import { Agenda } from '../domain/scheduling/agenda.js';
import { validationsFor } from '../domain/validations.js';
import type { LandingResult } from '../domain/work.js';
import { errorOf } from './effects.js';
import type { MergeQueueInput } from './merge-queue.js';
import { planEndings } from './plan-endings.js';
import {
  isCalledOff,
  planSetup,
  type ApplyPreparation,
  type Done,
  type PlanContext,
} from './plan-setup.js';

type BareFact = FactOf<
  | 'STRATEGIZE_STARTED'
  | 'HOLD_LIFTED'
  | 'DEFERRALS_ENDED'
  | 'EXECUTE_STARTED'
  | 'EXECUTE_COMPLETE'
  | 'APPLY_STARTED'
  | 'APPLY_ABANDONED'
>;
const record = (type: BareFact['type']) => ({
  type: 'record' as const,
  params: [{ type, data: {} }],
});

const STOPPING = '#plan.ACTIVE.stopping';
const DECIDING = '#plan.ACTIVE.deciding';

const onError = {
  target: STOPPING,
  actions: { type: 'endInError', params: errorOf },
} as const;

const awaitPerson = {
  target: STOPPING,
  actions: { type: 'endWith', params: planEndings.needsPerson },
} as const;
const isAllowed = {
  type: 'isAllowed',
  params: ({ event }: Done<boolean>) => event.output,
} as const;

const revise = {
  type: 'requestCorrection',
  params: ({ context }: { context: PlanContext }) => must(dueRevision(context.readRecord())),
} as const;
const CORRECTING = '#plan.ACTIVE.correcting';
const correct = {
  guard: 'isNewCorrection',
  target: CORRECTING,
  actions: {
    type: 'requestCorrection',
    params: ({ event }: { event: { correction: Correction } }) => event.correction,
  },
} as const;

const run = { target: 'ACTIVE', actions: 'activate' } as const;
/** Even a plan at rest goes through ACTIVE to stop, since it may have an Apply to finish. */
const stop = { target: 'ACTIVE', actions: 'endAsTold' } as const;

/** One run of a goal: Strategize, Execute, Apply. */
export const planMachine = planSetup.createMachine({
  id: 'plan',
  context: ({ input }) => ({
    ...input,
    live: [],
    strategyOnly: false,
    wasErrored: false,
    isDrained: false,
    ending: null,
  }),
  initial: 'CREATE',
  states: {
    // A record that says ACTIVE was left by a host that died. It waits here for a command.
    CREATE: {
      always: [
        { guard: { type: 'recordIs', params: 'SUSPENDED' }, target: 'SUSPENDED' },
        { guard: { type: 'recordIs', params: 'ERRORED' }, target: 'ERRORED' },
        { guard: { type: 'recordIs', params: 'TERMINATED' }, target: 'TERMINATED' },
      ],
      on: { RUN: run, SUSPEND: stop, CANCEL: stop },
    },
    ACTIVE: {
      initial: 'deciding',
      after: { timeLeft: { guard: 'canStop', target: '.stopping', actions: 'runOutOfTime' } },
      on: {
        SUSPEND: { target: '.stopping', actions: 'endAsTold' },
        CANCEL: { target: '.stopping', actions: 'endAsTold' },
        RELEASE: { actions: record('HOLD_LIFTED') },
      },
      states: {
        deciding: {
          always: [
            { guard: 'hasLanding', target: 'apply.landing' },
            { guard: 'isEnding', target: 'stopping' },
            { guard: 'isOutOfTime', target: 'stopping', actions: 'runOutOfTime' },
            { guard: 'hasCorrection', target: 'correcting' },
            { guard: 'mustRevise', target: 'correcting', actions: revise },
            { guard: { type: 'nextIs', params: 'strategize' }, target: 'strategize' },
            {
              guard: 'isStrategyOnly',
              target: 'stopping',
              actions: { type: 'endWith', params: planEndings.strategyReady },
            },
            {
              guard: 'hasFailedFast',
              target: 'stopping',
              actions: { type: 'endWith', params: planEndings.leafFailed },
            },
            { guard: 'wasErrored', target: 'execute.followingBranch' },
            { guard: { type: 'nextIs', params: 'execute' }, target: 'execute' },
            {
              guard: 'isHeld',
              target: 'stopping',
              actions: { type: 'endWith', params: planEndings.readyToApply },
            },
            { target: 'apply' },
          ],
        },

        strategize: {
          entry: record('STRATEGIZE_STARTED'),
          invoke: {
            src: 'strategize',
            onDone: {
              target: 'deciding',
              actions: { type: 'record', params: ({ event }) => event.output },
            },
            onError: [{ guard: 'mustRevise', target: 'deciding' }, onError],
          },
        },

        execute: {
          initial: 'clearing',
          entry: { type: 'noteDrained', params: false },
          on: { CORRECT: correct },
          states: {
            clearing: {
              invoke: {
                src: 'clearExecution',
                onDone: [{ guard: isAllowed, target: 'baseline' }, awaitPerson],
                onError,
              },
            },
            followingBranch: {
              invoke: {
                src: 'findNewBase',
                onDone: {
                  target: DECIDING,
                  actions: { type: 'rebase', params: ({ event }) => event.output },
                },
                onError,
              },
            },
            baseline: {
              entry: record('EXECUTE_STARTED'),
              on: { ANSWER: { guard: 'isAwaited', actions: 'recordAnswer' } },
              invoke: {
                src: 'prepareExecution',
                onDone: [
                  {
                    guard: { type: 'failed', params: ({ event }) => event.output },
                    target: STOPPING,
                    actions: { type: 'endWith', params: planEndings.baselineFailed },
                  },
                  { target: 'running' },
                ],
                onError,
              },
            },
            running: {
              entry: { type: 'noteDrained', params: false },
              invoke: [
                { id: 'mergeQueue', src: 'mergeQueue', input: mergeQueueInput },
                {
                  id: 'scheduler',
                  src: 'scheduler',
                  input: ({ context }) => ({ agenda: new Agenda(context.readRecord()) }),
                  onDone: { actions: { type: 'noteDrained', params: true } },
                },
              ],
              initial: 'merging',
              states: {
                merging: {
                  always: [
                    { guard: 'isLeftToPerson', ...awaitPerson },
                    {
                      guard: 'hasDeferredChange',
                      target: '#plan.ACTIVE.execute.resuming',
                      actions: record('DEFERRALS_ENDED'),
                    },
                    { guard: 'isDrained', target: '#plan.ACTIVE.execute.reconsidering' },
                  ],
                  on: { APPLY_READY: { guard: 'isUnanswered', target: 'applyingReady' } },
                },
                // The leaves and the queue go on meanwhile.
                applyingReady: {
                  on: { CORRECT: {} },
                  invoke: {
                    src: 'applyReady',
                    input: ({ event }) => {
                      assertEvent(event, 'APPLY_READY');
                      return event.request;
                    },
                    onDone: 'merging',
                    onError,
                  },
                },
              },
              on: {
                LEAVES_READY: { actions: 'supervise' },
                SUBMITTED: { actions: 'tellScheduler' },
                ENTRY_READY: { actions: 'enqueueEntry' },
                MERGE_NEEDED: { actions: 'tellMergeQueue' },
                JUDGED: { actions: 'supervise' },
                RESTED: [
                  {
                    guard: 'isHalted',
                    target: STOPPING,
                    actions: ['supervise', { type: 'endWith', params: planEndings.halted }],
                  },
                  { guard: 'mustRevise', target: CORRECTING, actions: ['supervise', revise] },
                  {
                    guard: 'failsFast',
                    target: STOPPING,
                    actions: ['supervise', { type: 'endWith', params: planEndings.leafFailed }],
                  },
                  { actions: ['supervise', 'tellScheduler'] },
                ],
                REOPEN: { guard: not('isDrained'), actions: 'reopen' },
                ANSWER: { guard: 'isAwaited', actions: 'passOnAnswer' },
                QUEUE_BROKEN: {
                  target: STOPPING,
                  actions: {
                    type: 'endWith',
                    params: ({ event }) => endings.errored(event.reason),
                  },
                },
              },
            },
            resuming: { invoke: { src: 'settle', onDone: 'running' } },
            reconsidering: {
              invoke: {
                src: 'reconsider',
                onDone: [
                  // Leaves that waited for those changes can now run.
                  {
                    guard: { type: 'mergedAny', params: ({ event }) => event.output },
                    target: 'running',
                  },
                  {
                    guard: 'hasNoResult',
                    target: STOPPING,
                    actions: { type: 'endWith', params: planEndings.noResult },
                  },
                  { target: 'final' },
                ],
                onError,
              },
            },
            final: {
              invoke: {
                src: 'validateResult',
                onDone: [
                  {
                    guard: { type: 'canRepair', params: ({ event }) => event.output },
                    target: 'running',
                    actions: { type: 'addRepair', params: ({ event }) => event.output },
                  },
                  {
                    guard: { type: 'failed', params: ({ event }) => event.output },
                    target: STOPPING,
                    actions: { type: 'endWith', params: planEndings.finalFailed },
                  },
                  { target: DECIDING, actions: record('EXECUTE_COMPLETE') },
                ],
                onError,
              },
            },
          },
        },

        // Workers outside the correction's subtree are let finish, so that none has to run again.
        correcting: {
          initial: 'subplans',
          states: {
            subplans: {
              always: { guard: 'hasNoLiveChild', target: 'effects' },
              on: { RESTED: { actions: 'supervise' } },
            },
            effects: {
              invoke: { src: 'settle', onDone: { target: DECIDING, actions: 'applyCorrection' } },
            },
          },
        },

        apply: {
          initial: 'checking',
          on: { CORRECT: correct },
          states: {
            checking: {
              invoke: {
                src: 'checkInvariants',
                onDone: [
                  {
                    guard: { type: 'isBroken', params: ({ event }) => event.output },
                    target: STOPPING,
                    actions: { type: 'endWith', params: planEndings.constrained },
                  },
                  { target: 'clearing' },
                ],
                onError,
              },
            },
            clearing: {
              invoke: {
                src: 'clearApply',
                onDone: [{ guard: isAllowed, target: 'preparing' }, awaitPerson],
                onError,
              },
            },
            preparing: {
              entry: record('APPLY_STARTED'),
              invoke: {
                src: 'prepareApply',
                onDone: [
                  {
                    guard: { type: 'is', params: ({ event }) => [event.output, 'empty'] },
                    target: STOPPING,
                    actions: { type: 'endWith', params: planEndings.nothingToApply },
                  },
                  { target: DECIDING, actions: { type: 'record', params: applyPrepared } },
                ],
                onError,
              },
            },
            landing: {
              // Apply is all or nothing, so a stop waits until it is known which.
              on: {
                SUSPEND: { actions: 'endAsTold' },
                CANCEL: { actions: 'endAsTold' },
                CORRECT: {},
              },
              invoke: {
                src: 'land',
                input: ({ context }) => ({
                  landing: must(context.status.landing),
                  finishOnly: isCalledOff(context),
                }),
                onDone: [
                  {
                    guard: { type: 'is', params: ({ event }) => [event.output, 'landed'] },
                    target: STOPPING,
                    actions: [
                      { type: 'record', params: applyComplete },
                      { type: 'endWith', params: planEndings.applied },
                    ],
                  },
                  {
                    guard: { type: 'mustWait', params: ({ event }) => event.output },
                    target: STOPPING,
                    actions: [
                      record('APPLY_ABANDONED'),
                      { type: 'endWith', params: planEndings.blocked },
                    ],
                  },
                  { target: DECIDING, actions: record('APPLY_ABANDONED') },
                ],
                onError,
              },
            },
          },
        },

        stopping: {
          entry: 'stopSubplans',
          // It is too late to lift the hold here. Whoever asked hosts the plan next.
          on: { SUSPEND: { actions: 'endAsTold' }, CANCEL: { actions: 'endAsTold' }, RELEASE: {} },
          initial: 'subplans',
          states: {
            subplans: {
              always: { guard: 'hasNoLiveChild', target: 'effects' },
              on: { RESTED: { actions: 'supervise' } },
            },
            effects: {
              invoke: { src: 'settle', onDone: { target: 'stopped', actions: 'recordEnding' } },
            },
            stopped: {
              always: [
                { guard: { type: 'recordIs', params: 'SUSPENDED' }, target: '#plan.SUSPENDED' },
                { guard: { type: 'recordIs', params: 'ERRORED' }, target: '#plan.ERRORED' },
                { target: '#plan.TERMINATED' },
              ],
            },
          },
        },
      },
    },
    SUSPENDED: { on: { RUN: run, CANCEL: stop } },
    ERRORED: { on: { RUN: run, CANCEL: stop } },
    TERMINATED: { type: 'final' },
  },
});

function mergeQueueInput({ context }: { context: PlanContext }): MergeQueueInput {
  const { head, metrics, rebasedAt, tree, lessons } = context.readRecord();
  const hasStale = tree.leaves.some(({ id }) => tree.record(id).isStale);
  const { settings } = context.status.config;
  const { screening, group, merge } = validationsFor;
  const commands = [...screening(settings), ...group(settings), ...merge(settings)];
  return {
    head: must(head),
    accepted: metrics.accepted + (lessons.outlook?.passed ?? 0),
    rejected: metrics.rejected,
    validates: commands.length > 0 || settings.steps.fixup !== undefined,
    screens: screening(settings).length > 0 || rebasedAt > 0 || hasStale,
  };
}

/** A branch that has moved sends the plan back to Execute, to merge and validate on its tip. */
function applyPrepared({ event: { output } }: Done<ApplyPreparation>): PlanFact[] {
  if (output.kind === 'moved')
    return [{ type: 'PLAN_REBASED', data: { base: output.base, anew: false } }];
  const { landing } = narrow(output, 'ready');
  return [{ type: 'APPLY_INTENDED', data: { landing } }];
}

function applyComplete({ context, event: { output } }: Done<LandingResult>): PlanFact[] {
  const { kept } = narrow(output, 'landed');
  return [{ type: 'APPLY_COMPLETE', data: { commit: must(context.status.landing).to, kept } }];
}
