import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';

import { expect, onTestFinished, test, vi } from 'vitest';

import { newsOf } from '#dist/cli/remote/following.js';
import { Line } from '#dist/cli/remote/line.js';

import { Calendar } from '../support/habits.js';
import { AGENTS, EDIT, numbered, scratchFolder, until } from '../support/project.js';
import { ServedProject } from '../support/server.js';

/** Commands from a folder and a home that know nothing of the server's. */
async function remoteUser(project, ...rights) {
  const cwd = scratchFolder();
  const CLEVERAGENTS_TOKEN = await project.tokenFor('ada', ...rights);
  const remote = Object.create(project);
  remote.env = {
    ...project.env,
    CLEVERAGENTS_HOME: cwd,
    CLEVERAGENTS_SERVER: project.url,
    CLEVERAGENTS_TOKEN,
  };
  remote.root = cwd;
  return remote;
}

test('with --server, plan commands print and exit as they do at home', async () => {
  const project = await new ServedProject(numbered(2)).serve();
  const remote = await remoteUser(project, 'commands', 'paths', 'approve');
  const work = ['--files', '*.txt', '--command', EDIT, '--check', 'grep -q 0 {file}'];
  expect((await remote.json('run', 'Edit', ...work, '--dry-run')).children).toHaveLength(2);

  const id = (await remote.agents('plan', 'create', 'Edit', ...work, '--keep-going')).stdout.trim();
  await project.runtime.resources.add('own', project.root);
  await remote.agents('plan', 'link', id, '--resource', 'own');
  expect(await remote.json('plan', 'start', id)).toMatchObject({
    reason_code: 'strategy_ready',
    code: 0,
  });
  const held = await remote.json('plan', 'execute', id.slice(0, 6), '--no-apply');
  expect(held).toMatchObject({ reason_code: 'ready_to_apply', code: 3 });
  expect(held.stderr).toMatch(/^Plan \w+: Edit\n[^]*Failed: f1.txt\n/);

  const readings = [
    ...['show', 'tree', 'diff', 'decisions', 'findings'].map((name) => ['plan', name, id]),
    ['plan', 'list'],
    ['plan', 'tree', id, '--watch'],
    ['plan', 'logs', id, 'f1.txt'],
    ['plan', 'explain', id, 'f1.txt'],
    ['plan', 'correct', id, 'f0.txt', '--dry-run'],
    ['events', 'subscribe', '--plan', id, '--timeout', '0', '--type', 'SUBPLAN_FAILED'],
    ['plan', 'show', 'ffff'],
    ['plan', 'review', id],
    ['plan', 'dismiss', id, '9'],
  ];
  for (const args of readings)
    expect(await remote.agents(...args)).toEqual(await project.agents(...args));

  await remote.agents('events', 'publish', '--plan', id, '--type', 'SEEN');
  expect((await project.events(id)).at(-1).type).toBe('SEEN');
  expect((await remote.json('plan', 'apply', id, '--ready')).applied_commits).toEqual([
    project.head,
  ]);
  const { path } = await remote.json('plan', 'take', id, 'f1.txt');
  writeFileSync(`${path}/f1.txt`, '0 by hand\n');
  expect(await remote.json('plan', 'hand-back', id, 'f1.txt')).toMatchObject({
    reason_code: 'ready_to_apply',
    code: 0,
  });
  await remote.json(
    'plan',
    'correct',
    id,
    'f1.txt',
    '--mode',
    'append',
    '--command',
    'echo more >> {file}',
  );
  expect(await remote.json('plan', 'apply', id)).toMatchObject({ outcome: 'applied', code: 0 });
  expect(project.read('f1.txt')).toBe('0 by hand\nmore\n');
  expect((await remote.json('plan', 'undo', id)).undo_commit).toBe(project.head);
  expect(await remote.json('plan', 'prune')).toEqual([id]);

  const refused = await remote.json('run', 'Edit', '--action', 'edit', '--profile', 'auto');
  expect(refused).toMatchObject({ error: { code: 'forbidden' }, code: 2 });
});

test('sessions, approvals and Ctrl-C work through a server', async () => {
  const project = await new ServedProject(numbered(1)).serve();
  const remote = await remoteUser(project, 'approve');
  const session = (await remote.agents('session', 'start')).stdout.trim();
  const running = remote.start('run', 'Edit', '--action', 'gated');
  await until(() => project.ran.length === 1 && running.result.stderr.includes('Plan '));
  running.child.kill('SIGINT');
  expect((await running.done).code).toBe(130);
  const [{ id, state }] = (await remote.json('session', 'show')).plans;
  expect(state).toBe('SUSPENDED');

  expect((await remote.json('plan', 'resume', id, '--detach')).state).toBe('ACTIVE');
  expect((await remote.json('session', 'suspend')).plans).toMatchObject([
    { reason_code: 'session_suspended' },
  ]);
  project.open();
  expect((await remote.json('session', 'resume', session)).plans).toMatchObject([
    { outcome: 'applied' },
  ]);

  const asking = await remote.json('run', 'Edit', '--action', 'careful');
  expect(asking.code).toBe(4);
  await remote.agents('plan', 'approve', asking.id, '--all');
  const [{ id: approval }] = (await remote.json('plan', 'resume', asking.id)).pending_approvals;
  await remote.agents('plan', 'reject', asking.id, approval);
  expect((await remote.json('plan', 'cancel', asking.id)).outcome).toBe('cancelled');
  await remote.agents('session', 'stop');
  expect(await remote.json('session', 'list')).toEqual([]);
});

test('at a terminal it asks, and without the right to approve it leaves the plan waiting', async () => {
  const project = await new ServedProject(numbered(1)).serve();
  project.open();
  for (const [rights, prompts, code] of [
    [[], 1, 4],
    [['approve'], 2, 0],
  ]) {
    const remote = await remoteUser(project, ...rights);
    const line = '"$NODE" "$AGENTS" run Edit --action careful';
    const env = { NODE: process.execPath, AGENTS, SHELL: '/bin/sh' };
    const { child, result, done } = remote.spawn('script', ['-qec', line, '/dev/null'], { env });
    for (let shown = 1; shown <= prompts; shown++) {
      await until(() => result.stdout.split('[l] later: ').length > shown);
      child.stdin.write('y\n');
    }
    expect((await done).code, result.stdout).toBe(code);
    expect(result.stdout.includes('may not approve')).toBe(code === 4);
  }
});

test('it says what is wrong with the server, the token or the command', async () => {
  const project = await new ServedProject().serve();
  const errorOf = async (url, args, env) =>
    (await project.agents('--server', url, ...args, env ? { env } : {})).stderr;
  expect(await errorOf(project.url, ['plan', 'list'])).toBe('');
  const wrong = { CLEVERAGENTS_TOKEN: 'not-a-token-of-this-server' };
  expect(await errorOf(project.url, ['plan', 'list'], wrong)).toContain(
    'The token is not known here',
  );
  expect(await errorOf(project.url, ['config', 'show'])).toContain(
    '`agents config` does not work through a server',
  );
  const remote = await remoteUser(project);
  const here = await remote.agents('memory', 'add', 'A fact', { cwd: project.root });
  expect([here.code, here.stderr]).toEqual([
    0,
    '`agents memory` does not work through a server. It acts here, and not on CLEVERAGENTS_SERVER. Type it where the server is, with --user NAME.\n',
  ]);
  expect((await remote.agents('token', 'list')).stderr).toBe('');
  expect(await errorOf('localhost:7420', ['plan', 'list'])).toContain(
    'such as http://127.0.0.1:7420',
  );
  // It stops before it connects: the home's own token is for this machine.
  expect(await errorOf('https://example.invalid', ['plan', 'list'])).toContain(
    'There is no token for',
  );
  await project.stop();
  expect(await errorOf(project.url, ['plan', 'list'])).toMatch(/gave no answer: .*ECONNREFUSED/);
});

test('with --server, a caller sees their trust and answers their triggers', async () => {
  const project = new ServedProject(numbered(1));
  const calendar = new Calendar();
  const { plans } = project.newRuntime({ now: calendar.now });
  for (calendar.day of [0, 1, 2]) await plans.run('Edit', { action: 'edit' });
  await project.serve('--allow', 'approve');
  const remote = (...args) => project.json('--server', project.url, ...args);

  const [{ id }] = await remote('trigger', 'list');
  const trust = await remote('trust', 'show', 'file_write');
  expect(trust).toMatchObject([{ user: 'local', score: 26.5 }]);
  const plan = await remote('trigger', 'confirm', id);
  expect([plan.code, plan.outcome]).toEqual([0, 'applied']);
  expect(await remote('trigger', 'dismiss', id)).toMatchObject({
    confidence: 0.45,
    activations: 1,
  });
  for (const command of [
    ['trust', 'show'],
    ['trigger', 'list'],
  ]) {
    const { stderr } = await project.agents('--server', project.url, ...command, '--user', 'ada');
    expect(stderr).toContain('A server shows you only your own');
  }
});

test('a follower waits as long as a busy server asks, unless it is interrupted', async () => {
  const asked = [];
  const server = createServer((request, response) => {
    const supportedInterfaces = [{ url, protocolBinding: 'JSONRPC', protocolVersion: '1.0' }];
    if (request.method === 'GET') return response.end(JSON.stringify({ supportedInterfaces }));
    asked.push(performance.now());
    response.writeHead(503, { 'Retry-After': asked.length === 1 ? '1' : '3600' }).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${server.address().port}`;
  const write = vi.spyOn(process.stderr, 'write').mockReturnValue(true);
  onTestFinished(() => {
    write.mockRestore();
    server.close().closeAllConnections();
  });

  const [line, interrupt] = [new Line(new URL(url), 'token'), new AbortController()];
  const news = newsOf(line, 'ab12', 0, interrupt.signal).next();
  await until(() => line.retryAfterMs === 3600_000);
  interrupt.abort();
  await expect(news).rejects.toMatchObject({ code: 'unavailable' });
  expect(asked[1] - asked[0]).toBeGreaterThan(900);
});
