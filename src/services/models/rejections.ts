import type { Reason } from '../../domain/problem.js';
import { retryAfterMsIn } from '../../domain/retry-after.js';
import { isTable } from '../../domain/settings/keys.js';
import type { Server } from './endpoint.js';
import { badKey, blocking, quote, theServer, type Failure } from './failures.js';

/** A server's "no", in a response's status or in place of a stream's first event. */
export interface Rejection {
  status: number;
  message: string;
  /** The whole of it, with the provider's codes. */
  body: string;
  headers: Readonly<Record<string, string>>;
}

const anyOf = (...patterns: string[]): RegExp => new RegExp(patterns.join('|'), 'i');

const OVERFLOW = anyOf(
  'prompt is too long|exceed context limit', // Anthropic
  'context_length_exceeded|exceeds the context window|request too large for', // OpenAI
  'exceed_context_size|exceeds the available context size', // llama.cpp
  'maximum context length|maximum model length|context length is only', // vLLM
  'longer than the context length|prompt too long', // Ollama
  'greater than the context length', // LM Studio
  'input token count.{0,40} exceeds the maximum', // Gemini
  'maximum prompt length is|reduce the length of the messages', // xAI, Groq
);
/** The same history would be rejected for ever, and a new conversation has no reasoning in it. */
const STALE_REASONING = /invalid .?signature.? in .?thinking|invalid_encrypted_content/i;
/** llama.cpp's slots share one cache, and together they have filled it. */
const CROWDED = /context size has been exceeded/i;
const NO_CREDIT = anyOf(
  'credit balance is too low|specified [\\w ]*usage limits|spend_limit_reached', // Anthropic
  'insufficient_quota|credit_balance_exhausted|(spend|usage)_limit_exceeded', // OpenAI
);
const NO_MODEL = /model_not_found|invalid model|not a valid model/i;
const NO_TOOLS = /does not support tools|requires --enable-auto-tool-choice|requires --jinja/i;

/** Within a stream, Anthropic gives only the type. */
const STATUS_OF_TYPE = new Map(
  Object.entries({
    invalid_request_error: 400,
    authentication_error: 401,
    billing_error: 402,
    permission_error: 403,
    not_found_error: 404,
    request_too_large: 413,
    rate_limit_error: 429,
    timeout_error: 504,
    overloaded_error: 529,
  }),
);

/** For an error that came in a response which HTTP calls a success. */
export function rejectionWithin(error: unknown, headers: Rejection['headers'] = {}): Rejection {
  const { message, type, code, statusCode } = isTable(error) ? error : {};
  const [body, stated] = [JSON.stringify(error), Number(statusCode ?? code)];
  return {
    status: stated >= 400 && stated < 600 ? stated : (STATUS_OF_TYPE.get(String(type)) ?? 500),
    message: typeof message === 'string' ? message : body,
    body,
    headers,
  };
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
  if (!isWebPage && ![404, 405, 501].includes(status) && !NO_MODEL.test(body)) return undefined;
  return blocking(
    said,
    `Check that the server has a model "${server.model}", and that it speaks the format "${server.provider}" at this address.`,
  );
}

export function failureOfRejection(server: Server, rejection: Rejection): Failure {
  const { status, message, body, headers } = rejection;
  const finding = `answers ${status}: ${quote(server, message)}`;
  const said = `${theServer(server)} ${finding}.`;
  if (status === 413 || OVERFLOW.test(body) || STALE_REASONING.test(body))
    return { kind: 'overflow' };
  const reason = obstacleIn(server, rejection, said);
  if (reason) return { kind: 'blocked', reason };

  // The providers' own clients put this header before the status.
  const advice = headers['x-should-retry'];
  if (status < 500 && ![408, 409, 429].includes(status) && advice !== 'true')
    return { kind: status < 300 ? 'lost' : 'refused', message: said };
  const retryAfterMs = retryAfterMsIn(headers);
  const isFault = status === 500 && !retryAfterMs && !CROWDED.test(body);
  if (advice !== 'false') return { kind: isFault ? 'fault' : 'busy', finding, retryAfterMs };
  return isFault
    ? { kind: 'refused', message: said }
    : { kind: 'blocked', reason: blocking(said, 'It says that to try again now will not help.') };
}
