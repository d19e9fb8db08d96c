import { assign, setup } from 'xstate';

import type { Reply, ToolResult } from '../domain/agent/conversation.js';
import type { AgentPhase } from '../domain/agent/facts.js';
import type { Memo } from '../domain/agent/memo.js';
import type { Measure } from '../domain/agent/money.js';
import * as threads from '../domain/agent/thread.js';
import type { AgentEnd, Thread, Toll } from '../domain/agent/thread.js';
import { must, narrow } from '../domain/collections.js';
import type { PlanFact } from '../domain/facts.js';
import { breakdownBy } from '../domain/breakdown.js';
import { plainFailure } from '../domain/work.js';
import { action, effect, steps } from './effects.js';

/** Replies in a row that are lost, cut short or do not fit, before the agent gives up. */
const MAX_SETBACKS = 3;
const BACK_OFF_MS = 1000;

export interface AgentInput {
  /** Names the model, the tools and the workspace that it shares with its sub-agents. */
  desk: string;
  /** The memos of the agents that it works for, from the top. Their number is its level. */
  above: Memo[];
  memo: Memo;
  /** Those of the sub-agents that were at work for it when its checkpoint was made. */
  below: Memo[];
  timeLeftMs: number;
  reflectionRounds: number;
}

export interface AgentOutput extends Toll {
  end: AgentEnd;
}

export interface AgentContext extends AgentInput {
  thread: Thread;
  phase: AgentPhase;
  setbacks: number;
  /** The gate has refused one of the last reply's calls. */
  wasRefused: boolean;
  end: AgentEnd | null;
}

type Ended = { kind: 'ended'; end: AgentEnd };
/** No usable reply came. A `note` tells the model why. */
type Setback = { kind: 'setback'; cause: string; note?: string; isOverflow?: true; isLost?: true };

/** A reply with a `note` is no last word, though it has no call. */
export type Thought = Toll &
  (Ended | Setback | { kind: 'reply'; reply: Reply; measure: Measure | null; note?: string });

export type Deed = Toll &
  (
    | Ended
    | { kind: 'delegated'; memo: Memo }
    | { kind: 'ran' | 'refused'; result: ToolResult; found?: string[] }
  );

/** `note` asks for the final. It is null where the draft stands. */
export type Critique = Toll & (Ended | { kind: 'judged'; draft: string; note: string | null });

type Outcome = Thought | Deed | Critique;

/** The names that the agent's chart is written in. */
export const agentSetup = setup({
  types: { input: {} as AgentInput, context: {} as AgentContext, output: {} as AgentOutput },
  actors: {
    /** One call of the model. */
    think: effect<Thought, AgentContext>(),
    /** Takes the first pending call through the gate, and runs it. */
    callTool: effect<Deed, AgentContext>(),
    /** This same machine. */
    subAgent: effect<AgentOutput, AgentInput>(),
    critique: effect<Critique, AgentContext>(),
    /** Records how the final differs from the draft. */
    compareWithDraft: effect<undefined, AgentContext>(),
  },
  actions: {
    journal: action<{ desk: string; fact: PlanFact }>(),
    saveCheckpoint: action<{ desk: string; memos: Memo[] }>(),
    record: steps(({ context: { desk }, enqueue }, fact: PlanFact) => {
      enqueue({ type: 'journal', params: { desk, fact } });
    }),
    enter: steps(({ context: { above, phase }, enqueue }, to: AgentPhase) => {
      const data = { level: above.length, from: phase, to };
      enqueue({ type: 'record', params: { type: 'AGENT_TRANSITIONED', data } });
      enqueue.assign({ phase: to, wasRefused: false });
    }),
    checkpoint: steps(({ context: { desk, above, thread }, enqueue }) => {
      enqueue({ type: 'saveCheckpoint', params: { desk, memos: [...above, thread.memo] } });
    }),
    takeReply: steps(({ context, enqueue }, thought: Thought) => {
      const { reply, measure, note } = narrow(thought, 'reply');
      let thread = threads.replied(threads.charged(context.thread, thought), reply, measure);
      if (note !== undefined) thread = threads.told(thread, note);
      const answer = reply.calls.length === 0 && note === undefined ? reply.text : null;
      enqueue.assign({ thread: threads.withMemo(thread, { answer }), setbacks: 0 });
      const { steps, approach } = thread.memo;
      if (approach && approach !== context.thread.memo.approach && context.above.length === 0)
        enqueue({ type: 'record', params: { type: 'APPROACH_CHOSEN', data: approach } });
      if (JSON.stringify(steps) === JSON.stringify(context.thread.memo.steps)) return;
      const data = { level: context.above.length, steps };
      enqueue({ type: 'record', params: { type: 'AGENT_PLANNED', data } });
    }),
    takeSetback: steps(({ context, enqueue }, thought: Thought) => {
      const { cause, note, isOverflow, isLost } = narrow(thought, 'setback');
      let thread = threads.charged(context.thread, thought);
      if (note !== undefined) thread = threads.told(thread, note);
      if (isOverflow) thread = threads.compacted(thread);
      const setbacks = context.setbacks + 1;
      enqueue.assign({
        thread,
        setbacks,
        end: setbacks < MAX_SETBACKS ? null : (isLost ? unreachable : failed)(cause),
      });
      const data = { level: context.above.length };
      if (isOverflow) enqueue({ type: 'record', params: { type: 'AGENT_COMPACTED', data } });
    }),
    takeResult: assign(({ context }, deed: Deed) => {
      const { result, found = context.thread.memo.found } = narrow(deed, 'ran', 'refused');
      const thread = threads.withMemo(threads.charged(context.thread, deed), { found });
      const wasRefused = context.wasRefused || deed.kind === 'refused';
      return { thread: threads.answered(thread, result), wasRefused };
    }),
    takeSubAgent: assign(({ context }, deed: Deed) => ({
      thread: threads.charged(context.thread, deed),
      below: [narrow(deed, 'delegated').memo],
    })),
    takeReport: assign(({ context }, output: AgentOutput) => {
      const result = reportOf(output.end);
      return {
        thread: threads.answered(threads.charged(context.thread, output), result),
        below: [],
      };
    }),
    takeCritique: assign(({ context }, critique: Critique) => {
      const { draft, note } = narrow(critique, 'judged');
      const { memo } = context.thread;
      const thread = threads.withMemo(threads.charged(context.thread, critique), {
        draft: memo.draft ?? draft,
        // A draft that stands is not criticised again.
        critiques: note === null ? context.reflectionRounds : memo.critiques + 1,
      });
      return { thread: note === null ? thread : threads.criticised(thread, note) };
    }),
    takeEnd: assign(({ context }, outcome: Toll & { end: AgentEnd }) => ({
      thread: threads.charged(context.thread, outcome),
      end: outcome.end,
    })),
    finish: assign(({ context: { thread } }) => ({
      thread: threads.withMemo(thread, { draft: null }),
      end: { kind: 'done' as const, answer: must(thread.memo.answer) },
    })),
    runOutOfTime: assign({
      end: {
        kind: 'failed',
        failure: plainFailure(
          'timeout',
          'the agent ran out of time (execution.subplan_timeout_seconds)',
        ),
      },
    }),
    breakDown: assign((_, error: unknown) => ({ end: breakdownBy(error) })),
  },
  guards: {
    is: (_, [outcome, kind]: [Outcome, Outcome['kind']]) => outcome.kind === kind,
    isPaused: (_, { end }: AgentOutput) => end.kind !== 'done' && end.kind !== 'failed',
    hasEnded: ({ context }) => context.end !== null,
    hasAnswer: ({ context }) => context.thread.memo.answer !== null,
    owesCritique: ({ context: { thread, reflectionRounds } }) =>
      thread.memo.answer !== null && thread.memo.critiques < reflectionRounds,
    hasDraft: ({ context: { thread } }) =>
      thread.memo.answer !== null && thread.memo.draft !== null,
    isOutOfTime: ({ context }) => context.thread.timeLeftMs === 0,
    hasCall: ({ context }) => context.thread.memo.pending.length > 0,
    hasSubAgent: ({ context }) => context.below.length > 0,
    wasRefused: ({ context }) => context.wasRefused,
    isLost: (_, thought: Thought) => thought.kind === 'setback' && thought.isLost === true,
  },
  delays: { backOff: ({ context }) => (context.end ? 0 : context.setbacks ** 2 * BACK_OFF_MS) },
});

/** What cuts one leaf's connections cuts those of all, so it is no failure of this leaf. */
function unreachable(message: string): AgentEnd {
  const hint = 'Check the server, and any proxy on the way to it.';
  return { kind: 'blocked', reason: { code: 'worker_blocked', message, hint } };
}

function failed(message: string): AgentEnd {
  return { kind: 'failed', failure: plainFailure('worker', message) };
}

function reportOf(end: AgentEnd): ToolResult {
  return end.kind === 'done'
    ? { output: end.answer, failed: false }
    : { output: `The sub-agent stopped: ${narrow(end, 'failed').failure.message}`, failed: true };
}
