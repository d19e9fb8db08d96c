import type { Prompt, Reply, Usage } from '../../domain/agent/conversation.js';
import {
  bytesOf,
  LEAST_OUTPUT_TOKENS,
  outputWithin,
  seemsCut,
  sizeOf,
  tokensOf,
  typicalTokens,
  worstCase,
  type Measure,
} from '../../domain/agent/money.js';
import type { AgentEnd, Toll } from '../../domain/agent/thread.js';
import { addNew, must, narrow } from '../../domain/collections.js';
import { requests } from '../../domain/gate/requests.js';
import type { Amounts } from '../../domain/gate/verdicts.js';
import { plainFailure } from '../../domain/work.js';
import type { Completion } from '../../services/models/model.js';
import type { Desk } from './desk.js';
import { Flight } from './flight.js';

export interface ModelCall {
  prompt: Prompt;
  level: number;
  /** That of an earlier prompt, of which this one is the sequel. */
  measure?: Measure | null;
  allowance?: Amounts | null;
  maxOutputTokens?: number;
  timeoutMs: number;
}

export type Answer = Toll &
  (
    | { kind: 'reply'; reply: Reply; measure: Measure | null; outputLimit: number }
    | { kind: 'overflow' }
    | { kind: 'lost'; message: string }
    | { kind: 'ended'; end: AgentEnd }
  );

export const FREE: Toll = { durationMs: 0, used: {} };

export const OUT_OF_ALLOWANCE = {
  ...FREE,
  kind: 'ended',
  end: {
    kind: 'failed',
    failure: plainFailure('worker', 'it has used up its share of the budget'),
  },
} as const;

type Caller = Pick<Desk, 'shop' | 'leaf' | 'model'>;

/** Calls a model through the gate: its worst case is reserved first, and its usage is settled after. */
export async function callModel(
  caller: Caller,
  call: ModelCall,
  signal: AbortSignal,
): Promise<Answer> {
  const { shop, leaf, model } = caller;
  const size = sizeOf(call.prompt, call.measure ?? null);
  const longest = call.maxOutputTokens ?? model.maxOutputTokens;
  // Some servers cut a long prompt and say nothing, so this is not left to them.
  if (size.likely + longest > model.contextTokens) return { ...FREE, kind: 'overflow' };
  const rates = model.price.worstRates(size.most);
  const allowed = outputWithin(call.allowance ?? {}, size.most, rates);
  const least = Math.min(longest, LEAST_OUTPUT_TOKENS);
  if (allowed < least) return OUT_OF_ALLOWANCE;

  const keeper = await shop.gatekeeper();
  let answer: Answer | undefined;
  const stretch = { inputTokens: size.most, least, most: Math.min(longest, allowed), rates };
  const request = requests.model(leaf, model.name, worstCase(size.most, least, rates), stretch);
  const verdict = await keeper.call(request, signal, async (worst) => {
    const outputLimit = must(worst.llm_tokens) - size.most;
    const flight = new Flight(signal);
    const completion = await model
      .complete(call.prompt, {
        maxOutputTokens: outputLimit,
        timeoutMs: call.timeoutMs,
        signal: flight.signal,
        onBusy: (message) => shop.writer.notice(message),
        onFlight: (isInFlight) => flight.report(isInFlight),
      })
      .catch((error: unknown) => {
        if (flight.isUnderWay || !signal.aborted) throw error;
      })
      .finally(() => flight.end());
    if (!completion) return { used: {}, failed: true };
    answer =
      completion.kind === 'reply'
        ? settle(caller, call, completion, { ...size, outputLimit })
        : unanswered(completion, worst);
    return { used: answer.used, failed: completion.kind !== 'reply' };
  });
  signal.throwIfAborted();
  if (verdict.kind === 'allow') return must(answer);
  return {
    ...FREE,
    kind: 'ended',
    end: { kind: 'halted', violation: narrow(verdict, 'halt').violation },
  };
}

function settle(
  caller: Caller,
  { level }: ModelCall,
  { reply, usage: reported, durationMs }: Completion & { kind: 'reply' },
  { bytes, likely, most, outputLimit }: ReturnType<typeof sizeOf> & { outputLimit: number },
): Answer {
  const { shop, model } = caller;
  // A server that reports nothing must not make its calls free.
  const usage: Usage = reported ?? {
    input: Math.min(likely, most),
    output: Math.min(outputLimit, typicalTokens(bytesOf(reply))),
    cache_read: 0,
    cache_write: 0,
  };
  const [tokens, usd] = [tokensOf(usage), model.price.usdFor(usage)];
  const log = shop.writer.keepLog(reply.text);
  const data = { level, model: model.name, usage, usd, duration_ms: durationMs, log };
  shop.writer.writeFor(caller.leaf, { type: 'MODEL_REPLIED', data });
  const measure = reported && { bytes, tokens: tokens - usage.output };
  if (measure) warnIfCut(caller, measure);
  const used = { llm_tokens: tokens, llm_cost_usd: usd };
  return { kind: 'reply', reply, measure, outputLimit, durationMs, used };
}

/** A server that leaves its cache out of the count looks the same, so the reply stands. */
function warnIfCut({ shop, model }: Caller, measure: Measure): void {
  if (!model.mayCutPrompts || !seemsCut(measure) || !addNew(shop.kit.doubted, model.name)) return;
  shop.writer.notice(
    `The server of the model "${model.name}" counted ${measure.tokens} tokens in a prompt of about ${typicalTokens(measure.bytes)}, so it may have cut off the task, as Ollama does. ` +
      "Give it a larger window, and set the model's context_tokens to that.",
  );
}

function unanswered(completion: Exclude<Completion, { kind: 'reply' }>, worst: Amounts): Answer {
  const free = { ...FREE, durationMs: completion.durationMs };
  switch (completion.kind) {
    case 'overflow':
      return { ...free, kind: 'overflow' };
    case 'lost':
      return { ...completion, used: worst };
    case 'refused': {
      const failure = plainFailure('worker', completion.message);
      return { ...free, kind: 'ended', end: { kind: 'failed', failure } };
    }
    case 'blocked':
      return { ...free, kind: 'ended', end: { kind: 'blocked', reason: completion.reason } };
  }
}
