import { messageOf, type Reason } from '../../domain/problem.js';
import { howToSet, type Server } from './endpoint.js';

/** A server's "no", in a response's status or in place of a stream's first event. */
export interface Rejection {
  status: number;
  message: string;
  /** The whole of it, with the provider's codes. */
  body: string;
  headers: Readonly<Record<string, string>>;
}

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

const OVERFLOW = new RegExp(
  [
    'prompt is too long|exceed context limit', // Anthropic
    'context_length_exceeded|exceeds the context window|request too large for', // OpenAI
    'exceed_context_size|exceeds the available context size|context size has been exceeded', // llama.cpp
    'maximum context length|maximum model length|context length is only', // vLLM
  ].join('|'),
  'i',
);
const NO_CREDIT = /insufficient_quota|credit balance is too low|specified [\w ]*usage limits/i;
const NO_MODEL = /model_not_found|invalid model|not a valid model/i;
const NO_TOOLS = /does not support tools|requires --enable-auto-tool-choice|requires --jinja/i;
const CUT_CODES = /^(ECONNRESET|EPIPE|UND_ERR_(SOCKET|HEADERS_TIMEOUT|BODY_TIMEOUT)|HPE_)/;

const blocking = (message: string, hint: string): Reason => ({
  code: 'worker_blocked',
  message,
  hint,
});

export const theServer = ({ name, baseUrl }: Server): string =>
  `The server of the model "${name}" (${baseUrl})`;

/** A server's words, without the key, which some repeat in whole or in part. */
function quote({ key }: Server, text: string): string {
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

function retryAfterMsIn(headers: Rejection['headers']): number {
  const after = headers['retry-after'] ?? '';
  const readings = [
    Number(headers['retry-after-ms']),
    Number(after) * 1000,
    Date.parse(after) - Date.now(),
  ];
  return Math.max(0, readings.find(Number.isFinite) ?? 0);
}

function obstacleIn(server: Server, rejection: Rejection, said: string): Reason | undefined {
  const { status, body, headers } = rejection;
  if (status === 401) return badKey(server);
  if (status === 402 || NO_CREDIT.test(body)) {
    return blocking(said, 'Add credit to the account, or raise its spending limit.');
  }
  if (status === 403) return blocking(said, `Check that the account may use "${server.model}".`);
  if (NO_TOOLS.test(body))
    return blocking(said, 'Choose a model, or start the server, so that it can call tools.');
  const isWebPage = status === 200 && headers['content-type']?.includes('html');
  if (!isWebPage && ![404, 405].includes(status) && !NO_MODEL.test(body)) return undefined;
  return blocking(
    said,
    `Check that the server has a model "${server.model}", and that it speaks the format "${server.provider}" at this address.`,
  );
}

export function failureOfRejection(server: Server, rejection: Rejection): Failure {
  const { status, message, body, headers } = rejection;
  const finding = `answers ${status}: ${quote(server, message)}`;
  const said = `${theServer(server)} ${finding}.`;
  if (status === 413 || OVERFLOW.test(body)) return { kind: 'overflow' };
  const reason = obstacleIn(server, rejection, said);
  if (reason) return { kind: 'blocked', reason };
  if (status >= 500 || [408, 409, 429].includes(status)) {
    const retryAfterMs = retryAfterMsIn(headers);
    return { kind: status === 500 && !retryAfterMs ? 'fault' : 'busy', finding, retryAfterMs };
  }
  return { kind: status < 300 ? 'lost' : 'refused', message: said };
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
