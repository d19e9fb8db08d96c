import * as fs from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';

import { expect, onTestFinished, test } from 'vitest';

import { CALLS, takes } from '#dist/domain/access/calls.js';
import { checkMayState } from '#dist/domain/access/setting-rights.js';
import { keysOf, layerOf } from '#dist/domain/settings/keys.js';
import { settingsSchema } from '#dist/domain/settings/schema.js';
import { MAX_BODY_BYTES, MAX_OPEN_REQUESTS_PER_USER } from '#dist/server/limits.js';

import { numbered, until } from '../support/project.js';
import { message, reportOf, ServedProject, stateOf } from '../support/server.js';

const LIST = { jsonrpc: '2.0', id: 1, method: 'ListTasks' };
const ROUTES = [
  ['POST', '/a2a/jsonrpc'],
  ['GET', '/a2a/rest/tasks'],
  ['POST', '/mcp'],
  ['GET', '/plans/0123/diff'],
  ['GET', '/anything'],
];
const PUBLIC = ['/health', '/.well-known/agent-card.json'].map((path) => ['GET', path]);

/** `fetch` lets nobody choose the Host, or leave a body unfinished. */
function raw(project, method, path, headers, send = (outgoing) => outgoing.end()) {
  const all = { Authorization: `Bearer ${project.token}`, 'A2A-Version': '1.0', ...headers };
  return new Promise((resolve, reject) => {
    const outgoing = request(project.url + path, { method, headers: all, agent: false }, resolve);
    onTestFinished(() => outgoing.destroy());
    send(outgoing.on('error', reject));
  });
}

const errorOf = async (project, token, data) => {
  const headers = { Authorization: `Bearer ${token}` };
  const { status, json } = await project.http('/a2a/rest/message:send', {
    body: { message: message(data) },
    headers,
  });
  return { status, ...json().error?.details[0].metadata };
};

test('only the card and the health check need no token, and no foreign page gets in', async () => {
  const project = await new ServedProject().serve();
  expect(project.url).toMatch(/^http:\/\/127\.0\.0\.1:/);
  expect(fs.statSync(join(project.home, 'token')).mode & 0o777).toBe(0o600);
  const { stdout: token } = await project.agents(
    'token',
    'create',
    'ada',
    '--allow',
    'approve, paths',
  );
  const withToken = { body: LIST, headers: { Authorization: `Bearer ${token.trim()}` } };
  expect((await project.http('/a2a/jsonrpc', withToken)).status).toBe(200);
  const [{ id }] = await project.json('token', 'list');
  expect((await project.agents('token', 'list')).stdout).toMatch(/ada +approve,paths/);
  expect(fs.readFileSync(join(project.home, 'tokens', `${id}.toml`), 'utf8')).not.toContain(
    token.trim(),
  );
  await project.agents('token', 'revoke', id.slice(0, 4));

  for (const [method, path] of ROUTES) {
    for (const Authorization of [
      null,
      'Bearer guess',
      `Basic ${project.token}`,
      `Bearer ${token.trim()}`,
    ]) {
      const { status, headers } = await project.http(path, { method, headers: { Authorization } });
      expect([path, status, headers.get('WWW-Authenticate')]).toEqual([
        path,
        401,
        'Bearer realm="agents"',
      ]);
    }
  }
  for (const [method, path] of PUBLIC)
    expect((await project.http(path, { method, headers: { Authorization: null } })).status).toBe(
      200,
    );

  const { port } = new URL(project.url);
  const foreign = [
    { Origin: 'https://example.invalid' },
    { Origin: 'null' },
    { Origin: 'http://127.0.0.1:1' },
    { Host: `rebound.invalid:${port}`, Origin: `http://rebound.invalid:${port}` },
    { Host: `rebound.invalid:${port}` },
  ];
  for (const [method, path] of [...ROUTES, ...PUBLIC])
    for (const headers of foreign)
      expect([path, headers, (await raw(project, method, path, headers)).statusCode]).toEqual([
        path,
        headers,
        403,
      ]);
  const own = { Host: `localhost:${port}`, Origin: `http://localhost:${port}` };
  expect((await raw(project, 'GET', '/a2a/rest/tasks', own)).statusCode).toBe(200);
});

test('a token from the environment reaches no command, and --url names the server', async () => {
  const leaking = {
    scope: { include: ['*.txt'] },
    sandbox: { mode: 'none' },
    workers: [{ run: 'env > {file}' }],
  };
  const project = new ServedProject(numbered(1), { leaking });
  const token = (project.env.CLEVERAGENTS_TOKEN = 'a-token-for-this-test');
  await project.serve('--url', 'https://agents.example.invalid');
  expect(project.has('../home/token')).toBe(false);
  const { supportedInterfaces } = await (
    await fetch(`${project.url}/.well-known/agent-card.json`)
  ).json();
  expect(supportedInterfaces[0].url).toBe('https://agents.example.invalid/a2a/jsonrpc');
  fs.writeFileSync(join(project.home, 'token'), token);
  const proxied = { Host: 'agents.example.invalid', Origin: 'https://agents.example.invalid' };
  expect((await raw(project, 'GET', '/a2a/rest/tasks', proxied)).statusCode).toBe(200);

  expect(
    (await project.json('--server', project.url, 'run', 'Leak', '--action', 'leaking')).outcome,
  ).toBe('applied');
  expect(project.read('f0.txt')).toContain('CLEVERAGENTS_GOAL=Leak');
  expect(project.read('f0.txt')).not.toContain(token);
});

test("another user's plans and sessions do not exist", async () => {
  const project = await new ServedProject(numbered(1)).serve();
  const [ada, bob] = [
    await project.tokenFor('ada'),
    await project.tokenFor('bob', 'approve', 'paths'),
  ];
  const local = await project.runtime.plans.create('Local', { action: 'edit' });
  const hers = await project.client({ token: ada });
  const { id: session } = await hers.send({ operation: 'session.start' });
  const { id: plan, contextId } = await hers.send(['Edit', { action: 'careful' }]);
  expect(contextId).toBe(session);

  const required = {
    goal: 'Edit',
    target: 'f0.txt',
    subplan: 'f0.txt',
    resource: 'x',
    finding: '1',
    type: 'X',
  };
  for (const operation of Object.keys(CALLS)) {
    const about = takes(operation, 'plan') ? { plan } : takes(operation, 'session') && { session };
    if (!about) continue;
    const rest = Object.entries(required).filter(
      ([key]) => CALLS[operation].input.shape[key]?.isOptional() === false,
    );
    const data = { operation, ...about, ...Object.fromEntries(rest) };
    expect([operation, await errorOf(project, bob, data)]).toMatchObject([
      operation,
      { code: 'not_found' },
    ]);
  }
  const his = await project.client({ token: bob });
  const attempts = [
    () => his.get(plan),
    () => his.cancel(plan),
    () => his.subscribe(plan).next(),
    () => his.send('approve', { taskId: plan }),
  ];
  for (const attempt of attempts)
    await expect(attempt()).rejects.toMatchObject({ name: 'TaskNotFoundError' });
  await expect(his.send('Edit', { contextId })).rejects.toThrow('no such context');
  const headers = { Authorization: `Bearer ${bob}` };
  expect((await project.http(`/plans/${plan}/diff`, { method: 'GET', headers })).status).toBe(404);
  expect((await project.rpc('ListTasks', {}, { headers })).result.totalSize).toBe(0);
  expect(await his.send({ operation: 'session.list', all: true })).toEqual([]);
  expect((await his.send({ operation: 'plan.create', goal: 'His' })).contextId).not.toBe(session);

  const idsOf = async (client) =>
    (await client.send({ operation: 'plan.list' })).map(({ id }) => id);
  expect([await idsOf(hers), await idsOf(await project.client())]).toEqual([[plan], [local.id]]);
  await hers.cancel(plan);
  expect(await his.send({ operation: 'plan.prune' })).toEqual([]);
  expect((await project.runtime.plans.create('Local')).session_id).not.toBe(session);
  const { events } = await hers.send({ operation: 'plan.events', plan });
  expect(events[0].data).toMatchObject({ goal: 'Edit', owner: 'ada' });
  expect(JSON.stringify([events, await hers.send({ operation: 'plan.logs', plan })])).not.toContain(
    '"levels"',
  );
});

test('each forbidden request is refused, until the token has the right', async () => {
  const project = await new ServedProject(numbered(1)).serve();
  project.write({
    '.cleveragents/profiles/lax.toml': '[profile.overrides]\nconfidence_threshold = 0.1\n',
  });
  const all = ['commands', 'paths', 'loosen', 'approve'];
  const needs = [
    ['commands', { settings: { workers: [{ run: 'true' }] } }],
    ['commands', { settings: { workers: [{ model: 'anthropic/any' }] } }],
    ['commands', { settings: { validations: [{ run: 'true' }] } }],
    ['commands', { settings: { invariants: [{ name: 'x', check: 'true' }] } }],
    ['commands', { settings: { steps: { before: 'true' } } }],
    ['commands', { settings: { scope: { select: 'true' } } }],
    ['commands', { settings: { workspace: { setup: 'true' } } }],
    ['paths', { settings: { scope: { include: ['**'] } } }],
    ['paths', { settings: { scope: { tasks: '/elsewhere/tasks.toml' } } }],
    ['paths', { settings: { scope: { write: ['**'] } } }],
    ['paths', { settings: { apply: { branch: 'release' } } }],
    ['loosen', { profile: 'auto' }],
    ['loosen', { profile: 'lax' }],
    ['loosen', { profile: 'supervised' }],
    ['loosen', { settings: { automation: { default_profile: 'auto' } } }],
    ['loosen', { settings: { guards: { budget: { max_file_writes: 1001 } } } }],
    ['loosen', { settings: { guards: { tool_limits: { max_tool_calls_per_plan: 10_001 } } } }],
    ['loosen', { settings: { guards: { denylist: { lift: ['sudo'] } } } }],
    ['loosen', { settings: { execution: { subplan_timeout_seconds: 601 } } }],
    ['loosen', { settings: { execution: { max_parallel_subplans: 11 } } }],
    ['loosen', { settings: { prevention: { invariants: false } } }],
    ['loosen', { settings: { validations: [{ name: 'tests', run: ':' }] } }],
    ['loosen', { settings: { invariants: [{ name: 'tidy', forbid: 'never' }] } }],
    ['loosen', { settings: { sandbox: { mode: 'none' } } }],
    ['commands', { settings: { automation: { notify: 'true' } } }],
    ['loosen', { settings: { mcp: { servers: { own: { command: ['true'] } } } } }],
  ];
  const tokens = { all: await project.tokenFor('ada', ...all) };
  for (const right of all)
    tokens[right] = await project.tokenFor('ada', ...all.filter((one) => one !== right));
  const bare = await project.client({ token: await project.tokenFor('ada') });
  const { id: plan } = await bare.send(['Edit', { action: 'checked', apply: false }]);
  const before = await project.events(plan);

  const creating = { operation: 'plan.create', goal: 'Edit', action: 'checked' };
  const ways = [
    creating,
    { ...creating, operation: 'plan.run' },
    { ...creating, operation: 'plan.preview' },
    ...['execute', 'resume', 'retry', 'apply'].map((name) => ({ operation: `plan.${name}`, plan })),
    { operation: 'plan.correct', plan, target: 'f0.txt' },
  ];
  for (const [right, wish] of needs) {
    for (const way of ways) {
      const { status, code, message } = await errorOf(project, tokens[right], { ...way, ...wish });
      // The tree of that plan is built, which is the first thing wrong with a new scope.
      if (way.plan && /^The tree of plan/.test(message)) continue;
      expect([way, wish, status, code, message]).toEqual([
        way,
        wish,
        403,
        'forbidden',
        expect.stringContaining(right),
      ]);
    }
  }
  expect(await project.runtime.plans.list()).toHaveLength(1);
  expect(await project.events(plan)).toEqual(before);
  for (const [, wish] of needs)
    expect([wish, await errorOf(project, tokens.all, { ...creating, ...wish })]).toEqual([
      wish,
      { status: 200 },
    ]);

  for (const [right, data] of [
    ['loosen', { operation: 'session.start', profile: 'auto' }],
    ['paths', { operation: 'plan.take', plan, subplan: 'f0.txt' }],
    ['paths', { operation: 'plan.hand_back', plan, subplan: 'f0.txt' }],
    ['approve', { operation: 'plan.dismiss', plan, finding: '1' }],
  ])
    expect(await errorOf(project, tokens[right], data)).toMatchObject({ status: 403 });
  for (const resource of [project.root, '../home/config'])
    expect(await errorOf(project, tokens.all, { ...creating, resource })).toMatchObject({
      code: 'not_found',
    });

  const stricter = { guards: { budget: { max_file_writes: 5 }, denylist: { commands: ['sudo'] } } };
  const asking = await bare.send([
    'Edit',
    { action: 'edit', profile: 'manual', settings: stricter },
  ]);
  await expect(bare.send('approve', { taskId: asking.id })).rejects.toThrow(
    'may not approve your own plan',
  );
  expect(reportOf(await bare.get(asking.id)).pending_approvals).toHaveLength(1);

  const trusted = await project.client({ token: tokens.all });
  for (let asked = 0; asked < 3; asked++) await trusted.send('yes', { taskId: asking.id });
  const undoing = { operation: 'plan.undo', plan: asking.id };
  await expect(bare.send(undoing)).rejects.toThrow('may not undo');
  expect(reportOf(await trusted.send(undoing)).undo_commit).toBe(project.head);
});

test('a plan is no way around the rules of another repository', async () => {
  const project = await new ServedProject(numbered(1)).serve();
  const strict = new ServedProject({
    ...numbered(1),
    '.cleveragents/config.toml':
      '[automation]\ndefault_profile = "manual"\n[guards.budget]\nmax_file_writes = 5\n',
  });
  await project.runtime.resources.add('strict', strict.root);
  const client = await project.client();
  expect((await client.sdk.getAgentCard()).skills.map(({ id }) => id)).toContain('strict/edit');
  const creating = { operation: 'plan.create', goal: 'Edit', action: 'edit' };

  const { id: plan } = await client.send({
    ...creating,
    settings: { guards: { budget: { max_file_writes: 9 } } },
  });
  await expect(client.send({ operation: 'plan.link', plan, resource: 'strict' })).rejects.toThrow(
    'above 5',
  );
  const lax = new ServedProject(numbered(1), { unasked: { action: { profile: 'auto' } } });
  await project.runtime.resources.add('lax', lax.root);
  const { id: foreign } = await client.send({ ...creating, action: 'unasked', resource: 'lax' });
  await expect(
    client.send({ operation: 'plan.link', plan: foreign, resource: 'strict' }),
  ).rejects.toThrow('bring the action unasked');
  const { id: plain } = await client.send(creating);
  expect(
    reportOf(await client.send({ operation: 'plan.link', plan: plain, resource: 'strict' }))
      .repository,
  ).toBe(strict.root);

  const { id: session } = await client.send({ operation: 'session.start', profile: 'semi-auto' });
  await expect(client.send({ ...creating, resource: 'strict', session })).rejects.toThrow(
    'from manual to semi-auto',
  );
  const there = await client.send({ ...creating, resource: 'strict' });
  await expect(client.send({ operation: 'plan.execute', plan: there.id, session })).rejects.toThrow(
    'from manual',
  );
  expect(stateOf(await client.send('execute', { taskId: there.id }))).toBe('INPUT_REQUIRED');
});

test('the settings that need no right are these, and no later one joins them unseen', () => {
  const isFree = ({ key }) => {
    try {
      checkMayState({ user: 'ada', rights: [] }, layerOf(key, 1));
      return true;
    } catch {
      return false;
    }
  };
  const keys = keysOf(settingsSchema).filter(({ schema }) => !schema.properties);
  expect(keys.filter(isFree).map(({ key }) => key.replace(/^guards\./, ''))).toEqual([
    ...[
      'execution.max_parallel_subplans',
      'execution.fail_fast',
      'execution.subplan_timeout_seconds',
    ],
    ...['execution.max_children', 'scope.exclude', 'scope.protect', 'scope.order'],
    ...['scope.files_per_leaf', 'scope.max_cycle_files', 'vm.use', 'apply.commits'],
    ...['denylist.tools', 'denylist.commands', 'denylist.file_patterns'],
    ...[
      'budget.max_llm_tokens',
      'budget.max_llm_cost_usd',
      'budget.max_wall_time_seconds',
      'budget.max_file_writes',
    ],
    ...['tool_limits.max_tool_calls_per_subplan', 'tool_limits.max_tool_calls_per_plan'],
    'tool_limits.max_consecutive_failures',
  ]);
});

test('bodies, nesting and open streams are refused past their limits', async () => {
  const project = await new ServedProject(numbered(1)).serve();
  const nested = (levels) => `${'['.repeat(levels)}${']'.repeat(levels)}`;
  for (const path of ['/a2a/jsonrpc', '/a2a/rest/message:send', '/mcp']) {
    // Neither body ever ends.
    const announced = await raw(project, 'POST', path, { 'Content-Length': 2 ** 40 }, (out) =>
      out.flushHeaders(),
    );
    const chunked = await raw(project, 'POST', path, {}, (out) =>
      out.write(' '.repeat(MAX_BODY_BYTES + 1)),
    );
    const deep = await project.http(path, { body: nested(400_000) });
    expect([announced.statusCode, chunked.statusCode, deep.status]).toEqual([413, 413, 413]);
    expect(deep.text).toContain('limit of 32 levels');
  }
  expect((await project.http('/mcp', { body: '{' })).status).toBe(400);

  const client = await project.client();
  const { id } = await client.send({ operation: 'plan.create', goal: 'Edit', action: 'edit' });
  const subscribe = () => raw(project, 'GET', `/a2a/rest/tasks/${id}:subscribe`);
  const streams = [];
  while (streams.length < MAX_OPEN_REQUESTS_PER_USER) streams.push(await subscribe());
  expect(new Set(streams.map(({ statusCode }) => statusCode))).toEqual(new Set([200]));
  expect(await subscribe()).toMatchObject({ statusCode: 429, headers: { 'retry-after': '5' } });
  const other = { headers: { Authorization: `Bearer ${await project.tokenFor('ada')}` } };
  expect(await project.rpc('ListTasks', {}, other)).toHaveProperty('result');
  streams[0].destroy();
  await until(async () => (await subscribe()).statusCode === 200);
});
