import { once } from 'node:events';
import { createServer } from 'node:http';

import { calcPrice } from '@pydantic/genai-prices';
import { describe, expect, onTestFinished, test, vi } from 'vitest';

import { sdkModels } from '#dist/services/models/sdk-models.js';

import { modelServer, PROVIDERS } from '../support/model-server.js';

const CHAT = 'openai-compatible';
const FREE = { usd_per_million_input_tokens: 0, usd_per_million_output_tokens: 0 };
const READ = { name: 'file_read', description: 'Reads.', inputSchema: { type: 'object' } };
const NEVER = new AbortController().signal;
const SPEND_CAP = {
  type: 'error',
  error: {
    type: 'rate_limit_error',
    message: 'You have reached your API usage limits.',
    details: { error_code: 'enforced_spend_limit_reached' },
  },
};

const user = (text) => ({ role: 'user', text });
const answered = (reply, output = 'ok') => [
  { role: 'assistant', reply: JSON.parse(JSON.stringify(reply)) },
  ...reply.calls.map((call) => ({ role: 'tool', call, result: { output, failed: !output } })),
];
const inTurn =
  (...answers) =>
  () =>
    answers.shift() ?? { text: 'done' };
const saying = (status, message, code) => ({ status, body: { error: { message, code } } });
const times = (count, make) => Promise.all(Array.from({ length: count }, (_, n) => make(n)));
const problem = (message, hint = '') => ({
  code: 'bad_input',
  message: expect.stringContaining(message),
  hint: expect.stringContaining(hint),
});

function latch() {
  let release;
  const promise = new Promise((resolve) => (release = resolve));
  return Object.assign(promise, { release });
}

const asker =
  (model) =>
  (messages = [user('Go.')], { stable = 'Rules.', tools = [READ], ...options } = {}) =>
    model.complete(
      { stable, tools, messages },
      { maxOutputTokens: 777, timeoutMs: 60_000, signal: NEVER, ...options },
    );

async function setUp(provider, script, { table, env, ...options } = {}) {
  const server = await modelServer(script, options);
  const models = sdkModels({ ...server.env, ...env });
  const model = await models.open('m', { m: server.settings(provider, table) });
  return { server, models, model, ask: asker(model) };
}

/** For what is no model server at all. */
async function otherServer(status, type, body) {
  const server = createServer((_, response) =>
    response.writeHead(status, { 'content-type': type }).end(body),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const base_url = `http://127.0.0.1:${server.address().port}`;
  return sdkModels({}).open('m', { m: { provider: CHAT, base_url, ...FREE } });
}

describe('names', () => {
  test.each([
    ['anthropic', 'ANTHROPIC', ''],
    ['anthropic', 'ANTHROPIC', '/v1/'],
    ['openai', 'OPENAI', '/'],
    ['openai', 'OPENAI', '/v1'],
  ])('%s/MODEL takes %s_BASE_URL ending in "%s"', async (provider, prefix, ending) => {
    const server = await modelServer(inTurn(), { key: 'the-key' });
    const name = `${provider}/scripted`;
    const model = await sdkModels({
      [`${prefix}_API_KEY`]: 'the-key\n',
      [`${prefix}_BASE_URL`]: server.url.replace('/v1', ending),
    }).open(name, { [name]: FREE });
    expect((await asker(model)()).reply.text).toBe('done');
    expect(server.requests).toMatchObject([{ format: provider, model: 'scripted' }]);
  });

  test("a local server gets its model's whole name, and no key that was not meant for it", async () => {
    const name = 'openai/gpt-oss-20b';
    const server = await modelServer(inTurn(), { models: [name] });
    const tables = { [name]: { provider: CHAT, base_url: server.url, ...FREE } };
    const model = await sdkModels({ OPENAI_API_KEY: 'secret' }).open(name, tables);
    expect((await asker(model)()).kind).toBe('reply');
    expect(server.requests[0].headers.authorization).toBeUndefined();
  });

  const local = { provider: CHAT, base_url: 'http://127.0.0.1:1/v1' };
  test.each([
    ['gpt', { m: {} }, {}, 'The settings have: m.', 'anthropic/MODEL'],
    ['constructor', {}, {}, 'No model is named', 'models.constructor.provider'],
    ['m', { m: {} }, {}, 'no provider', 'agents config set models.m.provider'],
    ['m', { m: { provider: CHAT } }, {}, 'no base_url', 'agents config set models.m.base_url'],
    ['q2.5', { 'q2.5': {} }, {}, 'no provider', '[models."q2.5"]:\nprovider = "openai-'],
    ['openai/gpt-4o', {}, {}, 'OPENAI_API_KEY is not set', 'export OPENAI_API_KEY='],
    ['openai/gpt-4o', {}, { OPENAI_API_KEY: 'a\nb' }, 'characters that no key has', ''],
    ['openai/gpt-4o', {}, { OPENAI_BASE_URL: 'localhost:80' }, 'OPENAI_BASE_URL must', ''],
    ['m', { m: { ...local, base_url: 'http://a:b@127.0.0.1' } }, {}, 'no user, password', ''],
    ['m', { m: { ...local, api_key_env: 'K' } }, {}, 'K is not set', ''],
    [
      'gpt-4o',
      { 'gpt-4o': local },
      {},
      'guards.budget.max_llm_cost_usd',
      'agents config set models.gpt-4o.usd_per_million_input_tokens USD',
    ],
  ])('%s with %j and %j says what to write', async (name, tables, env, message, hint) => {
    vi.stubEnv('OPENAI_API_KEY', 'not-to-be-read');
    onTestFinished(() => vi.unstubAllEnvs());
    await expect(sdkModels(env).open(name, tables)).rejects.toMatchObject(problem(message, hint));
  });

  test.each([
    ['anthropic/claude-haiku-4-5', {}, 200_000, 16_000],
    ['anthropic/claude-3-haiku-20240307', {}, 200_000, 4096],
    ['openai/gpt-4-turbo', {}, 128_000, 4096],
    ['openai/new', FREE, 32_768, 8192],
    ['openai/gpt-4o', { context_tokens: 8000, max_output_tokens: 3000 }, 8000, 3000],
    ['openai/gpt-4o', { context_tokens: 8000, max_output_tokens: 9000 }, 8000, 4000],
  ])('the limits of %s with %j', async (name, table, contextTokens, maxOutputTokens) => {
    const tables = { [name]: { ...table, base_url: local.base_url, api_key_env: 'K' } };
    const model = await sdkModels({ K: 'key' }).open(name, tables);
    expect(model).toMatchObject({ name, contextTokens, maxOutputTokens });
  });
});

describe('prices', () => {
  test.each([
    ['anthropic', 'claude-sonnet-4-5', 1000],
    ['anthropic', 'claude-sonnet-4-5', 150_000],
    ['anthropic', 'claude-sonnet-4-5', 150_001],
    ['openai', 'gpt-4o', 1000],
  ])('%s/%s with %i tokens costs what the list says', async (providerId, id, input) => {
    const price = await sdkModels({}).priceOf(`${providerId}/${id}`, {});
    const usd = price.usdFor({ input, output: 500, cache_read: 30_000, cache_write: 20_000 });
    const usage = {
      input_tokens: input + 50_000,
      output_tokens: 500,
      cache_read_tokens: 30_000,
      cache_write_tokens: 20_000,
    };
    expect(usd).toBeCloseTo(calcPrice(usage, id, { providerId }).total_price, 9);

    const { inputUsd, outputUsd } = price.worstRates(input + 50_000);
    const dearest = { input: 0, output: 500, cache_read: 0, cache_write: input + 50_000 };
    expect(inputUsd * dearest.cache_write + outputUsd * 500).toBeCloseTo(price.usdFor(dearest), 9);
  });

  test('a table comes before the list, and its input price covers the cache', async () => {
    const name = 'anthropic/claude-haiku-4-5';
    const table = { usd_per_million_input_tokens: 10, usd_per_million_cache_read_tokens: 2 };
    const price = await sdkModels({}).priceOf(name, { [name]: table });
    const usage = { input: 1e6, output: 1e6, cache_read: 1e6, cache_write: 1e6 };
    expect(price.usdFor(usage)).toBeCloseTo(10 + 5 + 2 + 10);
  });
});

describe.each(PROVIDERS)('%s', (provider) => {
  describe.each([true, false])('from a server that streams: %s', (canStream) => {
    test('text, calls and usage come up, and the results go back', async () => {
      const calls = [{ id: 'a', name: 'file_read', input: { path: 'é "x".js' } }];
      const cache_write = provider === 'anthropic' ? 7 : 0;
      const usage = { input: 100, output: 20, cache_read: 50, cache_write };
      const script = inTurn({ text: 'Reading.', calls, usage });
      const { server, ask } = await setUp(provider, script, { canStream });
      const first = await ask();
      expect(first).toEqual({
        kind: 'reply',
        reply: { text: 'Reading.', calls, isCut: false },
        usage,
        durationMs: expect.any(Number),
      });
      await ask([user('Go.'), ...answered(first.reply, 'content')]);
      expect(server.requests).toHaveLength(2);
      expect(server.requests[1]).toMatchObject({
        system: 'Rules.',
        tools: ['file_read'],
        maxOutputTokens: 777,
        messages: [user('Go.'), { text: 'Reading.', calls }, { role: 'tool', text: 'content' }],
      });
    });

    test('ids are mended, and bad names and arguments do not poison the history', async () => {
      const wild = `multi.tool ${'x'.repeat(80)}`;
      const calls = [
        { id: 'a', name: wild },
        { id: 'a', name: 'file_read', rawArguments: '[1]' },
        { id: provider === CHAT ? null : '', name: 'file_read', rawArguments: '' },
        { id: 'f.x:0', name: 'file_read', rawArguments: '{"path": "a' },
      ];
      const cut = { calls: [{ id: 'a', name: 'file_read', input: { path: 'a' } }], isCut: true };
      const { server, ask } = await setUp(provider, inTurn({ calls }, cut), { canStream });
      const { reply } = await ask();
      expect(reply.calls.map(({ input }) => input)).toEqual([{}, {}, {}, {}]);
      expect(reply.calls[0].name).toBe(wild);
      expect(reply.calls[1].flaw).toMatch(/not a JSON object/);
      expect(reply.calls[2].flaw).toBeUndefined();
      // Anthropic's plain format has no way to carry broken JSON.
      if (canStream || provider !== 'anthropic') expect(reply.calls[3].flaw).toMatch(/not valid/);

      const history = [user('Go.'), ...answered(reply, '')];
      const second = await ask(history);
      const flaw = expect.stringContaining('output limit');
      expect(second.reply).toMatchObject({ isCut: true, calls: [{ flaw }] });
      expect((await ask([...history, ...answered(second.reply)])).kind).toBe('reply');
      const sent = server.requests[2].messages.flatMap((message) => message.calls ?? []);
      expect(new Set(sent.map(({ id }) => id)).size).toBe(5);
    });

    test('reasoning goes back to the model that made it, and to no other', async () => {
      const script = inTurn({ reasoning: 'hmm', text: 'So.', calls: [{ name: 'file_read' }] });
      const { server, models, ask } = await setUp(provider, script, { canStream });
      const { reply } = await ask();
      expect(reply.text).toBe('So.');
      const history = [user('Go.'), ...answered(reply)];
      await ask(history);
      await asker(await models.open('other', { other: server.settings(provider) }))(history);
      const [, same, other] = server.requests.map(({ body }) => JSON.stringify(body));
      expect(same).toMatch(provider === CHAT ? /"reasoning_content":"hmm"/ : /signed:hmm.*So\./);
      expect(other).not.toContain('hmm');
    });

    test('a refusal is told from a last word, and is billed', async () => {
      const stop = provider === 'anthropic' ? 'refusal' : 'content_filter';
      const { ask } = await setUp(provider, inTurn({ text: 'No.', stop }), { canStream });
      expect(await ask()).toMatchObject({ reply: { stop: 'refusal' }, usage: { output: 1 } });
    });

    test('an empty reply with no usage can go back, in a prompt with no tools', async () => {
      const script = inTurn({ reasoning: 'hmm', usage: null });
      const { server, ask } = await setUp(provider, script, { canStream });
      const { reply, usage } = await ask();
      expect([reply.text, reply.calls, usage]).toEqual(['', [], null]);
      const history = [user(' '), ...answered(reply), user('One.'), user('Two \ud83d')];
      expect((await ask(history, { tools: [], stable: '' })).kind).toBe('reply');
      expect(server.requests[1].last).toEqual(user('One.\n\nTwo \ufffd'));
      expect(server.requests[1].body.tools).toBeUndefined();
    });
  });

  test('a bad key and an unknown model block at once, and the key is not repeated', async () => {
    const env = { SCRIPTED_API_KEY: 'the-wrong-key' };
    const wrong = await setUp(provider, inTurn(), { key: 'right', env });
    const { reason } = await wrong.ask();
    expect(reason.code).toBe('worker_blocked');
    expect(reason.hint).toContain('export SCRIPTED_API_KEY');
    expect(JSON.stringify(reason)).not.toContain('the-wrong-key');
    expect(wrong.server.requests).toHaveLength(1);
    await expect(wrong.model.isListed(NEVER)).rejects.toMatchObject(problem('SCRIPTED_API_KEY'));

    const unknown = await setUp(provider, inTurn(), { table: { model: 'typo' } });
    expect(await unknown.model.isListed(NEVER)).toBe(false);
    expect((await unknown.ask()).reason.hint).toContain('has a model "typo"');
  });

  test.each([
    ['overflow', saying(400, 'prompt is too long: 210000 tokens > 200000 maximum')],
    ['overflow', saying(400, 'Your input exceeds it.', 'context_length_exceeded')],
    ['overflow', saying(400, 'the request exceeds the available context size', 400)],
    ['overflow', { status: 400, body: { message: "This model's maximum context length is 4096" } }],
    ['overflow', { status: 413 }],
    ['overflow', saying(400, 'the prompt is longer than the context length currently available')],
    ['overflow', saying(400, 'The input token count (9) exceeds the maximum number of tokens (8)')],
    ['overflow', saying(400, 'messages.1.content.0: Invalid `signature` in `thinking` block.')],
    ['overflow', saying(400, 'It could not be verified.', 'invalid_encrypted_content')],
    ['blocked', { status: 429, body: SPEND_CAP }],
    ['blocked', saying(429, 'No credits.', 'credit_balance_exhausted')],
    ['blocked', saying(429, 'The limit is reached.', 'project_spend_limit_exceeded')],
    ['blocked', { status: 501 }],
    ['blocked', { status: 429, headers: { 'x-should-retry': 'false' } }],
    ['refused', { status: 500, headers: { 'x-should-retry': 'false' } }],
    ['blocked', saying(429, 'You exceeded your current quota.', 'insufficient_quota')],
    ['blocked', saying(400, 'Your credit balance is too low to access the Anthropic API.')],
    ['blocked', { status: 403 }],
    ['refused', { status: 400 }],
    ['lost', { drop: true }],
    ['lost', { text: 'Half of it', drop: 'midway' }],
    ['lost', { text: 'Half of it', breakWith: [] }],
  ])('%s, with no second request, after %j', async (kind, answer) => {
    const { server, ask } = await setUp(provider, () => answer);
    expect((await ask()).kind).toBe(kind);
    expect(server.requests).toHaveLength(1);
  });

  test('a request that times out is lost, and one that is aborted rejects', async () => {
    const stop = new AbortController();
    const { ask } = await setUp(provider, ({ last }) => {
      if (last.text === 'Stop.') stop.abort(new Error('stopped'));
      return latch();
    });
    expect((await ask(undefined, { timeoutMs: 20 })).message).toContain('timed out after 0.02 s');
    await expect(ask([user('Stop.')], { signal: stop.signal })).rejects.toThrow('stopped');
  });

  test('calls that meet a rate limit wait together, behind one scout', async () => {
    const all = latch();
    let isLimited = true;
    const { server, ask } = await setUp(provider, async () => {
      const number = server.requests.length;
      if (number === 12) all.release();
      if (number <= 12) return all.then(() => ({ status: 429 }));
      if (number > 13) return { text: isLimited ? 'too early' : 'done' };
      await new Promise((resolve) => setTimeout(resolve, 50));
      isLimited = false;
      return { text: 'done' };
    });
    const onBusy = vi.fn();
    const completions = await times(12, () => ask(undefined, { onBusy }));
    expect(completions.map(({ reply }) => reply.text)).toEqual(Array(12).fill('done'));
    expect(server.requests).toHaveLength(24);
    expect(onBusy.mock.calls).toEqual([[expect.stringContaining('429')]]);
  });

  test('a server that goes away is one clear message', async () => {
    const { server, model, ask } = await setUp(provider, inTurn(), {
      table: { retry_seconds: 0.1 },
    });
    await server.close();
    await expect(model.isListed(NEVER)).rejects.toMatchObject(problem('ECONNREFUSED', 'running'));
    expect((await ask()).reason.message).toContain(`(${server.url}) cannot be reached`);
  });

  test('the listing has the model', async () => {
    const options = { models: ['qwen:latest'], table: { model: 'qwen' } };
    const { server, model } = await setUp(provider, inTurn(), options);
    expect(await model.isListed(NEVER)).toBe(true);
    expect(server.requests).toEqual([]);
    await expect(model.isListed(AbortSignal.abort(new Error('stop')))).rejects.toThrow('stop');
  });
});

describe('caching', () => {
  test('Anthropic gets a breakpoint after the stable part and one at the end', async () => {
    const { server, ask } = await setUp('anthropic', inTurn({ calls: [{ name: 'file_read' }] }));
    await ask([user('Go.'), ...answered((await ask()).reply)]);
    const { system, messages } = server.requests[1].body;
    const marks = [system, ...messages.map(({ content }) => content)].map(
      (blocks) => blocks.at(-1).cache_control?.type,
    );
    expect(marks).toEqual(['ephemeral', undefined, undefined, 'ephemeral']);
  });

  test('OpenAI gets a key that follows the stable part, and stores nothing', async () => {
    const { server, ask } = await setUp('openai', inTurn(), { models: ['gpt-5'] });
    await ask([user('One.')]);
    await ask([user('Two.')]);
    await ask([user('One.')], { stable: 'Other rules.' });
    const [one, two, other] = server.requests.map(({ body }) => body);
    expect(two).toMatchObject({
      store: false,
      prompt_cache_key: one.prompt_cache_key,
      include: ['reasoning.encrypted_content'],
      tools: [{ strict: false }],
    });
    expect(other.prompt_cache_key).not.toBe(one.prompt_cache_key);
  });
});

describe('waiting', () => {
  test.each([
    [{ 'retry-after': '3600' }, /pause of 3600 s/],
    [{ 'retry-after-ms': '7200000', 'retry-after': '1' }, /pause of 7200 s/],
    [{ 'retry-after': 'Fri, 01 Jan 2100 00:00:00 GMT' }, /pause of \d{10} s/],
    [{ 'retry-after': '3600, 3600' }, /pause of 3600 s/],
    [
      { 'retry-after': 'Mon, 01 Jan 2001 01:00:00 GMT', date: 'Mon, 01 Jan 2001 00:00:00 GMT' },
      /pause of 3600 s/,
    ],
  ])('%j keeps every model of the server away', async (headers, pause) => {
    const { server, models, ask } = await setUp(CHAT, () => ({ status: 429, headers }));
    expect((await ask()).reason.message).toMatch(pause);
    const other = await models.open('other', { other: server.settings('anthropic') });
    expect((await asker(other)()).reason.hint).toContain('retry_seconds');
    expect(server.requests).toHaveLength(1);
  });

  test.each([
    [500, 1],
    [500, 5],
    [529, 5],
  ])('a lasting %i blocks %i calls', async (status, count) => {
    const { ask } = await setUp(CHAT, () => ({ status }), { table: { retry_seconds: 0.4 } });
    for (const { reason } of await times(count, () => ask())) {
      expect(reason).toMatchObject({ code: 'worker_blocked' });
      expect(reason.message).toContain(`answers ${status}`);
    }
  });

  test('a request that alone gets 500 is refused, and the others do not wait for it', async () => {
    const { ask } = await setUp(CHAT, ({ last }) => (last.text === 'Bad.' ? { status: 500 } : {}));
    const faulted = latch();
    const bad = ask([user('Bad.')], { onBusy: faulted.release });
    await faulted;
    expect(await Promise.race([ask(), bad])).toMatchObject({ kind: 'reply' });
    expect(await bad).toMatchObject({ kind: 'refused', message: expect.stringContaining('500') });
  });

  test('a reply that was already on its way does not put the blame for a 500 on a request', async () => {
    const faulted = latch();
    const begun = latch();
    const script = ({ last }) => {
      if (last.text !== 'Early.') return { status: 500 };
      begun.release();
      return faulted.then(() => ({ text: 'done' }));
    };
    const { ask } = await setUp(CHAT, script, { table: { retry_seconds: 0.6 } });
    const early = ask([user('Early.')]);
    await begun;
    const late = await ask(undefined, { onBusy: faulted.release });
    expect([(await early).kind, late.kind]).toEqual(['reply', 'blocked']);
  });

  test('when the scout is aborted another goes, and a waiting call can be aborted', async () => {
    const [scout, waiter, busy] = [new AbortController(), new AbortController(), latch()];
    const { server, ask } = await setUp(CHAT, () => {
      if (server.requests.length === 1) return { status: 503 };
      if (server.requests.length > 2) return { text: 'done' };
      scout.abort(new Error('scout'));
      return latch();
    });
    const first = ask(undefined, { signal: scout.signal, onBusy: busy.release });
    await busy;
    const all = Promise.allSettled([first, ask(undefined, { signal: waiter.signal }), ask()]);
    waiter.abort(new Error('waiter'));
    const endings = (await all).map(({ reason, value }) => reason?.message ?? value.reply.text);
    expect(endings).toEqual(['scout', 'waiter', 'done']);
  });
});

describe('the ways of other servers', () => {
  const delta = (change, finish_reason) => ({ choices: [{ delta: change, finish_reason }] });
  const sse = (...events) => ({
    status: 200,
    headers: { 'content-type': 'text/event-stream' },
    body: events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join(''),
  });

  test('an error within a stream counts as any other, until there is output', async () => {
    const overloaded = {
      type: 'error',
      error: { type: 'overloaded_error', message: 'Overloaded' },
    };
    const start = { type: 'message_start', message: { usage: { input_tokens: 1 } } };
    const script = inTurn(sse(start, overloaded), { text: 'Half', breakWith: [overloaded] });
    const { server, ask } = await setUp('anthropic', script);
    expect(await ask()).toMatchObject({ kind: 'lost', message: expect.stringMatching(/Overl/) });
    expect(server.requests).toHaveLength(2);

    const error = { code: 400, message: 'the request exceeds the available context size' };
    expect((await (await setUp(CHAT, () => sse({ error }))).ask()).kind).toBe('overflow');
  });

  test.each([
    ['invalid_request_error', 'refused', 400],
    ['billing_error', 'blocked', 402],
    ['rate_limit_error', 'blocked', 429],
    ['timeout_error', 'blocked', 504],
  ])("Anthropic's %s in a stream is %s, as the status %i is", async (type, kind, status) => {
    const error = { type: 'error', error: { type, message: 'Its words' } };
    const start = { type: 'message_start', message: { usage: { input_tokens: 1 } } };
    for (const events of [[error], [start, error]]) {
      const table = { retry_seconds: 0.01 };
      const ended = await (await setUp('anthropic', () => sse(...events), { table })).ask();
      expect(ended.kind).toBe(kind);
      expect((ended.reason ?? ended).message).toContain(`answers ${status}: Its words.`);
    }
  });

  test.each([
    ['a success with an error for a body', { ...saying(429, 'Slow down', 429), status: 200 }],
    [
      'any status that is said to be worth it',
      { status: 400, headers: { 'x-should-retry': 'true' } },
    ],
    ["llama.cpp's full cache", saying(500, 'Context size has been exceeded.', 500)],
  ])('%s is waited out', async (_, answer) => {
    const { server, ask } = await setUp(CHAT, inTurn(answer));
    expect([(await ask()).reply?.text, server.requests.length]).toEqual(['done', 2]);
  });

  test.each([
    [CHAT, 'abort', { kind: 'lost', message: expect.stringContaining('"abort"') }],
    [CHAT, 'error', { kind: 'lost' }],
    [CHAT, 'repetition', { reply: { isCut: true } }],
    [CHAT, 'eos', { reply: { isCut: false } }],
    ['anthropic', 'model_context_window_exceeded', { reply: { stop: 'window' } }],
  ])('a reply of %s that ends with "%s"', async (provider, stop, expected) => {
    for (const canStream of [true, false]) {
      const { ask } = await setUp(provider, inTurn({ text: 'So far', stop }), { canStream });
      expect(await ask()).toMatchObject(expected);
    }
  });

  test('reasoning goes back under the name that it came by', async () => {
    const said = { reasoning: 'hmm', content: 'So.' };
    const whole = { status: 200, body: { choices: [{ message: said, finish_reason: 'stop' }] } };
    for (const answer of [sse(delta(said, 'stop')), whole]) {
      const { server, ask } = await setUp(CHAT, inTurn(answer));
      await ask([user('Go.'), ...answered((await ask()).reply), user('On.')]);
      expect(server.requests[1].body.messages.slice(1, 3)).toEqual([
        { role: 'user', content: 'Go.' },
        { role: 'assistant', ...said },
      ]);
    }
  });

  test("Anthropic's thinking goes back only from where the tools last changed", async () => {
    const { server, ask } = await setUp('anthropic', ({ messages }) => ({
      reasoning: `after ${messages.length}`,
      calls: [{ name: 'file_read' }],
    }));
    const [history, more] = [[user('Go.')], [READ, { ...READ, name: 'found' }]];
    for (const tools of [[READ], [READ], more, more, [READ], [READ]])
      history.push(...answered((await ask(history, { tools })).reply));
    const thoughts = server.requests.map(({ body }) =>
      body.messages.flatMap(({ content }) => content[0].thinking ?? []).join(),
    );
    expect(thoughts).toEqual(['', 'after 1', '', 'after 5', '', 'after 9']);
  });

  test('texts keep their places between blocks of thinking', async () => {
    const thinking = (signature) => ({ type: 'thinking', thinking: '', signature });
    const [one, two] = ['One.', 'Two.'].map((text) => ({ type: 'text', text }));
    const content = [one, thinking('a'), { type: 'text', text: '\n' }, thinking('b'), two];
    const usage = { input_tokens: 1, output_tokens: 1 };
    const body = { type: 'message', content, stop_reason: 'end_turn', usage };
    const { server, ask } = await setUp('anthropic', inTurn({ status: 200, body }));
    await ask([user('Go.'), ...answered((await ask()).reply), user('On.')]);
    expect(server.requests[1].body.messages[1].content).toEqual(content.toSpliced(2, 1));
  });

  test('a server that rejects streams or max_tokens is asked its own way from then on', async () => {
    const { server, ask } = await setUp(CHAT, ({ body }) => {
      if (body.stream) return saying(400, 'Unknown parameter: stream_options');
      return body.max_tokens ? saying(400, "Use 'max_completion_tokens' instead.") : {};
    });
    expect([(await ask()).kind, (await ask()).kind]).toEqual(['reply', 'reply']);
    expect(server.requests.map(({ body }) => body.max_completion_tokens)).toEqual([
      undefined,
      undefined,
      777,
      777,
    ]);
  });

  test("Gemini's signature on a call goes back, and reasoning counted apart is output", async () => {
    const extra_content = { google: { thought_signature: 'signed' } };
    const call = { index: 0, id: 'a', function: { name: 'f', arguments: '{}' }, extra_content };
    const usage = { completion_tokens: 2, completion_tokens_details: { reasoning_tokens: 9 } };
    const script = inTurn(sse({ ...delta({ tool_calls: [call] }, 'tool_calls'), usage }));
    const { server, ask } = await setUp(CHAT, script);
    const first = await ask();
    expect(first.usage.output).toBe(11);
    await ask([user('Go.'), ...answered(first.reply)]);
    expect(server.requests[1].body.messages[2].tool_calls).toMatchObject([{ extra_content }]);
  });

  test('a key that the server repeats is left out', async () => {
    const echo = ({ headers }) => ({ status: 400, body: `Bad: ${headers.authorization}\u001b` });
    const { ask } = await setUp(CHAT, echo, { key: 'hunter2-hunter2' });
    expect((await ask()).message).toMatch(/answers 400: Bad: Bearer \[key\]\.$/);
  });

  test('a server that wants a key says how to give one', async () => {
    const { ask } = await setUp(CHAT, inTurn(), { key: 'k', table: { api_key_env: undefined } });
    expect((await ask()).reason.hint).toContain('agents config set models.m.api_key_env');
  });

  test('a web page is the wrong address', async () => {
    const model = await otherServer(200, 'text/html', '<html>');
    expect(await model.isListed(NEVER)).toBe(false);
    expect((await asker(model)()).reason.hint).toContain('at this address');
  });

  test('a listing tells a gateway with nothing behind it from a key that may not list', async () => {
    const down = await otherServer(502, 'text/plain', 'Bad Gateway');
    await expect(down.isListed(NEVER)).rejects.toMatchObject(problem('is down'));
    const scoped = await otherServer(401, 'application/json', '"Missing scopes: api.model.read"');
    expect(await scoped.isListed(NEVER)).toBe(false);
  });
});
