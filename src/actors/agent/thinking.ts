import type { Prompt } from '../../domain/agent/conversation.js';
import { hasHistory, summaryOf, withReply, type Memo } from '../../domain/agent/memo.js';
import { clip } from '../../domain/wording.js';
import { plainFailure } from '../../domain/work.js';
import type { AgentContext, Thought } from '../../machines/agent-setup.js';
import type { Desk } from './desk.js';
import { callModel, type Answer } from './model-call.js';
import { toolsOffered } from './toolbox.js';

const MAX_REFUSAL_CHARS = 300;

/** One turn of the agent's conversation. */
export async function think(
  desk: Desk,
  agent: AgentContext,
  signal: AbortSignal,
): Promise<Thought> {
  const { memo, messages, measure, timeLeftMs: timeoutMs } = agent.thread;
  const offered = await toolsOffered(desk, agent);
  const prompt: Prompt = {
    stable: desk.stable,
    tools: offered.map(({ name, description, inputSchema }) => ({
      name,
      description,
      inputSchema,
    })),
    messages: [{ role: 'user', text: await openingOf(desk, agent) }, ...messages],
  };
  const call = { prompt, level: agent.above.length, measure, allowance: memo.allowance, timeoutMs };
  const answer = await callModel(desk, call, signal);
  if (answer.kind === 'ended') return answer;
  if (answer.kind === 'lost')
    return { ...answer, kind: 'setback', cause: answer.message, isLost: true };
  if (answer.kind === 'overflow' || answer.reply.stop === 'window') {
    const cause = `the task does not fit the context window of ${desk.model.name} (context_tokens)`;
    return { ...answer, kind: 'setback', cause, isOverflow: true };
  }
  if (answer.reply.stop === 'refusal') {
    const words = clip(answer.reply.text.trim(), MAX_REFUSAL_CHARS);
    const failure = plainFailure('worker', `the model refused the task${words && `: ${words}`}`);
    return { ...answer, kind: 'ended', end: { kind: 'failed', failure } };
  }
  return answer.reply.calls.length > 0 ? answer : weighWords(desk, agent, answer);
}

/** Whether a reply with no call is the agent's last word. */
async function weighWords(
  { shop }: Desk,
  { thread: { memo, messages } }: AgentContext,
  answer: Answer & { kind: 'reply' },
): Promise<Thought> {
  const { renderPrompt } = shop.services;
  // Neither a reply that was cut short nor a plan that is only just made says that the work is done.
  const isOnlyPlan =
    messages.length === 0 &&
    !hasHistory(memo) &&
    withReply(memo, answer.reply).steps.some(({ done }) => !done);
  if (isOnlyPlan) return { ...answer, note: await renderPrompt('no-call', {}) };
  // Some models end finished work without a word, but silence alone is no work.
  if (!answer.reply.isCut && answer.reply.text.trim() === '' && memo.callCount === 0)
    return { ...answer, kind: 'setback', cause: "the model's replies are empty" };
  if (!answer.reply.isCut) return answer;
  const limit = answer.outputLimit;
  const cause = `the model's replies keep running into the limit of ${limit} tokens`;
  return { ...answer, kind: 'setback', cause, note: await renderPrompt('cut-short', { limit }) };
}

async function openingOf(desk: Desk, { above, thread: { recap } }: AgentContext): Promise<string> {
  const { renderPrompt } = desk.shop.services;
  const task =
    above.length === 0 ? desk.task : await renderPrompt('sub-agent', { task: recap.goal });
  return hasHistory(recap) ? `${task}\n\n${await recapOf(desk, recap)}` : task;
}

function recapOf({ shop, model }: Desk, memo: Memo): Promise<string> {
  // Together they take about a quarter of the window.
  const results = memo.results.map(({ call, output }) => ({
    call,
    output: clip(output, model.contextTokens / 4),
  }));
  return shop.services.renderPrompt('recap', { summary: summaryOf(memo), results });
}
