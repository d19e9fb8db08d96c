import { once } from 'node:events';
import { mkdirSync } from 'node:fs';
import { createServer } from 'node:net';

import { expect, onTestFinished, test } from 'vitest';

import { underLoad } from '../../bench/support/load.js';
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

  mkdirSync(project.path('../pass'));
  expect(await outcomeOf(project, small.id)).toBe('applied');
  expect(project.notes('ran').slice(0, 4)).toEqual(['large', 'large', 'small', 'small']);
  project.open();
  expect(await outcomeOf(project, large.id)).toBe('applied');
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
  const load = await underLoad({ url, token, action: 'edit', plans: 6, stallBytes: 8 * 2 ** 20 });
  expect(load).toMatchObject({ applied: 6, subscribers: 12, lost: 0, lostByStalled: 0 });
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
