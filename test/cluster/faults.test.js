import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import { describe, expect, test } from 'vitest';

import { ClusterProject, hasNats, HERE } from '../support/cluster.js';
import { EDIT, GATE, NOTE, numbered, until } from '../support/project.js';
import { addModel, calls, factsOf, inTurn, leafOf, shell } from '../support/scripted.js';

const FILES = 8;
const LEASE = 'lease_seconds = 4';
/** The cap leaves no room for one write that is counted twice. */
const RULES = ['--validate', 'true', '--set', `guards.budget.max_file_writes=${FILES}`];
/** The first two leaves pass at once, and the others wait for the test. */
const WORK = `${HERE}; ${NOTE}; case {file} in f[01].txt) ;; *) ${GATE};; esac; ${EDIT}`;

const open = (options) =>
  ClusterProject.open(numbered(FILES), { nodes: 2, nats: LEASE, ...options });

/** Resolves once two leaves are done and every slot is at work. A subscriber follows from then on. */
async function underWay(project) {
  const host = await project.running(2 + 2 * project.nodes.length, WORK, ...RULES);
  const submitted = async () => (await factsOf(project, host.id, 'CHANGE_SUBMITTED')).length;
  await until(async () => (await submitted()) === 2);
  const subscriber = project.start('events', 'subscribe', '--plan', host.id);
  await until(() => subscriber.result.stdout !== '');
  return { ...host, subscriber };
}

/** The right tree, no change merged twice, no cap passed and no event lost. */
async function expectWhole(project, { id, subscriber, writes = FILES }, applied = project) {
  const plan = await project.runtime.plans.show(id);
  expect([plan.outcome, plan.guard_violations]).toEqual(['applied', []]);
  expect(plan.execution_metrics.file_writes).toBe(writes);
  for (const [path, text] of Object.entries(numbered(FILES)))
    expect(applied.read(path)).toBe(`${text}edited\n`);
  expect(applied.git('status', '--porcelain')).toBe('');
  applied.git('fsck', '--strict', '--no-dangling');

  const events = await project.events(id);
  const merged = events.flatMap(({ type, data }) => (type === 'CHANGES_MERGED' ? data.leaves : []));
  expect([merged.length, new Set(merged).size]).toEqual([FILES, FILES]);
  expect(events.map(({ seq }) => seq)).toEqual(events.map((_, at) => at + 1));
  expect(await project.publishedEvents(id)).toEqual(events);
  if (!subscriber) return;
  const lines = (await subscriber.done).stdout.trimEnd().split('\n');
  expect(lines.map((line) => JSON.parse(line))).toEqual(events);
}

const notices = async (project, id) =>
  (await factsOf(project, id, 'NOTICE')).map(({ message }) => message).join('\n');

const runsOf = (project, file) => project.ran.filter((ran) => ran === file).length;

describe.runIf(hasNats)('a plan on a cluster ends whole after', () => {
  test('a node is killed', async () => {
    const project = await open();
    const host = await underWay(project);
    const victim = project.nodeAt('f2.txt');
    victim.child.kill('SIGKILL');
    await victim.done;
    project.open();
    expect((await host.done).code).toBe(0);
    await expectWhole(project, host);
    expect([runsOf(project, 'f0.txt'), runsOf(project, 'f2.txt')]).toEqual([1, 2]);
    expect(await notices(project, host.id)).toContain(
      `Node ${victim.name} has been silent for 4 s, so f2.txt goes to another.`,
    );
  });

  test('a node is frozen past its lease, and wakes with a result', async () => {
    const project = await open();
    // The last leaf keeps the plan running until the sleeper has had its say.
    const work = `${WORK}; [ {file} != f7.txt ] || until [ -e "$SCRATCH/last" ]; do sleep 0.05; done`;
    const host = await project.running(6, work, ...RULES);
    const sleeper = project.nodeAt('f2.txt');
    await until(async () => (await factsOf(project, host.id, 'CHANGE_SUBMITTED')).length === 2);
    sleeper.child.kill('SIGSTOP');
    project.open();
    await until(async () => (await factsOf(project, host.id, 'CHANGE_SUBMITTED')).length === 7);
    sleeper.child.kill('SIGCONT');
    await until(() => /f2.txt {2}dropped: its host no longer wants it/.test(sleeper.result.stderr));
    project.open('last');
    expect((await host.done).code).toBe(0);
    await expectWhole(project, host);
    expect(runsOf(project, 'f2.txt')).toBe(2);
  });

  test('the host is killed, and a fresh clone elsewhere takes over', async () => {
    const project = await open();
    const other = project.elsewhere();
    const host = await underWay(project);
    host.child.kill('SIGKILL');
    await host.done;
    project.open();
    const resumed = await other.json('plan', 'resume', host.id);
    expect([resumed.code, resumed.repository]).toEqual([0, other.root]);
    expect(resumed.stderr).toContain(`The plan goes on in ${other.root}`);
    await expectWhole(project, host, other);
    expect([runsOf(project, 'f0.txt'), runsOf(project, 'f1.txt')]).toEqual([1, 1]);
    expect(project.head).toBe(project.base);
  });

  test('the host is frozen past its lease, is replaced, and wakes', async () => {
    const project = await open();
    const other = project.elsewhere();
    const host = await underWay(project);
    host.child.kill('SIGSTOP');
    project.open();
    const resumed = await other.json('plan', 'resume', host.id);
    expect(resumed.stderr).toMatch(/holds plan \w+ and is silent. Waiting \d s/);
    host.child.kill('SIGCONT');
    expect((await host.done).code).toBe(1);
    await expectWhole(project, host, other);
    expect(project.head).toBe(project.base);
  });

  test('the host sleeps past a lease, wakes, and blames no node', async () => {
    const project = await open({ nats: 'lease_seconds = 2' });
    const host = await underWay(project);
    host.child.kill('SIGSTOP');
    const dropped = ({ result }) => result.stderr.split('its host has fallen silent').length === 3;
    await until(() => project.nodes.every(dropped));
    host.child.kill('SIGCONT');
    project.open();
    expect((await host.done).code).toBe(0);
    await expectWhole(project, host);
    expect(await notices(project, host.id)).not.toContain('silent');
  });

  test('the server loses its tickets', async () => {
    const project = await open({ nats: 'lease_seconds = 2' });
    const host = await underWay(project);
    const { streams } = await (await project.client()).jetstreamManager();
    expect((await streams.purge('AGENTS_WORK')).purged).toBe(2);
    project.open();
    expect((await host.done).code).toBe(0);
    await expectWhole(project, host);
  });

  test('the server is away for longer than a lease, and comes back', async () => {
    const project = await open({ nats: 'lease_seconds = 3' });
    const host = await underWay(project);
    const [server] = project.servers;
    await server.stop();
    const downMs = Date.now();
    project.open();
    await until(() => Date.now() - downMs > 4000);
    await server.start();
    expect((await host.done).code).toBe(0);
    await expectWhole(project, host);
    // The work only waited.
    expect(project.ran).toEqual(Object.keys(numbered(FILES)));
    expect(host.subscriber.result.stderr).toMatch(/is away. The work waits for it.\n.* is back/);
  });

  test('the leader of three servers with three replicas is killed', async () => {
    const project = await open({ servers: { size: 3 }, nats: '' });
    const host = await underWay(project);
    const manager = await (await project.client()).jetstreamManager();
    const { cluster, config } = await manager.streams.info('AGENTS_JOURNAL');
    expect(config.num_replicas).toBe(3);
    project.open();
    await project.servers.find(({ name }) => name === cluster.leader).stop();
    expect((await host.done).code).toBe(0);
    await expectWhole(project, host);
  });

  test('every ticket, call, command and journal write is delivered twice', async () => {
    const project = await open({ nodes: 0 });
    const server = await addModel(
      project,
      inTurn((request) => calls(shell(`${GATE}; ${EDIT}`.replace('{file}', leafOf(request))))),
    );
    await Promise.all([project.addNode(), project.addNode()]);
    const [echo, doubled] = [await project.client({ noEcho: true }), new Set()];
    for (const family of ['work', 'jobs', 'commands', 'journal', 'commits']) {
      echo.subscribe(`agents.${family}.>`, {
        callback(_, { subject, data, headers }) {
          doubled.add(family === 'jobs' ? subject.split('.').at(-1) : family);
          // Without its id, the server cannot tell that it has seen it.
          headers?.delete('Nats-Msg-Id');
          echo.publish(subject, data, { headers });
        },
      });
    }
    await echo.flush();
    const caps = ['--set', `guards.tool_limits.max_tool_calls_per_plan=${FILES}`];
    const model = ['--files', '*.txt', '--model', 'local', '--set', 'reflection.rounds=0'];
    const run = project.json('run', 'The goal', ...model, ...RULES, ...caps);
    await until(() => server.requests.length > 0);
    const [{ id }] = await project.runtime.plans.list();
    await project.runtime.events.publish(id, 'ONCE');
    project.open();
    const plan = await run;
    await expectWhole(project, plan);
    expect([...doubled].sort()).toEqual(
      expect.arrayContaining(['CLAIM', 'END', 'RESERVE', 'SETTLE', 'commands', 'journal', 'work']),
    );
    expect([server.requests.length, plan.execution_metrics.tool_calls]).toEqual([2 * FILES, FILES]);
    expect(await factsOf(project, id, 'BUDGET_SETTLED')).toHaveLength(3 * FILES);
    expect(await factsOf(project, id, 'ONCE')).toHaveLength(1);
  });

  test('a change of 20 MB', async () => {
    const project = await open();
    const other = project.elsewhere();
    const grow = `[ {file} != f0.txt ] || { head -c 20000000 /dev/urandom | tee "$SCRATCH/large" > large.bin; }`;
    const plan = await project.run(
      `${grow}; ${EDIT}`,
      ...['--set', 'scope.write=large.bin', '--no-apply'],
      ...['--validate', '[ ! -e large.bin ] || cmp large.bin "$SCRATCH/large"'],
      ...['--set', `guards.budget.max_file_writes=${FILES + 1}`],
    );
    expect((await other.json('plan', 'apply', plan.id)).outcome).toBe('applied');
    const hashOf = (path) => createHash('sha256').update(readFileSync(path)).digest('hex');
    expect(hashOf(other.path('large.bin'))).toBe(hashOf(join(project.scratch, 'large')));
    await expectWhole(project, { ...plan, writes: FILES + 1 }, other);
  });
});
