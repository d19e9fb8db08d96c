import { once } from 'node:events';
import { mkdirSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

import { expect, onTestFinished, test } from 'vitest';

import { MAX_HOSTED_PLANS, Residence } from '#dist/actors/residence.js';
import { FairShare } from '#dist/domain/scheduling/fair-share.js';
import { Database } from '#dist/services/sqlite/database.js';

import { underLoad } from '../../bench/support/load.js';
import { ClusterProject, hasNats } from '../support/cluster.js';
import { collect, EDIT, GATE, NOTE, numbered, until } from '../support/project.js';
import { reportOf, ServedProject, stateOf } from '../support/server.js';

const outcomeOf = (project, id) =>
  until(async () => (await project.runtime.plans.show(id)).outcome);

test('a large plan that came first does not keep a small one waiting', async () => {
  const noting = (name, files, wait) => ({
    scope: { include: [files] },
    workers: [{ run: `echo ${name} >> "$SCRATCH/ran"; ${wait}; ${EDIT}` }],
    apply: { branch: name },
  });
  const oneByOne =
    'until rmdir "$SCRATCH/pass" 2>/dev/null || [ -e "$SCRATCH/gate" ]; do sleep 0.05; done';
  const actions = {
    large: noting('large', 'f*.txt', oneByOne),
    small: noting('small', 'f[01].txt', ':'),
  };
  const project = await new ServedProject(numbered(8), actions).serve('--slots', '2');
  const client = await project.client();
  const large = await client.begin(['Edit', { action: 'large' }]);
  await until(() => project.ran.length === 2);
  const small = await client.begin(['Edit', { action: 'small' }]);
  await until(async () =>
    (await project.events(small.id)).some(({ type }) => type === 'BASELINE_PASSED'),
  );
  expect(reportOf(await client.get(large.id)).leaves.running).toBe(2);
  expect(reportOf(await client.get(small.id)).leaves.running).toBe(0);

  // One leaf of the large plan ends at a time. In the order of arrival, all eight would come first.
  while (!project.ran.includes('small')) {
    const before = project.ran.length;
    mkdirSync(project.path('../pass'));
    await until(() => project.ran.length > before);
  }
  expect(await outcomeOf(project, small.id)).toBe('applied');
  expect(project.notes('ran').lastIndexOf('small')).toBeLessThan(7);
  project.open();
  expect(await outcomeOf(project, large.id)).toBe('applied');
});

test('a leaf that waits for a slot holds no budget that the one in its place waits for', async () => {
  const twice = {
    scope: { include: ['*.txt'] },
    workers: [{ run: 'false' }, { run: EDIT }],
    guards: { budget: { max_file_writes: 1 } },
  };
  const project = await new ServedProject(numbered(2), { twice }).serve('--slots', '1');
  const task = await (await project.client()).send(['Edit', { action: 'twice' }]);
  expect(reportOf(task).reason_code).toBe('guard_tripped');
});

test('after a restart a plan does no more than it was asked, and none that was suspended', async () => {
  const selecting = {
    scope: { select: `echo >> "$SCRATCH/ran"; ${GATE}; echo f0.txt` },
    workers: [{ run: EDIT }],
  };
  const project = await new ServedProject(numbered(1), { selecting }).serve('--drain-seconds', '0');
  const client = await project.client();
  const { id: started } = await client.send({
    operation: 'plan.create',
    goal: 'Look',
    action: 'selecting',
  });
  await client.begin({ operation: 'plan.start', plan: started });
  const { id: suspended } = await client.begin(['Edit', { action: 'gated' }]);
  await until(() => project.ran.length === 2);
  await project.stop();
  expect((await project.runtime.plans.suspend(suspended)).reason_code).toBe('suspended');

  const program = `
    import { createRuntime } from ${JSON.stringify(new URL('../../dist/index.js', import.meta.url))};
    const observer = (_, { phase }) => phase === 'execute' && process.exit();
    await createRuntime({ tools: {} }).plans.run('Own', { action: 'edit', observer });`;
  await project.spawn(process.execPath, ['--input-type=module', '--eval', program]).done;

  project.open();
  await project.serve();
  await until(() => project.server.result.stderr.includes('Resumed 1 unfinished plan'));
  await until(
    async () => (await project.runtime.plans.show(started)).reason_code === 'strategy_ready',
  );
  const reasons = (await project.runtime.plans.list()).map(({ reason }) => reason);
  expect(reasons).toEqual([
    expect.stringContaining("program's own services"),
    'Suspended on request.',
    'The tree is built.',
  ]);
  expect(project.head).toBe(project.base);
});

test('an answer stands in a suspended session, and a plan that cannot go on says so', async () => {
  const project = await new ServedProject(numbered(1)).serve(
    '--allow',
    'approve',
    '--drain-seconds',
    '0',
  );
  const client = await project.client();
  const { id: taskId, contextId } = await client.send(['Edit', { action: 'careful' }]);
  await client.send({ operation: 'session.suspend' }, { contextId });
  expect(reportOf(await client.begin('yes', { taskId })).next_step).toContain('session resume');

  const { id } = await client.begin(['Edit', { action: 'gated' }]);
  await until(() => project.ran.length === 1);
  await project.stop();
  project.write({ '.cleveragents/config.toml': 'broken' });
  await project.serve();
  const task = await client.send({ operation: 'plan.show', plan: id });
  expect([stateOf(task), reportOf(task).reason]).toEqual([
    'INPUT_REQUIRED',
    expect.stringContaining('Bad TOML'),
  ]);
});

test('a running plan whose report an earlier release has cached can be followed', async () => {
  const project = new ServedProject(numbered(1));
  const { id, done } = await project.running(1, `${NOTE}; ${GATE}; ${EDIT}`);
  const database = new Database(join(project.home, 'journal.db'));
  const sql =
    "UPDATE streams SET summary = json_remove(summary, '$.seq', '$.owner', '$.state_changed_at')";
  await database.write((query) => query(sql)).finally(() => database.close());
  const client = await (await project.serve()).client();
  const following = client.stream({ operation: 'plan.show', plan: id });
  await following.next();
  const waiting = client.send({ operation: 'plan.show', plan: id });
  expect((await client.get(id)).status.timestamp).toMatch(/^20/);
  project.open();
  expect(stateOf(await waiting)).toBe('COMPLETED');
  expect(JSON.stringify(await collect(following))).not.toContain('STRATEGIZE_STARTED');
  await done;
});

test('past its limit a server takes answers and no more plans, also of a burst', async () => {
  const residence = new Residence(new FairShare(1), {});
  const arrive = (needsRoom) =>
    residence.admit(() => sleep(10, 'in'), needsRoom).catch(({ code }) => code);
  const burst = Array.from({ length: MAX_HOSTED_PLANS + 1 }, () => arrive(true));
  expect((await Promise.all([...burst, arrive(false)])).slice(-3)).toEqual([
    'in',
    'unavailable',
    'in',
  ]);
  expect(await arrive(true)).toBe('in');
});

test.runIf(hasNats)('on a cluster, nodes run its leaves, and a drain waits for them', async () => {
  const cluster = await ClusterProject.open(numbered(1));
  const project = Object.setPrototypeOf(cluster, ServedProject.prototype);
  await project.serve('--allow', 'commands,paths', '--drain-seconds', '100');
  const settings = {
    scope: { include: ['*.txt'] },
    workers: [{ run: `${NOTE}; ${GATE}; ${EDIT}` }],
  };
  const client = await project.client();
  const send = () => client.begin({ goal: 'Edit', settings }, { messageId: 'once' });
  const { id } = await send();
  await until(() => project.ran.length === 1);
  const stopped = project.stop();
  await until(async () => (await fetch(`${project.url}/health`)).status === 503);
  project.open();
  await stopped;
  await project.serve('--allow', 'commands,paths');
  expect((await send()).id).toBe(id);
  expect([await outcomeOf(project, id), project.ran]).toEqual(['applied', ['f0.txt']]);
});

test('on SIGTERM the running leaves finish and no others start, and the next server goes on', async () => {
  const project = await new ServedProject(numbered(5)).serve(
    '--slots',
    '2',
    '--drain-seconds',
    '100',
  );
  const client = await project.client();
  const waiting = client.send(['Edit', { action: 'gated' }]).catch((error) => error);
  await until(() => project.ran.length === 2);
  const [{ id }] = await project.runtime.plans.list();
  const following = collect(client.subscribe(id));
  const watching = project.start('--server', project.url, 'events', 'subscribe', '--plan', id);
  await until(() => watching.result.stdout.includes('SUBPLAN_STARTED'));

  const stopped = project.stop();
  await until(async () => (await fetch(`${project.url}/health`)).status === 503);
  await expect(client.begin(['More', { action: 'edit' }])).rejects.toThrow(
    'The server is stopping',
  );
  project.open();
  expect(await stopped).toMatchObject({ code: 0 });
  expect((await waiting).message).toContain(`Task ${id} goes on when it is back`);
  expect(stateOf((await following).at(-1).statusUpdate)).toBe('WORKING');
  expect(await project.runtime.plans.list()).toMatchObject([{ reason_code: 'drained' }]);
  expect(project.ran).toHaveLength(2);

  await project.serve();
  expect(await outcomeOf(project, id)).toBe('applied');
  expect(project.ran).toEqual(Object.keys(numbered(5)));
  const lines = (await watching.done).stdout.trimEnd().split('\n');
  expect(lines.map((line) => JSON.parse(line).seq)).toEqual(
    (await project.events(id)).map(({ seq }) => seq),
  );
});

test('a server takes up what was cut short or answered, and leaves what a person has stopped', async () => {
  const project = new ServedProject(numbered(1));
  const slow = `${NOTE}; ${GATE}; ${EDIT}`;
  const killed = await project.running(1, slow, '--branch', 'killed');
  killed.child.kill('SIGKILL');
  const interrupted = await project.running(2, slow, '--branch', 'interrupted');
  interrupted.child.kill('SIGINT');
  await Promise.all([killed.done, interrupted.done]);
  project.open();

  await project.serve();
  expect(await outcomeOf(project, killed.id)).toBe('applied');
  expect((await project.runtime.plans.show(interrupted.id)).reason_code).toBe('interrupted');

  // The token may not approve, so the keeper does: once while the server is away, and once while it runs.
  const { id } = await (await project.client()).send(['Edit', { action: 'careful' }]);
  await project.stop();
  await project.runtime.plans.approve(id);
  await project.serve();
  await until(async () => {
    const { state, pending_approvals } = await project.runtime.plans.show(id);
    return state === 'SUSPENDED' && pending_approvals[0]?.kind === 'apply';
  });
  await project.runtime.plans.approve(id);
  expect(await outcomeOf(project, id)).toBe('applied');
});

test('many plans lose no event to any subscriber, while one subscriber reads nothing', async () => {
  const project = await new ServedProject(numbered(2)).serve('--allow', 'paths', '--slots', '4');
  const { url, token } = project;
  const load = await underLoad({
    url,
    token,
    action: 'edit',
    plans: 6,
    fillerBytes: 8 * 2 ** 20,
    stalls: true,
  });
  expect(load).toMatchObject({ applied: 6, subscribers: 12, lost: 0, lostByThird: 0 });
  expect(load.updates).toBeGreaterThan(12 * 8);
});

test('it says why it cannot start', async () => {
  const project = new ServedProject();
  const taken = createServer().listen(0, '127.0.0.1');
  onTestFinished(() => taken.close());
  await once(taken, 'listening');
  for (const [args, cause] of [
    [['--port', String(taken.address().port)], 'EADDRINUSE'],
    [['--port', '65536'], 'up to 65535'],
    [['--host', ''], 'an address or a name'],
    [['--url', 'https://example.invalid/agents'], 'no path'],
    [['--allow', 'everything'], '"everything" is no right'],
    [['--action', 'missing'], 'no action "missing"'],
  ]) {
    const { code, stderr } = await project.agents('serve', ...args);
    expect([code, stderr]).toEqual([2, expect.stringContaining(cause)]);
  }
  const short = await project.agents('serve', '--port', '0', {
    env: { CLEVERAGENTS_TOKEN: 'short' },
  });
  expect(short.stderr).toContain('CLEVERAGENTS_TOKEN is not a token');
});
