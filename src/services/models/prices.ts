import type { ModelPrice, PriceCalculation } from '@pydantic/genai-prices';

import { Problem } from '../../domain/problem.js';
import { howToSet, type Endpoint } from './endpoint.js';
import type { Price } from './model.js';

/** Dollars for a million tokens. */
type Rate = NonNullable<ModelPrice[string]>;

/** From the list that comes with the package. A local server's model is never on it. */
export async function listedModel(endpoint: Endpoint): Promise<PriceCalculation | null> {
  const { calcPrice, findProvider } = await import('@pydantic/genai-prices');
  const { baseUrl, provider, model } = endpoint;
  const providerId =
    findProvider({ providerApiUrl: baseUrl })?.id ??
    (provider === 'openai-compatible' ? undefined : provider);
  return providerId ? calcPrice({}, model, { providerId }) : null;
}

/** Dollars for one token, in each tier up to that of a request with so much input. */
function tiersUpTo(rate: Rate, inputTokens: number): number[] {
  const { base, tiers } = typeof rate === 'number' ? { base: rate, tiers: [] } : rate;
  const reached = tiers.filter(({ start }) => inputTokens > start).map(({ price }) => price);
  return [base, ...reached].map((price) => price / 1e6);
}

function unpriced({ name, table }: Endpoint): Problem {
  const keys = ['usd_per_million_input_tokens', 'usd_per_million_output_tokens'] as const;
  const missing = keys.filter((key) => table[key] === undefined);
  return new Problem(
    'bad_input',
    `The price of the model "${name}" is not known, and a plan runs under guards.budget.max_llm_cost_usd.`,
    'Check the name, or give it a price in place of USD, 0 for a local model.\n' +
      howToSet(name, Object.fromEntries(missing.map((key) => [key, 'USD']))),
  );
}

export function priceOf(endpoint: Endpoint, listed: PriceCalculation | null): Price {
  const { table } = endpoint;
  const list = listed?.model_price ?? {};
  const ownInput = table.usd_per_million_input_tokens;
  const input = ownInput ?? list.input_mtok;
  const output = table.usd_per_million_output_tokens ?? list.output_mtok;
  if (input === undefined || output === undefined) throw unpriced(endpoint);
  const read = table.usd_per_million_cache_read_tokens ?? ownInput ?? list.cache_read_mtok ?? input;
  const write =
    table.usd_per_million_cache_write_tokens ?? ownInput ?? list.cache_write_mtok ?? input;

  return {
    usdFor(usage) {
      const inputTokens = usage.input + usage.cache_read + usage.cache_write;
      const each = (rate: Rate): number => tiersUpTo(rate, inputTokens).at(-1)!;
      return (
        usage.input * each(input) +
        usage.cache_read * each(read) +
        usage.cache_write * each(write) +
        usage.output * each(output)
      );
    },
    worstRates(inputTokens) {
      const worst = (...rates: Rate[]): number =>
        Math.max(...rates.flatMap((rate) => tiersUpTo(rate, inputTokens)));
      return { inputUsd: worst(input, read, write), outputUsd: worst(output) };
    },
  };
}
