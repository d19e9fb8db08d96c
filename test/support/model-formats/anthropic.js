import { createHash } from 'node:crypto';

import { halves, parsed, textOf } from './common.js';

const TYPES = {
  401: 'authentication_error',
  403: 'permission_error',
  404: 'not_found_error',
  413: 'request_too_large',
  429: 'rate_limit_error',
  500: 'api_error',
  529: 'overloaded_error',
};
const error = (status, message) => ({
  type: 'error',
  error: { type: TYPES[status] ?? 'invalid_request_error', message },
});
const blocksOf = (content) =>
  typeof content === 'string' ? [{ type: 'text', text: content }] : (content ?? []);

function messagesOf({ role, content }) {
  const blocks = blocksOf(content);
  if (role === 'assistant') {
    const calls = blocks.filter(({ type }) => type === 'tool_use');
    return [
      {
        role,
        text: textOf(blocks),
        calls: calls.map(({ id, name, input }) => ({ id, name, input })),
      },
    ];
  }
  return blocks.map((block) =>
    block.type === 'tool_result'
      ? { role: 'tool', text: textOf(block.content), callId: block.tool_use_id }
      : { role, text: block.text ?? '' },
  );
}

function eventsOf(block, index) {
  const [start, deltas] = {
    thinking: () => [
      { thinking: '', signature: '' },
      [
        { type: 'thinking_delta', thinking: block.thinking },
        { type: 'signature_delta', signature: block.signature },
      ],
    ],
    text: () => [{ text: '' }, halves(block.text).map((text) => ({ type: 'text_delta', text }))],
    tool_use: () => [
      { input: {} },
      halves(block.json).map((partial_json) => ({ type: 'input_json_delta', partial_json })),
    ],
  }[block.type]();
  return [
    { type: 'content_block_start', index, content_block: { ...block, json: undefined, ...start } },
    ...deltas.map((delta) => ({ type: 'content_block_delta', index, delta })),
    { type: 'content_block_stop', index },
  ];
}

/** A signature holds only while all that came before its block stays as it was, but for other thinking. */
function signatureOf(thinking, { system, tools }, messages) {
  const plain = (content) => blocksOf(content).filter(({ type }) => type !== 'thinking');
  const prefix = JSON.stringify(
    [system, tools, messages.map(({ content }) => plain(content))],
    (key, value) => (key === 'cache_control' ? undefined : value),
  );
  return `signed:${thinking}:${createHash('sha256').update(prefix).digest('hex').slice(0, 8)}`;
}

const isUnbound = (body) =>
  body.messages.some(({ content: [first] }, at) => {
    const before = body.messages.slice(0, at);
    return (
      first?.type === 'thinking' && first.signature !== signatureOf(first.thinking, body, before)
    );
  });

const blocksIn = ({ request: { body }, reasoning, text, calls }) => [
  ...(reasoning
    ? [
        {
          type: 'thinking',
          thinking: reasoning,
          signature: signatureOf(reasoning, body, body.messages),
        },
      ]
    : []),
  ...(text ? [{ type: 'text', text }] : []),
  ...calls.map((call) => ({ type: 'tool_use', ...call })),
];

function plain(reply) {
  const { input = 0, output = 0, cache_read = 0, cache_write = 0 } = reply.usage ?? {};
  return {
    id: `msg_${reply.number}`,
    type: 'message',
    role: 'assistant',
    model: reply.model,
    content: blocksIn(reply).map(({ json, ...block }) =>
      block.type === 'tool_use' ? { ...block, input: parsed(json) ?? {} } : block,
    ),
    stop_reason:
      reply.stop ?? (reply.isCut ? 'max_tokens' : reply.calls.length > 0 ? 'tool_use' : 'end_turn'),
    stop_sequence: null,
    usage: {
      input_tokens: input,
      output_tokens: output,
      cache_read_input_tokens: cache_read,
      cache_creation_input_tokens: cache_write,
    },
  };
}

/** Anthropic Messages. */
export const anthropic = {
  name: 'anthropic',
  keyOf: (headers) => headers['x-api-key'] ?? headers.authorization?.replace(/^Bearer /, ''),
  error,
  badKey: () => error(401, 'invalid x-api-key'),
  badModel: (model) => error(404, `model: ${model}`),
  listing: (models) => ({
    data: models.map((id) => ({ type: 'model', id, display_name: id })),
    has_more: false,
  }),
  read: (body) => ({
    system: textOf(body.system),
    messages: body.messages.flatMap(messagesOf),
    tools: (body.tools ?? []).map(({ name }) => name),
    maxOutputTokens: body.max_tokens,
  }),
  words: {
    duplicate: () => 'messages: `tool_use` ids must be unique',
    unanswered: (id) =>
      `messages: \`tool_use\` ids were found without \`tool_result\` blocks immediately after: ${id}.`,
    name: () => "tools.0.custom.name: String should match pattern '^[a-zA-Z0-9_-]{1,64}$'",
  },
  objection(body) {
    const { system, messages, tools = [] } = body;
    const keys = tools.flatMap(({ input_schema }) => Object.keys(input_schema.properties ?? {}));
    const contents = messages.map(({ content }) => blocksOf(content));
    const blocks = [...blocksOf(system), ...contents.flat()];
    const message = [
      contents.some((content) => content.length === 0) &&
        'messages: all messages must have non-empty content except for the optional final assistant message',
      blocks.some(({ type, text }) => type === 'text' && !text.trim()) &&
        'messages: text content blocks must be non-empty',
      blocks.some(({ type, id }) => type === 'tool_use' && !/^[\w-]+$/.test(id)) &&
        "messages: tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'",
      blocks.some((block) => block.is_error && !textOf(block.content)) &&
        'messages: tool_result: content cannot be empty if `is_error` is true',
      blocks.filter((block) => block.cache_control).length > 4 &&
        'A maximum of 4 blocks with cache_control may be provided.',
      keys.some((key) => !/^[\w.-]{1,64}$/.test(key)) &&
        "tools.0.custom.input_schema.properties: Property keys should match pattern '^[a-zA-Z0-9_.-]{1,64}$'",
      isUnbound(body) &&
        'messages.1.content.0: Invalid `signature` in `thinking` block. The block is bound to a different conversation.',
    ].find(Boolean);
    return message && { status: 400, body: error(400, message) };
  },
  plain,
  events(reply) {
    const { stop_reason, usage, ...message } = plain(reply);
    const first = { ...usage, output_tokens: Math.min(1, usage.output_tokens) };
    return [
      {
        type: 'message_start',
        message: { ...message, content: [], stop_reason: null, usage: first },
      },
      ...blocksIn(reply).flatMap(eventsOf),
      { type: 'message_delta', delta: { stop_reason, stop_sequence: null }, usage },
      { type: 'message_stop' },
    ];
  },
};
