import type { Message, Prompt, Reply, ToolCall } from '../../domain/agent/conversation.js';
import type { Server } from './endpoint.js';
import { optionsFor, type SdkRequest } from './providers.js';
import { nativeParts } from './reply.js';

type SdkMessage = SdkRequest['prompt'][number];
type AssistantPart = Extract<SdkMessage, { role: 'assistant' }>['content'][number];

const BREAKPOINT = { providerOptions: { anthropic: { cacheControl: { type: 'ephemeral' } } } };

/** Servers reject an empty text, and half a character such as cutting an output can leave. */
const sendable = (text: string): string => (text.trim() ? Buffer.from(text).toString() : '(empty)');

const legalName = (name: string): string => name.replace(/[^\w-]/g, '_').slice(0, 64) || 'unnamed';

const callPart = ({ id, name, input }: ToolCall): AssistantPart => ({
  type: 'tool-call',
  toolCallId: id,
  toolName: legalName(name),
  input,
});

/** The reply's own text and calls, in the order and with the signatures that the provider gave. */
function assistantParts(server: Server, reply: Reply): AssistantPart[] {
  const text: AssistantPart = { type: 'text', text: sendable(reply.text) };
  const unsent = {
    text: reply.text.trim() ? [text] : [],
    'tool-call': reply.calls.map(callPart),
  };
  // Reasoning that leads to nothing is rejected.
  if (unsent.text.length + reply.calls.length === 0) return [text];
  const placed = nativeParts(server, reply).flatMap((part): AssistantPart[] => {
    if (part.type === 'reasoning') return [part];
    const own = unsent[part.type].shift();
    return own ? [{ ...own, providerOptions: part.providerOptions }] : [];
  });
  return [...placed, ...unsent.text, ...unsent['tool-call']];
}

function sdkMessage(server: Server, message: Message): SdkMessage {
  if (message.role === 'user') {
    return { role: 'user', content: [{ type: 'text', text: sendable(message.text) }] };
  }
  if (message.role === 'assistant') {
    return { role: 'assistant', content: assistantParts(server, message.reply) };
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
  const messages = joinUserTurns(prompt.messages).map((message, index, { length }) => ({
    ...sdkMessage(server, message),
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
