import { isNestedOver } from '../domain/nesting.js';
import { messageOf } from '../domain/problem.js';
import { MAX_BODY_BYTES, MAX_NESTING_LEVELS } from './limits.js';
import { Refusal } from './refusals.js';

/** Undefined for a request with no body. */
export async function readJson(request: Request): Promise<unknown> {
  const bytes = await readBytes(request);
  if (bytes.length === 0) return undefined;
  const type = request.headers.get('Content-Type') ?? 'application/json';
  if (!/^application\/(a2a\+)?json\s*(;|$)/i.test(type)) {
    const message = `The request's Content-Type is ${type}.`;
    throw new Refusal('CONTENT_TYPE_NOT_SUPPORTED', message, 'Send application/json.');
  }
  const body = parse(bytes);
  checkNesting(body);
  return body;
}

async function readBytes({ body, headers }: Request): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  checkSize(Number(headers.get('Content-Length')));
  for await (const chunk of body?.values({ preventCancel: true }) ?? []) {
    checkSize((bytes += (chunk as Uint8Array).length));
    chunks.push(chunk as Uint8Array);
  }
  return Buffer.concat(chunks);
}

function checkSize(bytes: number): void {
  if (bytes <= MAX_BODY_BYTES) return;
  const message = `The request is over the limit of ${MAX_BODY_BYTES} bytes.`;
  throw new Refusal('TOO_LARGE', message, 'Keep long texts in the repository, and name them.');
}

function parse(bytes: Buffer): unknown {
  try {
    return JSON.parse(new TextDecoder('utf-8', { fatal: true }).decode(bytes));
  } catch (error) {
    const message = `The request is not JSON: ${messageOf(error)}.`;
    throw new Refusal('PARSE_ERROR', message, 'Send one JSON value, in UTF-8.');
  }
}

function checkNesting(value: unknown): void {
  if (!isNestedOver(MAX_NESTING_LEVELS, value)) return;
  const message = `The request is nested deeper than the limit of ${MAX_NESTING_LEVELS} levels.`;
  throw new Refusal('TOO_LARGE', message, 'Flatten it.');
}
