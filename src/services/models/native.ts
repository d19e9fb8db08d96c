import { createHash } from 'node:crypto';

import type { Prompt, Reply } from '../../domain/agent/conversation.js';
import type { Server } from './endpoint.js';
import type { SdkOptions, SdkResult } from './providers.js';

/** Texts and calls only keep their places here, since the reply itself holds them. */
export type NativePart = { providerOptions: SdkOptions } & (
  { type: 'reasoning'; text: string } | { type: 'text'; chars: number } | { type: 'tool-call' }
);

/** What a provider wants to see again of a reply. */
interface Native {
  /** What its signatures are good for. */
  seal: string;
  parts: NativePart[];
}

/** A signature is good only with the model that made it, and Anthropic's only with the same tools. */
function sealOf({ name, provider }: Server, { stable, tools }: Prompt): string {
  if (provider !== 'anthropic') return name;
  return createHash('sha256')
    .update(JSON.stringify([name, stable, tools]))
    .digest('base64');
}

function nativePart(part: SdkResult['content'][number]): NativePart[] {
  // OpenAI's item ids refer to what it stores, and it is told to store nothing.
  const providerOptions = Object.fromEntries(
    Object.entries(part.providerMetadata ?? {}).map(([name, { itemId, ...rest }]) => [name, rest]),
  );
  const { type } = part;
  if (type === 'reasoning') return [{ type, text: part.text, providerOptions }];
  if (type === 'text') return part.text ? [{ type, chars: part.text.length, providerOptions }] : [];
  return type === 'tool-call' ? [{ type, providerOptions }] : [];
}

/** Undefined where the reply's text and calls say it all. */
export function nativeOf(
  server: Server,
  prompt: Prompt,
  content: SdkResult['content'],
): Native | undefined {
  const parts = content.flatMap(nativePart);
  const isNeeded = parts.some(
    ({ type, providerOptions }) =>
      type === 'reasoning' || Object.values(providerOptions).some((own) => Object.keys(own).length),
  );
  return isNeeded ? { seal: sealOf(server, prompt), parts } : undefined;
}

/** What can go back of each reply. Reasoning may be left out from the start, but never in between. */
export function replayable(server: Server, prompt: Prompt): Map<Reply, NativePart[]> {
  const [seal, found] = [sealOf(server, prompt), new Map<Reply, NativePart[]>()];
  for (const message of prompt.messages) {
    if (message.role !== 'assistant' || !message.reply.native) continue;
    const native = message.reply.native as Native;
    if (native.seal === seal) found.set(message.reply, native.parts);
    else found.clear();
  }
  return found;
}
