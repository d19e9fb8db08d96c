import { Backoff } from './backoff.js';
import { endpointOf, keyFor } from './endpoint.js';
import { limitsOf } from './limits.js';
import { isListed } from './listing.js';
import type { Models } from './model.js';
import { listedModel, priceOf } from './prices.js';

/** Models through the AI SDK. Those opened from one of these back off together, server by server. */
export function sdkModels(env: NodeJS.ProcessEnv): Models {
  const backoffs = new Map<string, Backoff>();
  return {
    async open(name, tables) {
      const endpoint = endpointOf(name, tables, env);
      const server = { ...endpoint, key: keyFor(endpoint, env) };
      const listed = await listedModel(endpoint);
      const price = priceOf(endpoint, listed);
      const backoff = backoffs.get(server.baseUrl) ?? new Backoff();
      backoffs.set(server.baseUrl, backoff);
      const { completer } = await import('./completer.js');
      return {
        name,
        price,
        ...(await limitsOf(endpoint, listed?.model.context_window)),
        isListed: (signal) => isListed(server, signal),
        complete: await completer(server, backoff),
      };
    },

    async openEmbedder(name, tables) {
      const endpoint = endpointOf(name, tables, env);
      const server = { ...endpoint, key: keyFor(endpoint, env) };
      const embed = await (await import('./embedder.js')).embedding(server);
      const table = { usd_per_million_output_tokens: 0, ...endpoint.table };
      const price = priceOf({ ...endpoint, table }, await listedModel(endpoint));
      const usdFor = (input: number): number =>
        price.usdFor({ input, output: 0, cache_read: 0, cache_write: 0 });
      return { name, id: endpoint.model, usdFor, embed };
    },

    async priceOf(name, tables) {
      const endpoint = endpointOf(name, tables, env);
      return priceOf(endpoint, await listedModel(endpoint));
    },
  };
}
