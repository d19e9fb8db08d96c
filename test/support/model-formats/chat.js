import { halves, openaiBasics, parsed, textOf } from './common.js';

const isSystem = ({ role }) => role === 'system' || role === 'developer';

const messageOf = ({ role, content, tool_calls, tool_call_id }) => ({
  role,
  text: textOf(content),
  ...(role === 'tool' && { callId: tool_call_id }),
  ...(role === 'assistant' && {
    calls: (tool_calls ?? []).map(({ id, function: { name, arguments: json } }) => ({
      id,
      name,
      input: parsed(json),
    })),
  }),
});

function plain({ number, model, reasoning, text, calls, usage, isCut, stop }) {
  const input = usage && usage.input + usage.cache_read + usage.cache_write;
  const tool_calls = calls.map(({ id, name, json }) => ({
    id,
    type: 'function',
    function: { name, arguments: json },
  }));
  return {
    id: `chatcmpl-${number}`,
    object: 'chat.completion',
    created: 1,
    model,
    choices: [
      {
        index: 0,
        message: {
          role: 'assistant',
          content: text || null,
          reasoning_content: reasoning,
          ...(calls.length > 0 && { tool_calls }),
        },
        finish_reason: stop ?? (isCut ? 'length' : calls.length > 0 ? 'tool_calls' : 'stop'),
      },
    ],
    ...(usage && {
      usage: {
        prompt_tokens: input,
        prompt_tokens_details: { cached_tokens: usage.cache_read },
        completion_tokens: usage.output,
        total_tokens: input + usage.output,
      },
    }),
  };
}

/** Chat Completions, as local servers speak it. */
export const chat = {
  ...openaiBasics,
  name: 'openai-compatible',
  read: ({ messages, tools = [], max_tokens, max_completion_tokens }) => ({
    system: messages
      .filter(isSystem)
      .map(({ content }) => textOf(content))
      .join('\n'),
    messages: messages.filter((message) => !isSystem(message)).map(messageOf),
    tools: tools.map((tool) => tool.function.name),
    maxOutputTokens: max_tokens ?? max_completion_tokens,
  }),
  words: {
    duplicate: (id) => `Invalid parameter: Duplicate value for 'tool_call_id' of '${id}'.`,
    unanswered: (id) =>
      `An assistant message with 'tool_calls' must be followed by tool messages responding to each 'tool_call_id'. The following tool_call_ids did not have response messages: ${id}`,
    name: () =>
      "Invalid 'function.name': expected at most 64 characters that match '^[a-zA-Z0-9_-]+$'.",
  },
  /** As llama.cpp does. */
  objection({ messages }) {
    const calls = messages.flatMap(({ tool_calls }) => tool_calls ?? []);
    const message = 'Failed to parse tool call arguments as JSON: [json.exception.parse_error.101]';
    return (
      calls.some((call) => parsed(call.function.arguments) === undefined) && {
        status: 500,
        body: { error: { code: 500, message, type: 'server_error' } },
      }
    );
  },
  plain,
  events(reply, body) {
    const { choices, usage, ...rest } = plain(reply);
    const head = { ...rest, object: 'chat.completion.chunk' };
    const chunk = (delta, finish_reason = null) => ({
      ...head,
      choices: [{ index: 0, delta, finish_reason }],
    });
    return [
      chunk({ role: 'assistant', content: '', reasoning_content: reply.reasoning }),
      ...halves(reply.text).map((content) => chunk({ content })),
      ...reply.calls
        .flatMap(({ id, name, json }, index) => [
          { index, id, type: 'function', function: { name, arguments: '' } },
          ...halves(json).map((half) => ({ index, function: { arguments: half } })),
        ])
        .map((call) => chunk({ tool_calls: [call] })),
      chunk({}, choices[0].finish_reason),
      ...(usage && body.stream_options?.include_usage ? [{ ...head, choices: [], usage }] : []),
      '[DONE]',
    ];
  },
};
