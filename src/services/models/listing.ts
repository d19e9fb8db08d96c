import { z } from 'zod';

import { Problem } from '../../domain/problem.js';
import type { Server } from './endpoint.js';
import { badKey, networkCause, serverAway } from './failures.js';

const LISTING_TIMEOUT_MS = 10_000;

const listingSchema = z.object({ data: z.array(z.object({ id: z.string() })) });

function fetchListing({ provider, baseUrl, key }: Server, signal: AbortSignal): Promise<Response> {
  return provider === 'anthropic'
    ? fetch(`${baseUrl}/models?limit=1000`, {
        headers: { 'anthropic-version': '2023-06-01', 'x-api-key': key! },
        signal,
      })
    : fetch(`${baseUrl}/models`, {
        headers: key ? { authorization: `Bearer ${key}` } : {},
        signal,
      });
}

export async function isListed(server: Server, signal: AbortSignal): Promise<boolean> {
  const problem = ({ message, hint }: { message: string; hint: string }): Problem =>
    new Problem('bad_input', message, hint);
  const timeout = AbortSignal.timeout(LISTING_TIMEOUT_MS);
  const response = await fetchListing(server, AbortSignal.any([signal, timeout])).catch(
    (error: unknown) => {
      signal.throwIfAborted();
      const cause = timeout.aborted ? 'no answer came in time' : networkCause(error).message;
      throw problem(serverAway(server, `cannot be reached: ${cause}`));
    },
  );
  const body: unknown = await response.json().catch(() => null);
  signal.throwIfAborted();

  // A key of OpenAI's may be good for calls and lack the scope for this list.
  if (response.status === 401 && !/missing scopes/i.test(JSON.stringify(body))) {
    throw problem(badKey(server));
  }
  if ([502, 503, 504].includes(response.status)) {
    throw problem(serverAway(server, `is down: it answers ${response.status}`));
  }
  const models = listingSchema.safeParse(body).data?.data ?? [];
  return models.some(({ id }) => id === server.model || id === `${server.model}:latest`);
}
