import { assign, setup } from 'xstate';

import type { PlanFact } from '../domain/facts.js';
import type { Violation } from '../domain/gate/verdicts.js';
import { messageOf } from '../domain/problem.js';
import type { Validation } from '../domain/settings/schema.js';
import type { WorkerSettings } from '../domain/settings/workers.js';
import { plainFailure, type Change, type Failure, type Leaf } from '../domain/work.js';
import { action, effect } from './effects.js';

/** Plain data, so that an attempt can run in another process. */
export interface AttemptInput {
  epoch: number;
  base: string;
  /** Unmerged changes of the leaf's group, which its workspace holds on top of `base`. */
  groundwork: Change[];
  leaf: Leaf;
  worker: WorkerSettings;
  /** `scope.done_when`, as a validation. */
  goal: Validation | null;
  checks: Validation[];
  timeoutSeconds: number;
}

export type AttemptResult =
  | { kind: 'changed'; change: Change }
  | { kind: 'unchanged' }
  | { kind: 'failed'; failure: Failure; change: Change | null }
  | { kind: 'halted'; violation: Violation }
  | { kind: 'stopped' };

/** An attempt's last word to its leaf. `facts` tell of the commands that it ran. */
export interface AttemptEnded {
  type: 'ATTEMPT_ENDED';
  epoch: number;
  result: AttemptResult;
  facts: PlanFact[];
}

export interface AttemptContext extends AttemptInput {
  timeLeftMs: number;
  result: AttemptResult;
}

const changeOf = ({ result }: AttemptContext): Change | null =>
  result.kind === 'changed' ? result.change : null;

/** One try of one worker at one leaf. Its clock runs only while a command does. */
export const attemptMachine = setup({
  types: {
    input: {} as AttemptInput,
    context: {} as AttemptContext,
    events: {} as { type: 'STOP' },
  },
  actors: {
    takeWorkspace: effect<undefined, AttemptContext>(),
    /** Asks whether the leaf's goal is met before any work. */
    probeGoal: effect<{ isMet: boolean; durationMs: number }, AttemptContext>(),
    runWorker: effect<{ failure: Failure | null; durationMs: number }, AttemptContext>(),
    captureChange: effect<AttemptResult, AttemptContext>(),
    /** Leaves only the change in the workspace, and waits for a core. */
    prepareChecks: effect<undefined, AttemptContext>(),
    runChecks: effect<Failure | null, AttemptContext>(),
    /** Waits until the attempt's processes are dead, then frees what it holds. It never fails. */
    release: effect<PlanFact[], AttemptContext>(),
  },
  actions: {
    tellLeaf: action<AttemptEnded>(),
    conclude: assign((_, result: AttemptResult) => ({ result })),
    fail: assign(({ context }, failure: Failure | null) =>
      failure ? { result: { kind: 'failed' as const, failure, change: changeOf(context) } } : {},
    ),
    spendTime: assign(({ context }, durationMs: number) => ({
      timeLeftMs: Math.max(0, context.timeLeftMs - durationMs),
    })),
  },
  guards: {
    workerFailed: (_, failure: Failure | null) => failure !== null,
    needsChecks: ({ context }, result: AttemptResult) =>
      (result.kind === 'changed' && context.checks.length > 0) ||
      ((result.kind === 'changed' || result.kind === 'unchanged') && context.goal !== null),
    hasGoal: ({ context }) => context.goal !== null,
    isMet: (_, isMet: boolean) => isMet,
  },
  delays: { timeLeft: ({ context }) => context.timeLeftMs },
}).createMachine({
  id: 'attempt',
  context: ({ input }) => ({
    ...input,
    timeLeftMs: input.timeoutSeconds * 1000,
    result: { kind: 'stopped' },
  }),
  initial: 'running',
  states: {
    running: {
      initial: 'preparing',
      on: {
        STOP: { target: 'stopping', actions: { type: 'conclude', params: { kind: 'stopped' } } },
      },
      states: {
        preparing: {
          invoke: {
            src: 'takeWorkspace',
            input: ({ context }) => context,
            onDone: [{ guard: 'hasGoal', target: 'probing' }, { target: 'working' }],
            onError: 'broken',
          },
        },
        probing: {
          after: { timeLeft: 'timedOut' },
          invoke: {
            src: 'probeGoal',
            input: ({ context }) => context,
            onDone: [
              {
                guard: { type: 'isMet', params: ({ event }) => event.output.isMet },
                target: 'finished',
                actions: { type: 'conclude', params: { kind: 'unchanged' } },
              },
              {
                target: 'working',
                actions: { type: 'spendTime', params: ({ event }) => event.output.durationMs },
              },
            ],
            onError: 'broken',
          },
        },
        working: {
          after: { timeLeft: 'timedOut' },
          invoke: {
            src: 'runWorker',
            input: ({ context }) => context,
            onDone: [
              {
                guard: { type: 'workerFailed', params: ({ event }) => event.output.failure },
                target: 'finished',
                actions: { type: 'fail', params: ({ event }) => event.output.failure },
              },
              {
                target: 'capturing',
                actions: { type: 'spendTime', params: ({ event }) => event.output.durationMs },
              },
            ],
            onError: 'broken',
          },
        },
        capturing: {
          invoke: {
            src: 'captureChange',
            input: ({ context }) => context,
            onDone: [
              {
                guard: { type: 'needsChecks', params: ({ event }) => event.output },
                target: 'awaitingCore',
                actions: { type: 'conclude', params: ({ event }) => event.output },
              },
              {
                target: 'finished',
                actions: { type: 'conclude', params: ({ event }) => event.output },
              },
            ],
            onError: 'broken',
          },
        },
        awaitingCore: {
          invoke: {
            src: 'prepareChecks',
            input: ({ context }) => context,
            onDone: 'validating',
            onError: 'broken',
          },
        },
        validating: {
          after: { timeLeft: 'timedOut' },
          invoke: {
            src: 'runChecks',
            input: ({ context }) => context,
            onDone: {
              target: 'finished',
              actions: { type: 'fail', params: ({ event }) => event.output },
            },
            onError: 'broken',
          },
        },
        timedOut: { type: 'final', entry: { type: 'fail', params: timeoutFailure } },
        broken: { type: 'final', entry: { type: 'fail', params: systemFailure } },
        finished: { type: 'final' },
      },
      onDone: 'stopping',
    },
    stopping: {
      invoke: {
        src: 'release',
        input: ({ context }) => context,
        onDone: {
          target: 'ended',
          actions: {
            type: 'tellLeaf',
            params: ({ context: { epoch, result }, event }) => ({
              type: 'ATTEMPT_ENDED',
              epoch,
              result,
              facts: event.output,
            }),
          },
        },
      },
    },
    // Not final: its leaf stops it on that last word, and may be gone before it could hear another.
    ended: {},
  },
});

function timeoutFailure({ context }: { context: AttemptContext }): Failure {
  const limit = `${context.timeoutSeconds} s (execution.subplan_timeout_seconds)`;
  return plainFailure('timeout', `the leaf timed out after ${limit}`);
}

function systemFailure({ event }: { event: { type: string; error?: unknown } }): Failure {
  return plainFailure('system', messageOf(event.error));
}
