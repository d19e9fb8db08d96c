import type { CallInput, CallName } from '../../domain/access/calls.js';
import type { ViewInput, ViewName } from '../../domain/access/views.js';
import { Problem, problemOf, type Reason } from '../../domain/problem.js';
import type { CallResult, ViewResult } from '../../runtime.js';
import { withVisibleControls } from '../model/text.js';
import { Cell } from './cell.js';

export type Name = CallName | ViewName;
export type Input<N extends Name> = N extends ViewName
  ? ViewInput<N>
  : N extends CallName
    ? CallInput<N>
    : never;
export type Result<N extends Name> = N extends ViewName
  ? ViewResult<N>
  : N extends CallName
    ? CallResult<N>
    : never;

export const RETRY_MS = 2000;
const TOKEN_KEY = 'token';
const UNAUTHENTICATED = 401;

/** It lasts as long as the tab. `refusal` says why there is none any more. */
export const login = new Cell<{ token: string | null; refusal?: Reason }>({
  token: sessionStorage.getItem(TOKEN_KEY),
});

export function signIn(token: string): void {
  sessionStorage.setItem(TOKEN_KEY, token);
  login.set({ token });
}

/** A link that is opened in a new tab gets the token from a tab of the same server. */
export function shareTokenAmongTabs(): void {
  const tabs = new BroadcastChannel(TOKEN_KEY);
  tabs.onmessage = ({ data }: MessageEvent<string | null>) => {
    const { token, refusal } = login.value;
    if (data === null && token) tabs.postMessage(token);
    else if (data && !token && !refusal) signIn(data);
  };
  if (!login.value.token) tabs.postMessage(null);
}

/** The address then holds no secret, so it can be shown, bookmarked and passed on. */
export async function takeTokenFromAddress(): Promise<void> {
  const [path = '', query] = location.hash.split('?');
  const { token, ticket } = Object.fromEntries(new URLSearchParams(query));
  if (!token && !ticket) return;
  location.replace(path);
  if (token) signIn(token);
  else await post<string>('ticket', {}, ticket).then(signIn, () => null);
}

/** Rejects with a Problem. Its code is `unavailable` where the server is away. */
export async function ask<N extends Name>(
  name: N,
  input: Input<N>,
  signal?: AbortSignal,
): Promise<Result<N>> {
  return post(`viewer/${name}`, input, login.value.token, signal);
}

async function post<T>(
  path: string,
  input: unknown,
  token: string | null | undefined,
  signal?: AbortSignal,
): Promise<T> {
  const headers = { Authorization: `Bearer ${token}`, 'Content-Type': 'application/json' };
  const { ok, status, body } = await fetch(path, {
    method: 'POST',
    headers,
    signal,
    body: JSON.stringify(input),
  })
    .then(async (reply) => ({
      ok: reply.ok,
      status: reply.status,
      body: withVisibleControls(await reply.json()),
    }))
    .catch(() => {
      const hint = 'Plans go on without the viewer. Check that its process still runs.';
      throw new Problem('unavailable', 'The server does not answer.', hint);
    });
  if (ok) return body as T;
  const [{ metadata }] = (body as { error: { details: [{ metadata: Reason }] } }).error.details;
  if (status === UNAUTHENTICATED && login.value.token !== null && token === login.value.token) {
    sessionStorage.removeItem(TOKEN_KEY);
    login.set({ token: null, refusal: metadata });
  }
  throw problemOf(metadata);
}

export function sleep(ms: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, ms));
}
