import { assign, setup } from 'xstate';

import type { AttemptInput, AttemptResult } from '../domain/attempt.js';
import { breakdownBy } from '../domain/breakdown.js';
import { must } from '../domain/collections.js';
import type { PlanFact } from '../domain/facts.js';
import { plainFailure, type Change, type Failure } from '../domain/work.js';
import type { AgentInput, AgentOutput } from './agent-setup.js';
import { agentMachine } from './agent.js';
import { action, effect } from './effects.js';

/** How a worker ended. With no `result`, what it left in the workspace is its change. */
export interface Work {
  result: AttemptResult | null;
  durationMs: number;
}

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

const STOPPING = '#attempt.stopping';

const timeSpent = {
  type: 'spendTime',
  params: ({ event }: { event: { output: { durationMs: number } } }) => event.output.durationMs,
} as const;

const workDone = [
  {
    guard: { type: 'hasResult', params: ({ event }: { event: { output: Work } }) => event.output },
    target: STOPPING,
    actions: {
      type: 'conclude',
      params: ({ event }: { event: { output: Work } }) => must(event.output.result),
    },
  },
  { target: 'capturing', actions: timeSpent },
] as const;

const changeOf = ({ result }: AttemptContext): Change | null =>
  result.kind === 'changed' ? result.change : null;

/** One try of one worker at one leaf. Its clock runs only while a command or a call does. */
export const attemptMachine = setup({
  types: {
    input: {} as AttemptInput,
    context: {} as AttemptContext,
    events: {} as { type: 'STOP' },
  },
  actors: {
    /** Yields whether the workspace holds work already: that of a checkpoint, or what a correction builds on. */
    takeWorkspace: effect<boolean, AttemptContext>(),
    /** Asks whether the leaf's goal is met before any work. */
    probeGoal: effect<{ isMet: boolean; durationMs: number }, AttemptContext>(),
    /** Runs a command or an outside agent. */
    runWorker: effect<Work, AttemptContext>(),
    briefAgent: effect<AgentInput, AttemptContext>(),
    agent: agentMachine,
    /** Yields what the agent's end means for the attempt. */
    debriefAgent: effect<Work, AttemptContext & { output: AgentOutput }>(),
    captureChange: effect<AttemptResult, AttemptContext>(),
    /** Leaves only the change in the workspace, and waits for a core. */
    prepareChecks: effect<undefined, AttemptContext>(),
    runChecks: effect<Failure | null, AttemptContext>(),
    /** Judges the change by the invariants, and yields what that makes of it. */
    inspectChange: effect<AttemptResult, AttemptContext>(),
    /** Waits until the attempt's processes are dead, then frees what it holds. It never fails. */
    release: effect<PlanFact[], AttemptContext>(),
  },
  actions: {
    tellLeaf: action<AttemptEnded>(),
    conclude: assign((_, result: AttemptResult) => ({ result })),
    fail: assign(({ context }, failure: Failure) => ({
      result: { kind: 'failed' as const, failure, change: changeOf(context) },
    })),
    spendTime: assign(({ context }, durationMs: number) => ({
      timeLeftMs: Math.max(0, context.timeLeftMs - durationMs),
    })),
  },
  guards: {
    hasResult: (_, { result }: Work) => result !== null,
    isModel: ({ context }) => context.worker.kind === 'model',
    needsChecks: ({ context }, result: AttemptResult) =>
      (result.kind === 'changed' && context.checks.length > 0) ||
      ((result.kind === 'changed' || result.kind === 'unchanged') && context.goal !== null),
    needsInspection: ({ context }, result: AttemptResult) =>
      context.hasInvariants && result.kind === 'changed',
    failed: (_, failure: Failure | null) => failure !== null,
    mustProbe: ({ context }, isResumed: boolean) => context.goal !== null && !isResumed,
    isMet: (_, isMet: boolean) => isMet,
  },
  delays: { timeLeft: ({ context }) => context.timeLeftMs },
}).createMachine({
  id: 'attempt',
  context: ({ input }) => ({
    timeLeftMs: input.timeoutSeconds * 1000,
    result: { kind: 'stopped' },
    ...input,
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
            onDone: [
              {
                guard: { type: 'mustProbe', params: ({ event }) => event.output },
                target: 'probing',
              },
              { guard: 'isModel', target: 'briefing' },
              { target: 'working' },
            ],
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
                target: STOPPING,
                actions: { type: 'conclude', params: { kind: 'unchanged' } },
              },
              { guard: 'isModel', target: 'briefing', actions: timeSpent },
              { target: 'working', actions: timeSpent },
            ],
            onError: 'broken',
          },
        },
        working: {
          after: { timeLeft: 'timedOut' },
          invoke: {
            src: 'runWorker',
            input: ({ context }) => context,
            onDone: workDone,
            onError: 'broken',
          },
        },
        briefing: {
          invoke: {
            src: 'briefAgent',
            input: ({ context }) => context,
            onDone: 'thinking',
            onError: 'broken',
          },
        },
        // The agent keeps the clock itself, since it knows what is waiting and what is work.
        thinking: { invoke: { src: 'agent', input: lastOutput<AgentInput>, onDone: 'debriefing' } },
        debriefing: {
          invoke: {
            src: 'debriefAgent',
            input: (args) => ({ ...args.context, output: lastOutput<AgentOutput>(args) }),
            onDone: workDone,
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
                guard: { type: 'needsInspection', params: ({ event }) => event.output },
                target: 'inspecting',
                actions: { type: 'conclude', params: ({ event }) => event.output },
              },
              {
                target: STOPPING,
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
            onDone: [
              {
                guard: { type: 'failed', params: ({ event }) => event.output },
                target: STOPPING,
                actions: { type: 'fail', params: ({ event }) => must(event.output) },
              },
              {
                guard: { type: 'needsInspection', params: ({ context }) => context.result },
                target: 'inspecting',
              },
              { target: STOPPING },
            ],
            onError: 'broken',
          },
        },
        // It may have to wait for a core or a model, so each of its runs has a time limit of its own.
        inspecting: {
          invoke: {
            src: 'inspectChange',
            input: ({ context }) => context,
            onDone: {
              target: STOPPING,
              actions: { type: 'conclude', params: ({ event }) => event.output },
            },
            onError: 'broken',
          },
        },
        timedOut: { type: 'final', entry: { type: 'fail', params: timeoutFailure } },
        broken: { type: 'final', entry: { type: 'conclude', params: breakdown } },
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

function breakdown({
  context,
  event: { error },
}: {
  context: AttemptContext;
  event: { type: string; error?: unknown };
}): AttemptResult {
  const end = breakdownBy(error);
  return end.kind === 'failed' ? { ...end, change: changeOf(context) } : end;
}

/** What the effect yielded whose end led into this state. */
function lastOutput<Output>({ event }: { event: { type: string; output?: unknown } }): Output {
  return event.output as Output;
}
