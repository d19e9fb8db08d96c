import { fork, spawn } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { buffer, json } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';

import { createMcpHandler } from '@modelcontextprotocol/server';
import { describe, expect, onTestFinished, test } from 'vitest';

import { mcpSchema } from '#dist/domain/settings/mcp.js';
import { isRunning } from '#dist/services/machine/processes.js';
import { mcpConnector } from '#dist/services/mcp/connector.js';
import { acceptableSchema } from '#dist/services/mcp/input-schema.js';
import { intentOf } from '#dist/services/mcp/intent.js';
import { resultOf } from '#dist/services/mcp/results.js';
import { listedSchema, toolsOf } from '#dist/services/mcp/server-tool.js';

import { smallServer } from '../support/mcp-server.js';
import { scratchFolder, until } from '../support/project.js';

const { signal } = new AbortController();
const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const real = (name) =>
  here(`../../node_modules/@modelcontextprotocol/server-${name}/dist/index.js`);
const small = (options = {}) => [
  process.execPath,
  here('../support/mcp-server.js'),
  JSON.stringify(options),
];
const failure = (text) => ({ failed: true, output: expect.stringContaining(text) });
const ENV = { PATH: process.env.PATH, ANTHROPIC_API_KEY: 'model-key', TOKEN: 'sesame' };

async function connect(servers, options) {
  const notices = [];
  const connected = await mcpConnector(ENV)(mcpSchema.parse({ servers }), {
    cwd: scratchFolder(),
    signal,
    onNotice: (notice) => notices.push(notice),
    ...options,
  });
  onTestFinished(() => connected.close());
  const find = (name) => connected.tools().find((tool) => tool.name === `mcp__${name}`);
  const call = async (name, input = {}, stop = signal) =>
    (await find(name).prepare(input)).run(stop);
  const names = () => connected.tools().map(({ name }) => name);
  return { ...connected, notices, find, call, names };
}

/** The small server on HTTP, in the revision of 2026 alone. It wants the token. */
async function serveHttp(options) {
  const handler = createMcpHandler(() => smallServer(options), { legacy: 'reject' });
  const server = createServer(async (request, response) => {
    const { url, method, headers } = request;
    if (url === '/silent') return;
    if (url === '/locked' || headers.authorization !== 'Bearer sesame')
      return response.writeHead(403).end(`${headers.authorization} is not enough`);
    const body = method === 'POST' ? await buffer(request) : undefined;
    const answer = await handler.fetch(
      new Request(`http://127.0.0.1${url}`, { method, headers, body }),
    );
    response.writeHead(answer.status, Object.fromEntries(answer.headers));
    for await (const chunk of answer.body ?? []) response.write(chunk);
    response.end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const stop = () => new Promise((resolve) => server.close(resolve).closeAllConnections());
  onTestFinished(() => handler.close().then(stop));
  return { url: `http://127.0.0.1:${server.address().port}`, stop };
}

/** A server of 2025 with sessions, which `forget` ends. Its one tool says how often it has run. */
async function serveSessions() {
  const state = { sessions: 0, runs: 0, isDown: false };
  let [current, refusal] = [];
  const server = createServer(async (request, response) => {
    if (request.method !== 'POST') return response.writeHead(405).end();
    const { id, method, params } = await json(request);
    const answer = (result) =>
      response
        .writeHead(200, { 'content-type': 'application/json', 'mcp-session-id': current })
        .end(JSON.stringify({ jsonrpc: '2.0', id, result }));
    if (method === 'initialize') {
      if (state.isDown) return response.writeHead(503).end('Not yet');
      current = `session-${++state.sessions}`;
      const serverInfo = { name: 'sessions', version: '1' };
      return answer({ protocolVersion: '2025-11-25', capabilities: { tools: {} }, serverInfo });
    }
    const given = request.headers['mcp-session-id'];
    if (!given) return response.writeHead(400).end();
    if (given !== current) return response.writeHead(refusal).end('No valid session ID provided');
    if (id === undefined) return response.writeHead(202).end();
    const names = ['count', current];
    if (method === 'tools/list') return answer({ tools: names.map((name) => ({ name })) });
    state.runs += 1;
    if (!params.arguments.breakOff)
      return answer({ content: [{ type: 'text', text: String(state.runs) }] });
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    response.write(': working\n\n', () => response.destroy());
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const forget = (status) => ([current, refusal] = [undefined, status]);
  return { url: `http://127.0.0.1:${server.address().port}`, state, forget };
}

describe('the real', () => {
  test('server-filesystem reads and writes, and its annotations can be trusted', async () => {
    const cwd = scratchFolder();
    const command = [process.execPath, real('filesystem'), '.'];
    const { call, find, notices } = await connect(
      { fs: { command, trust_annotations: true } },
      { cwd },
    );
    const path = join(cwd, 'a.png');
    expect(await find('fs__write_file').prepare({ path })).toMatchObject({
      paths: [path],
      writes: [],
    });
    await call('fs__write_file', { path, content: 'hello' });
    expect(fs.readFileSync(path, 'utf8')).toBe('hello');
    expect(await call('fs__read_text_file', { path })).toEqual({ output: 'hello', failed: false });
    expect((await call('fs__read_media_file', { path })).output).toBe(
      '[image/png: 5 bytes, not shown.]',
    );
    expect(await call('fs__read_text_file', { path: `${path}x` })).toEqual(failure('ENOENT'));
    expect(
      ['read_text_file', 'create_directory', 'write_file'].map(
        (name) => find(`fs__${name}`).traits,
      ),
    ).toMatchObject([
      { read_only: true, destructive: false, write_scope: 'none', tier: 'server' },
      { read_only: false, destructive: false, write_scope: 'outside' },
      { read_only: false, destructive: true, write_scope: 'outside' },
    ]);
    expect(notices).toEqual([]);
  });

  test('server-everything works on stdio, where it gets no key, and on HTTP', async () => {
    const execArgv = ['--import', here('../support/mcp-loopback.js')];
    const child = fork(real('everything'), ['streamableHttp'], {
      execArgv,
      env: {},
      stdio: 'ignore',
    });
    onTestFinished(() => child.kill('SIGKILL'));
    const [port] = await once(child, 'message');
    const { call, find, notices } = await connect({
      local: { command: [process.execPath, real('everything')], env: ['TOKEN'] },
      web: { url: `http://127.0.0.1:${port}/mcp` },
    });
    for (const server of ['local', 'web']) {
      const ask = async (name, input) => (await call(`${server}__${name}`, input)).output;
      expect(await ask('echo', { message: 'hi' })).toBe('Echo: hi');
      expect(await ask('get-tiny-image')).toMatch(/\[image\/png: \d+ bytes, not shown.\]/);
      expect(
        JSON.parse(await ask('get-structured-content', { location: 'Chicago' })),
      ).toHaveProperty('humidity');
      expect(await ask('get-resource-links', { count: 1 })).toMatch(/\[Resource .*: demo:/);
      expect(await ask('get-resource-reference')).toMatch(/\[Resource demo:.*\]\nResource 1/);
      expect(await ask('get-resource-reference', { resourceType: 'Blob' })).toContain('not shown');
      expect(await call(`${server}__get-sum`, { a: 'one' })).toMatchObject({ failed: true });
      expect(find(`${server}__echo`).traits.destructive).toBe(true);
    }
    const env = JSON.parse((await call('local__get-env')).output);
    expect(env).toMatchObject({ TOKEN: 'sesame', PATH: ENV.PATH });
    expect(env).not.toHaveProperty('ANTHROPIC_API_KEY');
    expect(notices).toEqual([]);
  });
});

describe('a server', () => {
  test.each([
    [{ a: {} }, 'has neither command nor url'],
    [{ a: { command: ['true'], url: 'http://127.0.0.1' } }, 'has both command and url'],
    [
      { a: { url: 'http://127.0.0.1', token_env: 'UNSET' } },
      'UNSET, the token_env of [mcp.servers.a], is not set',
    ],
    [{ a__b: { command: ['true'] } }, "cannot be part of a tool's name"],
  ])('is refused with the settings %j', async (servers, message) => {
    await expect(connect(servers)).rejects.toMatchObject({
      code: 'bad_input',
      message: expect.stringContaining(message),
    });
  });

  test('is not needed', async () => expect((await connect({})).names()).toEqual([]));

  test('that fails or hangs at its start is left out by name, and the rest go on', async () => {
    const { url } = await serveHttp();
    const { notices, names } = await connect({
      broken: { command: ['sh', '-c', 'echo no database >&2; exit 7'] },
      endless: { command: small({ paging: 'endless' }) },
      locked: { url: `${url}/locked`, token_env: 'TOKEN' },
      looping: { command: small({ paging: 'loop' }) },
      missing: { command: ['no-such-program'] },
      silent: { command: ['sleep', '60'], start_timeout_seconds: 0.2 },
      'silent-web': { url: `${url}/silent`, start_timeout_seconds: 0.2 },
    });
    expect(notices.sort()).toEqual([
      'The MCP server broken is left out: it ended with exit code 7\nno database',
      'The MCP server endless is left out: its list of tools has over 200 pages',
      expect.stringMatching(/^The MCP server locked is left out: .*Bearer \[token\] is not enough/),
      expect.stringMatching(/^The MCP server missing is left out: .*127\n.*no-such-program/),
      'The MCP server silent is left out: it timed out after 0.2 s (start_timeout_seconds)',
      'The MCP server silent-web is left out: it timed out after 0.2 s (start_timeout_seconds)',
    ]);
    expect(names()).toEqual(
      ['answer', 'die', 'flood', 'fork', 'grow', 'hang'].map((name) => `mcp__looping__${name}`),
    );
  });

  test('is ended if the start is called off', async () => {
    const [cwd, controller] = [scratchFolder(), new AbortController()];
    const command = ['sh', '-c', 'echo $$ > new; mv new pid; exec sleep 60'];
    const connecting = connect({ a: { command } }, { cwd, signal: controller.signal });
    await until(() => fs.existsSync(join(cwd, 'pid')));
    controller.abort();
    await expect(connecting).rejects.toThrow('aborted');
    expect(isRunning(Number(fs.readFileSync(join(cwd, 'pid'), 'utf8')))).toBe(false);
  });

  test.each(['serve', 'reject'])(
    'can add a tool, and die (the handshake of 2025: %s)',
    async (legacy) => {
      const { call, find, notices } = await connect({ a: { command: small({ legacy }) } });
      expect(find('a__grown')).toBeUndefined();
      await call('a__grow');
      expect((await call('a__grown')).output).toBe('grown');
      for (const name of ['die', 'grow']) {
        const output = `${name} of the MCP server a failed: it ended with exit code 3`;
        expect(await call(`a__${name}`)).toEqual({ output, failed: true });
      }
      expect(notices).toEqual(['The MCP server a is lost: it ended with exit code 3\nout of luck']);
    },
  );

  test('on HTTP gets its token, may hang in a call, and may go away', async () => {
    const { url, stop } = await serveHttp();
    const { call, notices } = await connect({
      a: { url, token_env: 'TOKEN' },
      hasty: { url, token_env: 'TOKEN', call_timeout_seconds: 0.1 },
    });
    expect(await call('hasty__hang')).toEqual(
      failure('hang of the MCP server hasty failed: it timed out after 0.1 s'),
    );
    expect(await call('a__hang', {}, AbortSignal.timeout(20))).toMatchObject({ failed: true });
    expect(await call('a__answer', { content: [] })).toEqual({
      output: '[No output.]',
      failed: false,
    });
    await stop();
    for (const name of ['answer', 'hang'])
      expect(await call(`a__${name}`)).toEqual(failure('fetch failed'));
    expect(notices).toEqual([expect.stringContaining('The MCP server a is lost: fetch failed')]);
  });

  test.each(['blankFirst', 'blankLast'])('lists all with an empty cursor: %s', async (paging) => {
    const { url } = await serveHttp({ paging });
    const { names, notices } = await connect({ a: { url, token_env: 'TOKEN' } });
    expect([names().length, notices]).toEqual([6, []]);
  });

  test.each([404, 400])(
    'that ends its session with %i gets one new one, and each call once',
    async (status) => {
      const { url, state, forget } = await serveSessions();
      const { call, names, notices } = await connect({ a: { url } });
      forget(status);
      state.isDown = true;
      expect(await call('a__count')).toEqual(failure('Not yet'));
      state.isDown = false;
      const results = await Promise.all([1, 2, 3].map(() => call('a__count')));
      expect(results.map(({ output }) => output).sort()).toEqual(['1', '2', '3']);
      expect([state.sessions, names().at(-1), notices]).toEqual([2, 'mcp__a__session-2', []]);
    },
  );

  test('whose answer breaks off fails that call at once, and is not asked again', async () => {
    const { url } = await serveSessions();
    const { call } = await connect({ a: { url, call_timeout_seconds: 3600 } });
    expect(await call('a__count', { breakOff: true })).toEqual(
      failure('may or may not have taken'),
    );
    expect((await call('a__count')).output).toBe('2');
  });

  test('on stdio that hangs in a call times out by name, and takes the next', async () => {
    const { call } = await connect({ a: { command: small(), call_timeout_seconds: 0.1 } });
    expect(await call('a__hang')).toEqual({
      output: 'hang of the MCP server a failed: it timed out after 0.1 s (call_timeout_seconds)',
      failed: true,
    });
    await until(async () => !(await call('a__answer', { content: [] })).failed);
  });

  test('that floods is ended, and leaves no process', async () => {
    const { call } = await connect({ a: { command: small() } });
    const pids = (await call('a__fork')).output.split(' ').map(Number);
    expect(await call('a__flood')).toEqual(failure('over 32 MiB'));
    await until(() => !pids.some(isRunning));
  });

  test('leaves no process when its host is killed', async () => {
    const settings = mcpSchema.parse({ servers: { a: { command: small() } } });
    const script = `import { mcpConnector } from '#dist/services/mcp/connector.js';
      const { signal } = new AbortController();
      const servers = await mcpConnector(process.env)(${JSON.stringify(settings)}, { cwd: '.', signal });
      const call = await servers.tools().find(({ name }) => name === 'mcp__a__fork').prepare({});
      console.log((await call.run(signal)).output);`;
    const host = spawn(process.execPath, ['--input-type=module', '-e', script], { cwd: here('.') });
    const pids = String(await once(host.stdout, 'data'))
      .split(' ')
      .map(Number);
    expect(pids.map(isRunning)).toEqual([true, true]);
    host.kill('SIGKILL');
    await until(() => !pids.some(isRunning));
  });
});

describe('a tool', () => {
  test('has a legal name of its own, and the traits that the config gives it', async () => {
    const long = 'x'.repeat(70);
    const own = ['a.b', 'a_b', 'add', 'fork', 'get.it', `${long}1`, `${long}2`];
    const listed = own.map((name) => ({ name, annotations: { readOnlyHint: true } }));
    const { tools, call, close, notices } = await connect({
      s: {
        command: small({
          listed: [...listed, {}, { name: 'task', execution: { taskSupport: 'required' } }],
        }),
        read_only: ['get.*'],
        non_destructive: ['add'],
        human_approval_required: ['a.b'],
      },
    });
    const flags = ({ traits }) => Object.keys(traits).filter((key) => traits[key] === true);
    expect(
      tools().map((tool) => `${tool.name.replace(/_[\da-f]{8}$/, '_HASH')} ${flags(tool)}`),
    ).toEqual([
      'mcp__s__a_b destructive',
      'mcp__s__a_b_HASH destructive,human_approval_required',
      'mcp__s__add ',
      'mcp__s__fork destructive',
      'mcp__s__get_it_HASH read_only',
      ...Array(2).fill(`mcp__s__${'x'.repeat(47)}_HASH destructive`),
    ]);
    expect((await call('s__a_b_2e7336dc')).output).toBe('a.b');
    const pids = (await call('s__fork')).output.split(' ').map(Number);
    await close();
    await until(() => !pids.some(isRunning));
    expect([await call('s__add'), notices]).toEqual([
      failure('add of the MCP server s failed'),
      [],
    ]);
  });

  test('has a schema that providers take', () => {
    expect(acceptableSchema({}).schema).toEqual({ type: 'object', properties: {}, required: [] });
    const $defs = { base: { properties: { id: { type: 'string' } }, required: ['id', 'ghost'] } };
    const list = { anyOf: [{ type: ['array', 'null'] }], default: { type: 'array' } };
    const oneOf = [{ properties: { list }, required: ['list'] }, { properties: { items: true } }];
    expect(
      acceptableSchema({ $schema: 'draft', $ref: '#/$defs/base', $defs, oneOf }).schema,
    ).toEqual({
      type: 'object',
      $defs,
      properties: {
        id: { type: 'string' },
        items: {},
        list: { ...list, anyOf: [{ type: ['array', 'null'], items: {} }] },
      },
      required: ['id'],
    });
  });

  test('has arguments whose names providers take, and its server gets its own', async () => {
    const own = ['$top', 'filter[id]', 'filter_id_', 'a.b', 'x'.repeat(65), ''];
    const properties = Object.fromEntries(own.map((name) => [name, { type: 'string' }]));
    const inputSchema = { type: 'object', properties, required: ['$top'] };
    const sent = [];
    const settings = mcpSchema.parse({ servers: { a: {} } }).servers.a;
    const listed = [listedSchema.parse({ name: 'find', inputSchema })];
    const [tool] = toolsOf('a', settings, listed, (_, input) => sent.push(input));
    const keys = Object.keys(tool.inputSchema.properties);
    expect(keys).toEqual(own.map(() => expect.stringMatching(/^[\w.-]{1,64}$/)));
    expect([keys.slice(2, 4), tool.inputSchema.required]).toEqual([own.slice(2, 4), [keys[0]]]);
    await (await tool.prepare(Object.fromEntries(keys.map((key, at) => [key, own[at]])))).run();
    expect(sent).toEqual([Object.fromEntries(own.map((name) => [name, name]))]);
  });

  test('tells the gate of the paths and the command that it is given', () => {
    const paths = { paths: ['a', 1, 'b'], outputFile: 'c', destination: 'd', uri: 'file:///e%20f' };
    expect(
      intentOf({ ...paths, profile: 'no', content: 'no', command: 'rm -r', args: ['a b'] }),
    ).toEqual({
      command: "rm -r 'a b'",
      paths: ['a', 'b', 'c', 'd', '/e f'],
      writes: [],
    });
    expect(intentOf({ command: ['git', 'push'] }).command).toBe('git push');
  });

  test('has its result bounded, with what only the structured part says', () => {
    const content = [{ type: 'text', text: 'Found one.' }];
    expect(resultOf({ content, structuredContent: { id: 7, ok: true }, isError: true })).toEqual({
      output: 'Found one.\n{"id":7,"ok":true}',
      failed: true,
    });
    const { output } = resultOf({ content: [{ type: 'text', text: 'x'.repeat(30_000) }] });
    expect(output).toMatch(/^x{12000}\n\[6000 characters left out.*\]\nx{12000}$/);
  });
});
