import { once } from 'node:events';
import { createServer, STATUS_CODES } from 'node:http';
import { text as readText } from 'node:stream/consumers';

import { onTestFinished } from 'vitest';

import { anthropic } from './model-formats/anthropic.js';
import { chat } from './model-formats/chat.js';
import { parsed } from './model-formats/common.js';
import { responses } from './model-formats/responses.js';

const FORMATS = {
  '/v1/messages': anthropic,
  '/v1/responses': responses,
  '/v1/chat/completions': chat,
};
const KEY_VARIABLE = 'SCRIPTED_API_KEY';

export const PROVIDERS = Object.values(FORMATS).map(({ name }) => name);

const tokensIn = (text) => Math.ceil(Buffer.byteLength(text) / 4);

function requestOf(format, headers, body) {
  const read = format.read(body);
  const texts = read.messages.flatMap(({ text, calls = [] }) => [
    text,
    ...calls.map(({ name, input }) => `${name} ${JSON.stringify(input)}`),
  ]);
  return {
    ...read,
    format: format.name,
    model: body.model,
    text: [read.system, ...texts].join('\n'),
    last: read.messages.at(-1),
    headers,
    body,
  };
}

/** What every provider holds against a history, in the words of this one. */
function faultIn({ messages, tools }, words) {
  const seen = new Set();
  const names = [...tools];
  for (const [index, { calls = [] }] of messages.entries()) {
    const results = messages.slice(index + 1, index + 1 + calls.length);
    for (const { id, name } of calls) {
      if (seen.has(id)) return words.duplicate(id);
      if (!id || !results.some(({ callId }) => callId === id)) return words.unanswered(id);
      seen.add(id);
      names.push(name);
    }
  }
  return names.some((name) => !/^[\w-]{1,64}$/.test(name)) && words.name();
}

function replyOf(answer, request, number, inputTokens) {
  const { text = '', reasoning, isCut = false, stop } = answer;
  const calls = (answer.calls ?? []).map(({ id, name, input = {}, rawArguments }, index) => ({
    id: id === undefined ? `call_${number}_${index}` : (id ?? undefined),
    name,
    json: rawArguments ?? JSON.stringify(input),
  }));
  const written = tokensIn(text + calls.map(({ name, json }) => name + json).join(''));
  const output = Math.min(Math.max(1, written), request.maxOutputTokens ?? Infinity);
  const usage =
    answer.usage === null
      ? null
      : { input: inputTokens, output, cache_read: 0, cache_write: 0, ...answer.usage };
  return { number, request, model: request.model, text, reasoning, calls, usage, isCut, stop };
}

function sendJson(response, { status = 200, body, headers }) {
  response.writeHead(status, { 'content-type': 'application/json', ...headers });
  response.end(typeof body === 'string' ? body : JSON.stringify(body));
}

function sendEvents(response, events, { drop, breakWith }) {
  const sent = drop || breakWith ? events.slice(0, 2).concat(breakWith ?? []) : events;
  const text = sent
    .map((event) => {
      const data = typeof event === 'string' ? event : JSON.stringify(event);
      return `${event.type ? `event: ${event.type}\n` : ''}data: ${data}\n\n`;
    })
    .join('');
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  if (drop) response.write(text, () => response.destroy());
  else response.end(text);
}

/**
 * A server that speaks the providers' wire formats, and is as strict as they are.
 *
 * `script(request)` gets `{ format, model, system, messages, text, last, tools, maxOutputTokens,
 * headers, body }`, where `format` is one of PROVIDERS and a message is `{ role, text, calls?,
 * callId? }`. It returns, or resolves to, one of:
 *
 * - `{ text?, reasoning?, calls?: [{ name, input | rawArguments, id? }], usage?, isCut?, stop? }`.
 *   `stop` is a reason to stop in the provider's own words.
 *   A null `id` or `usage` is left out. With `breakWith`, a stream ends early on those events.
 * - `{ status, body?, headers? }`, an error.
 * - `{ drop: true }` cuts the connection, and `{ drop: 'midway' }` cuts it within a stream.
 *
 * Chat Completions needs no key unless `key` is given. With `canStream: false`, every answer is
 * plain JSON. With `embed`, which gives a text its vector, it serves embeddings too.
 */
export async function modelServer(
  script,
  { models = ['scripted'], key, canStream = true, embed } = {},
) {
  const secret = key ?? 'sk-scripted-0123456789abcdef';
  const requests = [];
  const embedded = [];
  const billed = { tokens: 0, input: 0, output: 0 };
  const errors = [];

  function keyObjection(format, headers) {
    const given = format.keyOf(headers);
    const isOpen = format === chat && key === undefined;
    return !isOpen && given !== secret && { status: 401, body: format.badKey(given) };
  }

  function objection(format, request) {
    const fault = faultIn(request, format.words);
    return (
      keyObjection(format, request.headers) ||
      (!models.includes(request.model) && { status: 404, body: format.badModel(request.model) }) ||
      format.objection(request.body) ||
      (fault && { status: 400, body: format.error(400, fault) })
    );
  }

  function bill({ input, output, cache_read, cache_write }) {
    billed.input += input + cache_read + cache_write;
    billed.output += output;
    billed.tokens = billed.input + billed.output;
  }

  async function complete(format, headers, json, response) {
    const request = requestOf(format, headers, JSON.parse(json));
    const number = requests.push(request);
    const answer = objection(format, request) || (await script(request));
    if (answer.drop === true) return response.destroy();
    if (answer.status) {
      const body = format.error(answer.status, STATUS_CODES[answer.status] ?? 'Overloaded');
      return sendJson(response, { body, ...answer });
    }
    const reply = replyOf(answer, request, number, tokensIn(json));
    if (reply.usage) bill(reply.usage);
    return request.body.stream && canStream
      ? sendEvents(response, format.events(reply, request.body), answer)
      : sendJson(response, { body: format.plain(reply) });
  }

  function embeddings({ model, input }) {
    embedded.push(...input);
    const data = input.map((text, index) => ({
      object: 'embedding',
      index,
      embedding: embed(text),
    }));
    const tokens = tokensIn(input.join(''));
    bill({ input: tokens, output: 0, cache_read: 0, cache_write: 0 });
    return { object: 'list', model, data, usage: { prompt_tokens: tokens, total_tokens: tokens } };
  }

  async function handle(incoming, response) {
    const { headers } = incoming;
    const [path] = incoming.url.split('?');
    const json = await readText(incoming).catch(() => '');
    if (FORMATS[path] && parsed(json)) return complete(FORMATS[path], headers, json, response);
    if (embed && path === '/v1/embeddings')
      return sendJson(response, { body: embeddings(parsed(json)) });
    const format = headers['anthropic-version']
      ? anthropic
      : headers.authorization
        ? responses
        : chat;
    sendJson(
      response,
      path === '/v1/models'
        ? keyObjection(format, headers) || { body: format.listing(models) }
        : { status: 404, body: format.error(404, 'Not Found') },
    );
  }

  const server = createServer((incoming, response) =>
    handle(incoming, response).catch((error) => {
      errors.push(error);
      sendJson(response, { status: 400, body: anthropic.error(400, `Script: ${error.message}`) });
    }),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const close = () => new Promise((resolve) => server.close(resolve).closeAllConnections());
  onTestFinished(async () => {
    await close();
    // So that an assertion that fails in a script fails its test.
    if (errors.length > 0) throw errors[0];
  });

  const url = `http://127.0.0.1:${server.address().port}/v1`;
  return {
    url,
    requests,
    embedded,
    billed,
    close,
    env: { [KEY_VARIABLE]: secret },
    settings: (provider = chat.name, overrides = {}) => ({
      provider,
      base_url: url,
      model: models[0],
      usd_per_million_input_tokens: 1,
      usd_per_million_output_tokens: 5,
      ...((provider !== chat.name || key !== undefined) && { api_key_env: KEY_VARIABLE }),
      ...overrides,
    }),
  };
}
