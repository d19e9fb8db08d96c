import { sum } from '../collections.js';
import type { Amounts } from '../gate/verdicts.js';
import { dollars } from '../wording.js';
import type { Prompt, Usage } from './conversation.js';

/** A reply that may not be this long is not worth asking for. */
export const LEAST_OUTPUT_TOKENS = 256;

/** What a provider adds to a request of its own accord, such as how to call tools. */
const FRAMING_TOKENS = 600;
const TYPICAL_BYTES_PER_TOKEN = 3.5;
const LONG_PROMPT_TOKENS = 8000;

/** How many tokens the provider counted in a prompt of so many bytes. */
export interface Measure {
  bytes: number;
  tokens: number;
}

export interface Rates {
  inputUsd: number;
  outputUsd: number;
}

export const bytesOf = (value: unknown): number => Buffer.byteLength(JSON.stringify(value));

export const typicalTokens = (bytes: number): number => Math.ceil(bytes / TYPICAL_BYTES_PER_TOKEN);

export function tokensOf({ input, output, cache_read, cache_write }: Usage): number {
  return input + output + cache_read + cache_write;
}

/**
 * The size of a prompt that has grown from one of a `known` size. No tokenizer makes more than one
 * token of a byte, which gives `most` for any model.
 */
export function sizeOf(
  prompt: Prompt,
  known: Measure | null,
): { bytes: number; likely: number; most: number } {
  const bytes = bytesOf(prompt);
  const before = known ?? { bytes: 0, tokens: 0 };
  const added = Math.max(0, bytes - before.bytes);
  return {
    bytes,
    likely: before.tokens + typicalTokens(added),
    most:
      Math.min(bytes, Math.max(before.tokens, typicalTokens(before.bytes)) + added) +
      FRAMING_TOKENS,
  };
}

/** Less than half of a long prompt was counted. */
export function seemsCut({ bytes, tokens }: Measure): boolean {
  return typicalTokens(bytes) > Math.max(LONG_PROMPT_TOKENS, 2 * tokens);
}

/** The longest reply that `room` pays for after the input. It may be negative. */
export function outputWithin(room: Amounts, inputTokens: number, rates: Rates): number {
  const { llm_tokens: tokens = Infinity, llm_cost_usd: usd = Infinity } = room;
  const usdLeft = usd - inputTokens * rates.inputUsd;
  const affordable = rates.outputUsd > 0 ? usdLeft / rates.outputUsd : usdLeft < 0 ? -1 : Infinity;
  return Math.floor(Math.min(tokens - inputTokens, affordable));
}

export function worstCase(inputTokens: number, outputTokens: number, rates: Rates): Amounts {
  return {
    llm_tokens: inputTokens + outputTokens,
    llm_cost_usd: inputTokens * rates.inputUsd + outputTokens * rates.outputUsd,
  };
}

const ALLOWED = ['llm_tokens', 'llm_cost_usd', 'tool_calls'] as const;

function mapAmounts(amountOf: (key: (typeof ALLOWED)[number]) => number): Amounts {
  return Object.fromEntries(ALLOWED.map((key) => [key, amountOf(key)]));
}

export function total(...all: readonly Amounts[]): Amounts {
  return mapAmounts((key) => sum(all, (amounts) => amounts[key] ?? 0));
}

/** What an allowance leaves open stays open. */
export function less(allowance: Amounts, used: Amounts): Amounts {
  return Object.fromEntries(
    Object.entries(allowance).map(([key, amount]) => [
      key,
      amount - (used[key as keyof Amounts] ?? 0),
    ]),
  );
}

export function share(amounts: Amounts, fraction: number): Amounts {
  return mapAmounts((key) => (amounts[key] ?? 0) * fraction);
}

export function spendText({ llm_tokens = 0, llm_cost_usd = 0 }: Amounts): string {
  return `${Math.round(llm_tokens).toLocaleString('en-US')} tokens and ${dollars(llm_cost_usd)}`;
}
