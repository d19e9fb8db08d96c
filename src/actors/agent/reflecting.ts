import type { Prompt } from '../../domain/agent/conversation.js';
import { must } from '../../domain/collections.js';
import { clip } from '../../domain/wording.js';
import type { AgentContext, Critique } from '../../machines/agent-setup.js';
import type { Desk } from './desk.js';
import { callModel } from './model-call.js';

const KEEP = /verdict\W*keep\W*$/i;

/** The critic sees the task and the diff, and not the conversation that talked itself into them. */
export async function critique(
  desk: Desk,
  { thread }: AgentContext,
  signal: AbortSignal,
): Promise<Critique> {
  const { shop, model, redact } = desk;
  const { renderPrompt } = shop.services;
  const { base, snapshot: draft } = must(desk.draft);
  const patch = redact(await (await shop.repository()).diffText(base, draft));
  const diff = clip(patch, model.contextTokens) || 'The draft changes nothing.';
  const review = await renderPrompt('critique', { diff, answer: thread.memo.answer });
  const prompt: Prompt = {
    stable: desk.stable,
    tools: [],
    messages: [{ role: 'user', text: `${desk.task}\n\n${review}` }],
  };
  const answer = await callModel(
    desk,
    { prompt, level: 0, timeoutMs: Math.max(1, thread.timeLeftMs) },
    signal,
  );
  if (answer.kind === 'ended' && answer.end.kind !== 'failed') return answer;
  const { durationMs, used } = answer;
  // A critique that could not be had is no reason to throw the draft away.
  const text = answer.kind === 'reply' && !answer.reply.stop ? answer.reply.text.trim() : '';
  const note =
    text === '' || KEEP.test(text) ? null : await renderPrompt('revise', { critique: text });
  return { kind: 'judged', draft, note, durationMs, used };
}

export async function compareWithDraft(desk: Desk, { thread }: AgentContext): Promise<undefined> {
  const [draft, final] = [must(thread.memo.draft), must(desk.draft).snapshot];
  const patch = desk.redact(await (await desk.shop.repository()).diffText(draft, final));
  const data = { draft, final, changed: patch !== '', log: desk.shop.writer.keepLog(patch) };
  desk.shop.writer.writeFor(desk.leaf, { type: 'AGENT_REFLECTED', data });
}
