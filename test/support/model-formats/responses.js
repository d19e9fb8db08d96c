import { halves, openaiBasics, parsed, textOf } from './common.js';

const isSystem = ({ role }) => role === 'system' || role === 'developer';

function messagesOf(items) {
  const messages = [];
  for (const item of items) {
    if (item.type === 'function_call') {
      if (messages.at(-1)?.role !== 'assistant')
        messages.push({ role: 'assistant', text: '', calls: [] });
      const { call_id: id, name } = item;
      messages.at(-1).calls.push({ id, name, input: parsed(item.arguments) });
    } else if (item.type === 'function_call_output') {
      messages.push({ role: 'tool', text: textOf(item.output), callId: item.call_id });
    } else if (item.role && !isSystem(item)) {
      const { role, content } = item;
      messages.push({ role, text: textOf(content), ...(role === 'assistant' && { calls: [] }) });
    }
  }
  return messages;
}

function plain({ number, model, reasoning, text, calls, usage, isCut, stop }) {
  const reason = stop ?? (isCut && 'max_output_tokens');
  const status = reason ? 'incomplete' : 'completed';
  const input = usage && usage.input + usage.cache_read + usage.cache_write;
  return {
    id: `resp_${number}`,
    object: 'response',
    created_at: 1,
    model,
    status,
    incomplete_details: reason ? { reason } : null,
    output: [
      reasoning && {
        type: 'reasoning',
        id: `rs_${number}`,
        summary: [],
        encrypted_content: `signed:${reasoning}`,
      },
      text && {
        type: 'message',
        id: `msg_${number}`,
        role: 'assistant',
        status,
        content: [{ type: 'output_text', text, annotations: [] }],
      },
      ...calls.map(({ id, name, json }, index) => ({
        type: 'function_call',
        id: `fc_${number}_${index}`,
        call_id: id,
        name,
        arguments: json,
        status,
      })),
    ].filter(Boolean),
    usage: {
      input_tokens: input ?? 0,
      input_tokens_details: { cached_tokens: usage?.cache_read ?? 0 },
      output_tokens: usage?.output ?? 0,
      output_tokens_details: { reasoning_tokens: 0 },
      total_tokens: usage ? input + usage.output : 0,
    },
  };
}

function eventsOf(item, output_index) {
  const at = { item_id: item.id, output_index };
  const [start, ...middle] = {
    reasoning: () => [{}],
    message() {
      const [part] = item.content;
      const within = { ...at, content_index: 0 };
      return [
        { content: [], status: 'in_progress' },
        { type: 'response.content_part.added', ...within, part: { ...part, text: '' } },
        ...halves(part.text).map((delta) => ({
          type: 'response.output_text.delta',
          ...within,
          delta,
        })),
        { type: 'response.output_text.done', ...within, text: part.text },
        { type: 'response.content_part.done', ...within, part },
      ];
    },
    function_call: () => [
      { arguments: '', status: 'in_progress' },
      ...halves(item.arguments).map((delta) => ({
        type: 'response.function_call_arguments.delta',
        ...at,
        delta,
      })),
      { type: 'response.function_call_arguments.done', ...at, arguments: item.arguments },
    ],
  }[item.type]();
  return [
    { type: 'response.output_item.added', output_index, item: { ...item, ...start } },
    ...middle,
    { type: 'response.output_item.done', output_index, item },
  ];
}

/** OpenAI Responses. */
export const responses = {
  ...openaiBasics,
  name: 'openai',
  read({ input, instructions, tools = [], max_output_tokens }) {
    const items = typeof input === 'string' ? [{ role: 'user', content: input }] : input;
    const system = items.filter(isSystem).map(({ content }) => textOf(content));
    return {
      system: [instructions, ...system].filter(Boolean).join('\n'),
      messages: messagesOf(items),
      tools: tools.flatMap(({ name }) => name ?? []),
      maxOutputTokens: max_output_tokens,
    };
  },
  words: {
    duplicate: (id) =>
      `Duplicate item found with id ${id}. Remove duplicate items from your input.`,
    unanswered: (id) => `No tool output found for function call ${id}.`,
    name: () => "Invalid 'name': expected at most 64 characters that match '^[a-zA-Z0-9_-]+$'.",
  },
  objection({ input, store }) {
    const item = [input].flat().find(({ type }) => type === 'item_reference');
    const message = `Item with id '${item?.id}' not found. Items are not persisted when \`store\` is set to false.`;
    return store === false && item && { status: 404, body: openaiBasics.error(404, message) };
  },
  plain,
  events(reply) {
    const response = plain(reply);
    return [
      {
        type: 'response.created',
        response: { ...response, status: 'in_progress', output: [], usage: null },
      },
      ...response.output.flatMap(eventsOf),
      { type: `response.${response.status}`, response },
    ].map((event, sequence_number) => ({ ...event, sequence_number }));
  },
};
