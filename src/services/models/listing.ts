import { z } from 'zod';

import { deadlineOf } from '../../domain/deadline.js';
import { Problem, type Reason } from '../../domain/problem.js';
import type { Server } from './endpoint.js';
import { badKey, networkCause, serverAway } from './failures.js';

const LISTING_TIMEOUT_SECONDS = 10;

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

const problem = ({ message, hint }: Reason): Problem => new Problem('bad_input', message, hint);

async function readListing(
  server: Server,
  stop: AbortSignal,
): Promise<{ status: number; body: unknown }> {
  const { signal, clear } = deadlineOf({ seconds: LISTING_TIMEOUT_SECONDS, signal: stop });
  try {
    const response = await fetchListing(server, signal);
    return { status: response.status, body: await response.json().catch(() => null) };
  } catch (error) {
    stop.throwIfAborted();
    const cause = signal.aborted ? 'no answer came in time' : networkCause(error).message;
    throw problem(serverAway(server, `cannot be reached: ${cause}`));
  } finally {
    clear();
  }
}

export async function isListed(server: Server, signal: AbortSignal): Promise<boolean> {
  const { status, body } = await readListing(server, signal);
  signal.throwIfAborted();

  // A key of OpenAI's may be good for calls and lack the scope for this list.
  if (status === 401 && !/missing scopes/i.test(JSON.stringify(body))) {
    throw problem(badKey(server));
  }
  if ([502, 503, 504].includes(status)) {
    throw problem(serverAway(server, `is down: it answers ${status}`));
  }
  const models = listingSchema.safeParse(body).data?.data ?? [];
  return models.some(({ id }) => id === server.model || id === `${server.model}:latest`);
}
