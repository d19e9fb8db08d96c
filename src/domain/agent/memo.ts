import { z } from 'zod';

import { amountsSchema } from '../gate/verdicts.js';
import { clip } from '../wording.js';
import { approachIn, approachSchema } from './approach.js';
import type { Reply, ToolCall, ToolResult } from './conversation.js';

/** About 500 tokens. */
const SUMMARY_CHARS = 2000;
const KEPT_RESULTS = 3;
const KEPT_CALLS = 8;
const KEPT_FINDINGS = 3;
const MAX_STEPS = 20;

export const stepSchema = z.object({ text: z.string(), done: z.boolean() });

const callSchema = z.object({
  id: z.string(),
  name: z.string(),
  input: z.record(z.string(), z.unknown()),
  flaw: z.string().optional(),
});

/** All that an agent keeps when its conversation is lost. Checkpoints store it, and its size is bounded. */
export const memoSchema = z.object({
  goal: z.string(),
  steps: z.array(stepSchema),
  approach: approachSchema.optional(),
  /** The last calls that it made, a line each, and how many it made in all. */
  calls: z.array(z.string()),
  callCount: z.int(),
  /** The last things that it said. */
  findings: z.array(z.string()),
  results: z.array(z.object({ call: z.string(), output: z.string() })),
  /** The calls that it has chosen and that have not run. */
  pending: z.array(callSchema),
  /** The tools that it was limited to, and those that it has found by searching. */
  tools: z.array(z.string()).nullable(),
  found: z.array(z.string()),
  /** What a sub-agent may still use, where that is less than the plan has left. */
  allowance: amountsSchema.nullable(),
  /** The snapshot that the first critique was about. */
  draft: z.string().nullable(),
  critiques: z.int(),
  /** Its time at work, which a resume does not give back. */
  spentMs: z.number(),
  /** Its work has been judged, and was sent back to it. */
  wasSentBack: z.boolean(),
  /** Its last word, once it has ended. */
  answer: z.string().nullable(),
});
export type Memo = z.infer<typeof memoSchema>;

export function newMemo(goal: string, limits: Partial<Memo> = {}): Memo {
  return {
    goal,
    steps: [],
    calls: [],
    callCount: 0,
    findings: [],
    results: [],
    pending: [],
    tools: null,
    found: [],
    allowance: null,
    draft: null,
    critiques: 0,
    answer: null,
    spentMs: 0,
    wasSentBack: false,
    ...limits,
  };
}

const CHECKLIST_ITEM = /^[ \t]*(?:[-*+]|\d+[.)])[ \t]+\[([ xX])\][ \t]+(\S.*)$/gm;

/** A reply that has a checklist replaces the steps. What else it says is a finding. */
export function withReply(memo: Memo, { text, calls }: Pick<Reply, 'text' | 'calls'>): Memo {
  const steps = Array.from(text.matchAll(CHECKLIST_ITEM), ([, mark, step]) => ({
    text: clip(String(step).trim(), 200),
    done: mark !== ' ',
  })).slice(0, MAX_STEPS);
  const finding = clip(text.replace(CHECKLIST_ITEM, '').replace(/\s+/g, ' ').trim(), 400);
  return {
    ...memo,
    // Whatever a last word says of confidence is about the result.
    approach: (calls.length + steps.length > 0 && approachIn(text)) || memo.approach,
    steps: steps.length > 0 ? steps : memo.steps,
    findings: finding ? [...memo.findings, finding].slice(-KEPT_FINDINGS) : memo.findings,
    pending: calls,
  };
}

/** Takes in the result of the first pending call. */
export function withResult(memo: Memo, call: string, { output, failed }: ToolResult): Memo {
  return {
    ...memo,
    calls: [...memo.calls, failed ? `${call} (failed)` : call].slice(-KEPT_CALLS),
    callCount: memo.callCount + 1,
    results: [...memo.results, { call, output }].slice(-KEPT_RESULTS),
    pending: memo.pending.slice(1),
  };
}

/** The tool and what it is about, in a line. */
export function callLine({ name, input }: ToolCall): string {
  const about = ['command', 'pattern', 'path', 'task', 'query', 'message']
    .map((key) => input[key])
    .find((value) => typeof value === 'string');
  return clip([name, about ?? []].flat().join(' ').replace(/\s+/g, ' '), 120);
}

export function hasHistory({ callCount, steps, findings }: Memo): boolean {
  return callCount + steps.length + findings.length > 0;
}

/** It is made by rule, so that a checkpoint costs no call of a model. */
export function summaryOf({ goal, steps, calls, callCount, findings, pending }: Memo): string {
  const checklist = steps.map(({ text, done }) => `- [${done ? 'x' : ' '}] ${text}`).join('\n');
  const next = pending[0] ? callLine(pending[0]) : steps.find(({ done }) => !done)?.text;
  const part = (share: number, text: string): string => clip(text, SUMMARY_CHARS * share) || 'none';
  return [
    `Goal: ${part(0.12, goal)}`,
    `Progress:\n${part(0.3, checklist)}`,
    `Last calls, of ${callCount}, newest first: ${part(0.2, calls.toReversed().join('; '))}`,
    `Findings, newest first: ${part(0.24, findings.toReversed().join(' | '))}`,
    `Next step: ${part(0.07, next ?? 'check the work, and finish')}`,
  ].join('\n');
}
