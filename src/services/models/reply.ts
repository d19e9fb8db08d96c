import { randomBytes } from 'node:crypto';

import type { Prompt, Reply, ToolCall, Usage } from '../../domain/agent/conversation.js';
import { messageOf } from '../../domain/problem.js';
import { isTable } from '../../domain/settings/keys.js';
import type { Server } from './endpoint.js';
import { nativeOf } from './native.js';
import type { SdkResult } from './providers.js';

const CUT = 'The reply reached the output limit before the arguments ended.';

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

function stopOf({ unified, raw }: SdkResult['finishReason']): Reply['stop'] {
  if (unified === 'content-filter') return 'refusal';
  return raw === 'model_context_window_exceeded' ? 'window' : undefined;
}

export function replyOf(server: Server, prompt: Prompt, result: SdkResult): Reply {
  const { content, finishReason } = result;
  // vLLM cuts a reply that goes round in circles.
  const isCut = finishReason.unified === 'length' || finishReason.raw === 'repetition';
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
  const [stop, native] = [stopOf(finishReason), nativeOf(server, prompt, content)];
  return { text: texts.join('\n'), calls, isCut, ...(stop && { stop }), ...(native && { native }) };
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
