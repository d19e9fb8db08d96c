import { messageOf, type Reason } from '../../domain/problem.js';
import { howToSet, type Server } from './endpoint.js';

/** Worth another try. A `fault` may be the request's own. */
export interface Setback {
  kind: 'busy' | 'fault' | 'unreachable';
  /** Follows "The server". */
  finding: string;
  retryAfterMs: number;
}

export type Failure =
  | Setback
  | { kind: 'overflow' }
  | { kind: 'lost' | 'refused'; message: string }
  | { kind: 'blocked'; reason: Reason };

const MAX_QUOTE_CHARS = 400;

const CUT_CODES = /^(ECONNRESET|EPIPE|UND_ERR_(SOCKET|HEADERS_TIMEOUT|BODY_TIMEOUT)|HPE_)/;

export const blocking = (message: string, hint: string): Reason => ({
  code: 'worker_blocked',
  message,
  hint,
});

export const theServer = ({ name, baseUrl }: Server): string =>
  `The server of the model "${name}" (${baseUrl})`;

/** A server's words, without the key, which some repeat in whole or in part. */
export function quote({ key }: Server, text: string): string {
  return (key ? text.replaceAll(key, '[key]') : text)
    .replace(/\bsk-[\w*-]+/g, '[key]')
    .replace(/[\s\p{Cc}]+/gu, ' ')
    .slice(0, MAX_QUOTE_CHARS)
    .replace(/[. ]+$/, '');
}

export function badKey(server: Server): Reason {
  const { name, keyVariable } = server;
  return keyVariable
    ? blocking(
        `${theServer(server)} does not accept the key in ${keyVariable}.`,
        `Set a valid one: export ${keyVariable}=…`,
      )
    : blocking(
        `${theServer(server)} wants a key.`,
        `Put it in a variable, and name that.\n${howToSet(name, { api_key_env: 'VARIABLE' })}`,
      );
}

export function serverAway(server: Server, finding: string): Reason {
  return blocking(
    `${theServer(server)} ${finding}.`,
    'Check that the server is running, and that this is its address.',
  );
}

/** Why a server is waited for no longer. */
export function gaveUp(server: Server, { kind, finding, retryAfterMs }: Setback): Reason {
  if (kind === 'unreachable') return serverAway(server, finding);
  const asked =
    retryAfterMs > 0 ? ` It asks for a pause of ${Math.ceil(retryAfterMs / 1000)} s.` : '';
  return blocking(
    `${theServer(server)} ${finding}.${asked}`,
    "Try again later. To wait for longer, raise the model's retry_seconds.",
  );
}

/** `fetch` and the SDK each wrap what went wrong. */
export function networkCause(error: unknown): { message: string; isCut: boolean } {
  const { cause, code, syscall } = error as NodeJS.ErrnoException;
  if (cause instanceof Error) return networkCause(cause);
  return {
    message: messageOf(error) || String(code),
    isCut: CUT_CODES.test(String(code)) || syscall === 'read' || syscall === 'write',
  };
}

export function lost(server: Server, cause: string): Failure {
  const message = `${theServer(server)} gave no whole answer: ${quote(server, cause)}.`;
  return { kind: 'lost', message };
}

/** `fetch` failed, before any response. */
export function failureOfConnection(server: Server, error: unknown): Failure {
  const { message, isCut } = networkCause(error);
  const finding = `cannot be reached: ${quote(server, message)}`;
  return isCut ? lost(server, message) : { kind: 'unreachable', finding, retryAfterMs: 0 };
}
