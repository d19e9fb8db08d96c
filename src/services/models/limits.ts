import type { Endpoint } from './endpoint.js';
import type { Model } from './model.js';

const CAUTIOUS_CONTEXT_TOKENS = 32_768;
const USUAL_OUTPUT_TOKENS = 16_000;

/** The price list has no output limits. OpenAI's later models all allow the usual one. */
async function ownOutputTokens({ provider, model }: Endpoint): Promise<number> {
  if (provider === 'anthropic' && model.includes('claude-')) {
    const { getModelCapabilities } = await import('@ai-sdk/anthropic/internal');
    return getModelCapabilities(model).maxOutputTokens;
  }
  return /^gpt-(3\.5|4-|4o-2024-05-13)/.test(model) ? 4096 : Infinity;
}

export async function limitsOf(
  endpoint: Endpoint,
  listedContextTokens: number | undefined,
): Promise<Pick<Model, 'contextTokens' | 'maxOutputTokens' | 'mayCutPrompts'>> {
  const { context_tokens, max_output_tokens } = endpoint.table;
  const known = context_tokens ?? listedContextTokens;
  const contextTokens = known ?? CAUTIOUS_CONTEXT_TOKENS;
  const wanted = max_output_tokens ?? Math.min(USUAL_OUTPUT_TOKENS, contextTokens / 4);
  // Whatever is set, the prompt needs room too.
  const allowed = Math.min(wanted, contextTokens / 2, await ownOutputTokens(endpoint));
  const mayCutPrompts = known === undefined && endpoint.provider === 'openai-compatible';
  return { contextTokens, maxOutputTokens: Math.floor(allowed), mayCutPrompts };
}
