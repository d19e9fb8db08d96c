import { randomBytes } from 'node:crypto';

import type { Prompt, Reply, ToolCall, Usage } from '../../domain/agent/conversation.js';
import { messageOf } from '../../domain/problem.js';
import { isTable } from '../../domain/settings/keys.js';
import type { Server } from './endpoint.js';
import type { SdkOptions, SdkResult } from './providers.js';

/** Text and calls only keep their places here, since the reply itself holds them. */
type NativePart = { providerOptions: SdkOptions } & (
  { type: 'reasoning'; text: string } | { type: 'text' | 'tool-call' }
);

interface Native {
  /** A signature is good only with the model that made it. */
  model: string;
  parts: NativePart[];
}

const CUT = 'The reply reached the output limit before the arguments ended.';

export function nativeParts(server: Server, reply: Reply): NativePart[] {
  const native = reply.native as Native | undefined;
  return native?.model === server.name ? native.parts : [];
}

function nativePart(part: SdkResult['content'][number]): NativePart[] {
  // OpenAI's item ids refer to what it stores, and it is told to store nothing.
  const providerOptions = Object.fromEntries(
    Object.entries(part.providerMetadata ?? {}).map(([name, { itemId, ...rest }]) => [name, rest]),
  );
  const { type } = part;
  if (type === 'reasoning') return [{ type, text: part.text, providerOptions }];
  return type === 'text' || type === 'tool-call' ? [{ type, providerOptions }] : [];
}

function argumentsOf(json: string): Pick<ToolCall, 'input' | 'flaw'> {
  try {
    const input: unknown = JSON.parse(json.trim() || '{}');
    return isTable(input) ? { input } : { input: {}, flaw: 'The arguments are not a JSON object.' };
  } catch (error) {
    return { input: {}, flaw: `The arguments are not valid JSON: ${messageOf(error)}` };
  }
}

/** Nine letters and digits, which is all that the strictest servers take. */
const freshId = (): string => randomBytes(5).toString('hex').slice(1);

export function replyOf(server: Server, prompt: Prompt, result: SdkResult): Reply {
  const { content } = result;
  const isCut = result.finishReason.unified === 'length';
  const taken = new Set(
    prompt.messages.flatMap((message) => (message.role === 'tool' ? [message.call.id] : [])),
  );
  const calls = content
    .filter((part) => part.type === 'tool-call')
    .map((part): ToolCall => {
      const given = part.toolCallId;
      const id = /^[\w-]{1,64}$/.test(given) && !taken.has(given) ? given : freshId();
      taken.add(id);
      // Some servers close the JSON of a call that was cut, and it then looks whole.
      const isTruncated = isCut && part === content.at(-1);
      const read = isTruncated ? { input: {}, flaw: CUT } : argumentsOf(part.input);
      return { id, name: part.toolName, ...read };
    });
  const texts = content.flatMap((part) => (part.type === 'text' && part.text ? [part.text] : []));
  const parts = content.flatMap(nativePart);
  const isNeeded = parts.some(
    ({ type, providerOptions }) =>
      type === 'reasoning' || Object.values(providerOptions).some((own) => Object.keys(own).length),
  );
  const native: Native = { model: server.name, parts };
  return { text: texts.join('\n'), calls, isCut, ...(isNeeded && { native }) };
}

export function usageOf({ usage: { inputTokens, outputTokens } }: SdkResult): Usage | null {
  const { total = 0, cacheRead = 0, cacheWrite = 0 } = inputTokens;
  const input = Math.max(0, total - cacheRead - cacheWrite);
  // Most servers count reasoning within the output. One that reports more of it does not.
  const { total: written = 0, reasoning = 0 } = outputTokens;
  const output = reasoning > written ? written + reasoning : written;
  return total + output > 0
    ? { input, output, cache_read: cacheRead, cache_write: cacheWrite }
    : null;
}
