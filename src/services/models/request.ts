import type { Message, Prompt, Reply, ToolCall } from '../../domain/agent/conversation.js';
import { must } from '../../domain/collections.js';
import type { Server } from './endpoint.js';
import { replayable, type NativePart } from './native.js';
import { optionsFor, type SdkRequest } from './providers.js';

type SdkMessage = SdkRequest['prompt'][number];
type AssistantPart = Extract<SdkMessage, { role: 'assistant' }>['content'][number];

const BREAKPOINT = { providerOptions: { anthropic: { cacheControl: { type: 'ephemeral' } } } };

/** Servers reject an empty text, and half a character such as cutting an output can leave. */
const sendable = (text: string): string => (text.trim() ? text.toWellFormed() : '(empty)');

const legalName = (name: string): string => name.replace(/[^\w-]/g, '_').slice(0, 64) || 'unnamed';

const callPart = ({ id, name, input }: ToolCall): AssistantPart => ({
  type: 'tool-call',
  toolCallId: id,
  toolName: legalName(name),
  input,
});

/** The reply's own texts and calls, in the order and with the signatures that the provider gave. */
function assistantParts({ text, calls }: Reply, native?: readonly NativePart[]): AssistantPart[] {
  const whole: AssistantPart = { type: 'text', text: sendable(text) };
  // Reasoning that leads to nothing is rejected.
  if (calls.length === 0 && !text.trim()) return [whole];
  const unsent = calls.map(callPart);
  if (!native) return text.trim() ? [whole, ...unsent] : unsent;
  let start = 0;
  return native.flatMap((part): AssistantPart[] => {
    const { providerOptions } = part;
    if (part.type === 'reasoning') return [part];
    if (part.type === 'tool-call') return [{ ...must(unsent.shift()), providerOptions }];
    const own = text.slice(start, start + part.chars);
    start += part.chars + '\n'.length;
    return own.trim() ? [{ type: 'text', text: sendable(own), providerOptions }] : [];
  });
}

function sdkMessage(message: Message, natives: ReadonlyMap<Reply, NativePart[]>): SdkMessage {
  if (message.role === 'user') {
    return { role: 'user', content: [{ type: 'text', text: sendable(message.text) }] };
  }
  if (message.role === 'assistant') {
    const { reply } = message;
    return { role: 'assistant', content: assistantParts(reply, natives.get(reply)) };
  }
  const { call, result } = message;
  return {
    role: 'tool',
    content: [
      {
        type: 'tool-result',
        toolCallId: call.id,
        toolName: legalName(call.name),
        output: { type: result.failed ? 'error-text' : 'text', value: sendable(result.output) },
      },
    ],
  };
}

/** The chat templates of many local models insist that the roles alternate. */
function joinUserTurns(messages: readonly Message[]): Message[] {
  const joined: Message[] = [];
  for (const message of messages) {
    const last = joined.at(-1);
    if (message.role === 'user' && last?.role === 'user') {
      joined.splice(-1, 1, { role: 'user', text: `${last.text}\n\n${message.text}` });
    } else joined.push(message);
  }
  return joined;
}

export function sdkRequest(server: Server, prompt: Prompt, maxOutputTokens: number): SdkRequest {
  const system: SdkMessage[] = prompt.stable.trim()
    ? [{ role: 'system', content: sendable(prompt.stable), ...BREAKPOINT }]
    : [];
  const natives = replayable(server, prompt);
  const messages = joinUserTurns(prompt.messages).map((message, index, { length }) => ({
    ...sdkMessage(message, natives),
    ...(index === length - 1 && BREAKPOINT),
  }));
  return {
    prompt: [...system, ...messages],
    tools: prompt.tools.map(({ name, description, inputSchema }) => ({
      type: 'function',
      name,
      description,
      inputSchema,
      // Left to itself, Responses makes every optional argument a required one.
      ...(server.provider === 'openai' && { strict: false }),
    })),
    maxOutputTokens,
    providerOptions: optionsFor(prompt),
  };
}
