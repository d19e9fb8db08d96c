import { must } from '../collections.js';
import type { Amounts, Violation } from '../gate/verdicts.js';
import type { Reason } from '../problem.js';
import type { Failure } from '../work.js';
import type { Message, Reply, ToolResult } from './conversation.js';
import { callLine, withReply, withResult, type Memo } from './memo.js';
import { less, total, type Measure } from './money.js';

/** An agent's conversation, and the memo that outlasts it. */
export interface Thread {
  memo: Memo;
  /** The memo as it was when this conversation began. The first message tells it. */
  recap: Memo;
  /** Those after the first. */
  messages: Message[];
  measure: Measure | null;
  timeLeftMs: number;
  used: Amounts;
}

/** What a step took. Waiting for the budget or for a busy server takes no time. */
export interface Toll {
  durationMs: number;
  used: Amounts;
}

/** Why a worker cannot go on, through no fault of its own. */
export type Pause =
  | { kind: 'waiting' }
  | { kind: 'halted'; violation: Violation }
  | { kind: 'blocked'; reason: Reason };

export type AgentEnd =
  { kind: 'done'; answer: string } | { kind: 'failed'; failure: Failure } | Pause;

export function newThread(memo: Memo, timeLeftMs: number): Thread {
  return { memo, recap: memo, messages: [], measure: null, timeLeftMs, used: {} };
}

export function charged(thread: Thread, { durationMs, used }: Toll): Thread {
  const { memo } = thread;
  return {
    ...thread,
    memo: {
      ...memo,
      spentMs: memo.spentMs + durationMs,
      allowance: memo.allowance && less(memo.allowance, used),
    },
    timeLeftMs: Math.max(0, thread.timeLeftMs - durationMs),
    used: total(thread.used, used),
  };
}

export function replied(thread: Thread, reply: Reply, measure: Measure | null): Thread {
  const messages: Message[] = [...thread.messages, { role: 'assistant', reply }];
  return { ...thread, memo: withReply(thread.memo, reply), messages, measure };
}

export function told(thread: Thread, text: string): Thread {
  return { ...thread, messages: [...thread.messages, { role: 'user', text }] };
}

/** The result of a call that an earlier conversation chose goes into the recap. */
export function answered(thread: Thread, result: ToolResult): Thread {
  const call = must(thread.memo.pending[0]);
  const memo = withResult(thread.memo, callLine(call), result);
  if (thread.messages.length === 0) return { ...thread, memo, recap: memo };
  return { ...thread, memo, messages: [...thread.messages, { role: 'tool', call, result }] };
}

/** Starts the conversation again from the memo. If that is what did not fit, its results go too. */
export function compacted(thread: Thread): Thread {
  const { memo, messages } = thread;
  const recap = messages.length > 0 ? memo : { ...memo, results: [] };
  return { ...thread, recap, messages: [], measure: null };
}

export function withMemo(thread: Thread, change: Partial<Memo>): Thread {
  return { ...thread, memo: { ...thread.memo, ...change } };
}

/** The critique is also kept as a result, so that it outlasts the conversation. */
export function criticised(thread: Thread, note: string): Thread {
  const results = [...thread.memo.results.slice(1), { call: 'critique', output: note }];
  return told(withMemo(thread, { answer: null, results }), note);
}
