import type { ToolResult } from '../../domain/agent/conversation.js';
import { callLine } from '../../domain/agent/memo.js';
import type { AgentEnd } from '../../domain/agent/thread.js';
import { must } from '../../domain/collections.js';
import { requests } from '../../domain/gate/requests.js';
import type { GateVerdict } from '../../domain/gate/verdicts.js';
import { doubtsOn } from '../../domain/prevention/decisions.js';
import type { AgentContext, Deed } from '../../machines/agent-setup.js';
import { requestOf } from './call-request.js';
import { failedWith, type Desk } from './desk.js';
import { OUT_OF_ALLOWANCE } from './model-call.js';
import { prepareCall, type Outcome } from './preparing.js';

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
  let deed: Deed | undefined;
  const keeper = await desk.shop.gatekeeper();
  const request = await requestOf(desk, call, prepared);
  const review = prepared.traits.read_only ? null : await reviewApproach(desk, agent, signal);
  const verdict =
    review ??
    (await keeper.call(request, signal, async () => {
      const startMs = performance.now();
      const outcome = await within(timeLeftMs, signal, prepared.run);
      const toll = { durationMs: Math.round(performance.now() - startMs), used: { tool_calls: 1 } };
      const result = redacted(desk, outcome.result);
      recordCall(desk, agent, result, toll.durationMs);
      const { deleted: paths } = prepared;
      if (paths.length > 0)
        desk.shop.writer.writeFor(desk.leaf, { type: 'DELETION_CLEARED', data: { paths } });
      deed = { ...toll, kind: 'ran', ...outcome, result } as Deed;
      return { used: toll.used, failed: result.failed };
    }));
  if (verdict.kind === 'allow') return must(deed);
  const free = { durationMs: 0, used: {} };
  if (verdict.kind !== 'refuse') return { ...free, kind: 'ended', end: pauseFor(verdict) };
  const result = failedWith(`Refused, and not run. ${verdict.reason}`);
  recordCall(desk, agent, result, 0);
  return { ...free, kind: 'refused', result };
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
): Promise<GateVerdict | null> {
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

function redacted({ redact }: Desk, { output, failed }: ToolResult): ToolResult {
  return { output: redact(output), failed };
}

function recordCall(
  desk: Desk,
  { above, thread }: AgentContext,
  { output, failed }: ToolResult,
  duration_ms: number,
): void {
  const call = must(thread.memo.pending[0]);
  const about = { level: above.length, tool: call.name, call: callLine(call) };
  const log = desk.shop.writer.keepLog(output);
  desk.shop.writer.writeFor(desk.leaf, {
    type: 'TOOL_RAN',
    data: { ...about, failed, duration_ms, log },
  });
}
