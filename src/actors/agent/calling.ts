import type { ToolCall, ToolResult } from '../../domain/agent/conversation.js';
import { callLine } from '../../domain/agent/memo.js';
import type { AgentEnd } from '../../domain/agent/thread.js';
import { MAX_LEVEL } from '../../domain/agent/tools/delegate.js';
import { must } from '../../domain/collections.js';
import type { Request } from '../../domain/gate/request.js';
import { requests } from '../../domain/gate/requests.js';
import type { GateVerdict } from '../../domain/gate/verdicts.js';
import { doubtsOn } from '../../domain/prevention/decisions.js';
import type { AgentContext, Deed } from '../../machines/agent-setup.js';
import { requestOf } from './call-request.js';
import { failedWith, type Desk, type Post } from './desk.js';
import { FREE, OUT_OF_ALLOWANCE } from './model-call.js';
import { prepareCall, type Prepared } from './preparing.js';
import type { Outcome } from './steering.js';

type Objecting = Exclude<GateVerdict, { kind: 'allow' }>;

/** Takes an agent's next call through the gate, and runs it if it may. */
export async function callTool(
  desk: Desk,
  agent: AgentContext,
  signal: AbortSignal,
): Promise<Deed> {
  const { memo, timeLeftMs } = agent.thread;
  if ((memo.allowance?.tool_calls ?? Infinity) < 1) return OUT_OF_ALLOWANCE;
  const call = must(memo.pending[0]);
  const prepared = await prepareCall(desk, agent, call);
  const request = {
    ...(await requestOf(desk, call, prepared)),
    isLastLevel: agent.above.length === MAX_LEVEL,
  };
  const review = prepared.traits.read_only ? null : await reviewApproach(desk, agent, signal);
  const run: Prepared['run'] = (stop, tier) =>
    within(timeLeftMs, stop, (signal) => prepared.run(signal, tier));
  const trial = {
    call,
    prepared: { ...prepared, run },
    request,
    level: agent.above.length,
    signal,
  };
  const passage = review ? turnedAway(desk, trial, review) : await passGate(desk, trial);
  if ('result' in passage) return passage;
  return { ...FREE, kind: 'ended', end: pauseFor(passage.verdict) };
}

/** A call that is ready for the gate. `level` is that of the agent that makes it. */
interface Trial {
  call: ToolCall;
  prepared: Prepared;
  request: Request;
  level: number;
  signal: AbortSignal;
}

/** What came of a call, or the verdict that it waits on. */
type Passage =
  (Deed & { result: ToolResult }) | { verdict: GateVerdict & { kind: 'ask' | 'halt' } };

/** Runs a call if the gate allows it, and puts it on record. */
export async function passGate(post: Post, trial: Trial): Promise<Passage> {
  const { shop, leaf, redact } = post;
  const { prepared, request, signal } = trial;
  let ran: (Deed & { result: ToolResult }) | undefined;
  const verdict = await (
    await shop.gatekeeper()
  ).call(request, signal, async (_, tier) => {
    const startMs = performance.now();
    const outcome = await prepared.run(signal, tier);
    const toll = { durationMs: Math.round(performance.now() - startMs), used: { tool_calls: 1 } };
    const result = { ...outcome.result, output: redact(outcome.result.output) };
    recordCall(post, trial, result, toll.durationMs);
    const { deleted: paths } = prepared;
    if (paths.length > 0) shop.writer.writeFor(leaf, { type: 'DELETION_CLEARED', data: { paths } });
    ran = { ...toll, kind: 'ran', ...outcome, result };
    return { used: toll.used, failed: result.failed };
  });
  if (verdict.kind !== 'allow') return turnedAway(post, trial, verdict);
  const deed = must(ran);
  if (!deed.result.failed || prepared.command === undefined) return deed;
  return {
    ...deed,
    result: failedWith(await post.reminders.withFailure(deed.result.output, signal)),
  };
}

function turnedAway(post: Post, trial: Trial, verdict: Objecting): Passage {
  if (verdict.kind !== 'refuse') return { verdict };
  const result = failedWith(`Refused, and not run. ${verdict.reason}`);
  recordCall(post, trial, result, 0);
  return { ...FREE, kind: 'refused', result };
}

export function pauseFor(
  verdict: GateVerdict & { kind: 'ask' | 'halt' },
): AgentEnd & { kind: 'waiting' | 'halted' } {
  return verdict.kind === 'ask'
    ? { kind: 'waiting' }
    : { kind: 'halted', violation: verdict.violation };
}

/** Resolves to what stands in the way of work on an approach that its agent doubts. */
async function reviewApproach(
  { shop, leaf }: Desk,
  { above, thread }: AgentContext,
  signal: AbortSignal,
): Promise<Objecting | null> {
  const { approach } = above[0] ?? thread.memo;
  const doubts = doubtsOn(shop.record.status.config, 'The approach', approach?.confidence);
  if (!leaf || !approach || doubts.length === 0) return null;
  const verdict = await (
    await shop.gatekeeper()
  ).consult(requests.approach(leaf, approach.choice, doubts), signal);
  if (verdict.kind === 'refuse')
    shop.writer.writeFor(leaf, { type: 'CALL_REFUSED', data: { reason: verdict.reason } });
  return verdict.kind === 'allow' ? null : verdict;
}

/** Stops `work` once the agent's time is up. That is a failed call, and no error. */
async function within(
  timeMs: number,
  stop: AbortSignal,
  work: (signal: AbortSignal) => Promise<Outcome>,
): Promise<Outcome> {
  const clock = new AbortController();
  const timer = setTimeout(() => clock.abort(), timeMs);
  try {
    const outcome = await work(AbortSignal.any([stop, clock.signal]));
    stop.throwIfAborted();
    return outcome;
  } catch (error) {
    if (stop.aborted || !clock.signal.aborted) throw error;
    return { result: failedWith('The time for this leaf ran out during the call.') };
  } finally {
    clearTimeout(timer);
  }
}

function recordCall(
  { shop, leaf }: Post,
  { call, level }: Trial,
  { output, failed }: ToolResult,
  duration_ms: number,
): void {
  const about = { level, tool: call.name, call: callLine(call) };
  const log = shop.writer.keepLog(output);
  shop.writer.writeFor(leaf, { type: 'TOOL_RAN', data: { ...about, failed, duration_ms, log } });
}
