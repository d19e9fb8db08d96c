import { APICallError } from 'ai';

import { isTable } from '../../domain/settings/keys.js';
import type { Connect, Quirks, SdkModel, SdkRequest, SdkResult } from './providers.js';
import { rejectionWithin, type Rejection } from './rejections.js';

type Stream = Awaited<ReturnType<SdkModel['doStream']>>['stream'];
type Prose = Extract<SdkResult['content'][number], { type: 'text' | 'reasoning' }>;

/** How one request ended. After `broken`, unlike `unanswered`, the server is known to have had it. */
export type Exchange =
  | { kind: 'result'; result: SdkResult }
  | { kind: 'rejected'; rejection: Rejection }
  | { kind: 'unanswered' | 'broken'; error: unknown };

/** An error that a server sends as an event. Once there is output, the request has cost money. */
function streamError(error: unknown, hasOutput: boolean): Exchange {
  if (error instanceof Error || !isTable(error)) return { kind: 'broken', error };
  const rejection = rejectionWithin(error);
  return hasOutput ? { kind: 'broken', error: rejection.message } : { kind: 'rejected', rejection };
}

/** vLLM, OpenRouter and DeepSeek end a reply with one of these when they give up on it. */
const GIVEN_UP = /^(abort|error|insufficient_system_resource)$/;

function finished(result: SdkResult): Exchange {
  const { raw = '' } = result.finishReason;
  return GIVEN_UP.test(raw)
    ? { kind: 'broken', error: `it ended the reply with "${raw}"` }
    : { kind: 'result', result };
}

async function gather(stream: Stream, onOutput: () => void): Promise<Exchange> {
  const content: SdkResult['content'] = [];
  const open = new Map<string, Prose>();
  let hasOutput = false;
  for await (const part of stream) {
    if (part.type === 'error') return streamError(part.error, hasOutput);
    if (part.type === 'finish') {
      const { finishReason, usage } = part;
      // The SDK also reports a finish when a stream merely stops.
      if (finishReason.unified === 'error') break;
      if (finishReason.unified === 'other' && !finishReason.raw) break;
      return finished({ content, finishReason, usage });
    }
    if (part.type === 'stream-start' || part.type === 'response-metadata') continue;
    if (!hasOutput) onOutput();
    hasOutput = true;
    if (part.type === 'tool-call') content.push(part);
    const [type, stage] = part.type.split('-');
    if ((type !== 'text' && type !== 'reasoning') || !('id' in part)) continue;
    if (stage === 'start') {
      const begun: Prose = { type, text: '' };
      open.set(type + part.id, begun);
      content.push(begun);
    }
    const prose = open.get(type + part.id);
    if (prose && 'delta' in part) prose.text += part.delta;
    if (prose && part.providerMetadata) prose.providerMetadata = part.providerMetadata;
  }
  return { kind: 'broken', error: 'the stream ended early' };
}

/** A gateway sends its status early, and then an error as the body. Anthropic's comes bare. */
function errorIn(body: string): unknown {
  try {
    const { error, ...bare } = JSON.parse(body) as Record<string, unknown>;
    if (isTable(error)) return error;
    return bare.type && bare.message ? bare : undefined;
  } catch {
    return undefined;
  }
}

function rejectionIn(error: unknown, response: Response | undefined): Rejection | undefined {
  if (!APICallError.isInstance(error) || error.statusCode === undefined) return undefined;
  const { statusCode: status, responseBody: body, responseHeaders: headers = {} } = error;
  // A success whose body could not be read is a cut connection.
  if (status < 300 && body === undefined) return undefined;
  // For a stream's first event, the SDK guesses at a status. It knows OpenAI's codes alone.
  const within = response?.ok && (status < 300 || error.data === undefined) && errorIn(body ?? '');
  if (within) return rejectionWithin(within, headers);
  // The SDK finds the message only in an error of the provider's own shape.
  const message = error.data === undefined && body ? body : error.message;
  return { status, message, body: body ?? message, headers };
}

/**
 * Sends one request, and asks for a stream: `fetch` gives up after 300 s without a byte. A server
 * that answers in one piece all the same has that answer read, and is not asked twice.
 */
export async function exchange(
  connect: Connect,
  quirks: Quirks,
  request: SdkRequest,
  onOutput: () => void,
): Promise<Exchange> {
  const seen: { response?: Response; whole?: Response } = {};
  const send: typeof fetch = async (url, init) => {
    if (seen.whole) return seen.whole;
    const response = (seen.response = await fetch(url, init));
    const isWhole = /application\/json|html/.test(response.headers.get('content-type') ?? '');
    if (quirks.cannotStream || !response.ok || !isWhole) return response;
    seen.whole = response;
    throw new Error('Not a stream.');
  };
  const model = connect(send, quirks);
  try {
    if (!quirks.cannotStream) {
      try {
        return await gather((await model.doStream(request)).stream, onOutput);
      } catch (error) {
        if (!seen.whole) throw error;
      }
    }
    return finished(await model.doGenerate(request));
  } catch (error) {
    const rejection = rejectionIn(error, seen.response);
    if (rejection) return { kind: 'rejected', rejection };
    return { kind: seen.response ? 'broken' : 'unanswered', error };
  }
}
