import * as fs from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';

import { describe, expect, test } from 'vitest';

import { ClusterProject, hasNats, HERE } from '../support/cluster.js';
import { EDIT, GATE, NOTE, numbered, Project, until } from '../support/project.js';
import { factsOf } from '../support/scripted.js';

describe.runIf(hasNats)('on a cluster', () => {
  test('nodes run every command, and a plain client follows the plan', async () => {
    const files = { ...numbered(2, 'a/'), ...numbered(2, 'b/') };
    const project = await ClusterProject.open(files, { nodes: 2 });
    const [client, heard] = [await project.client(), []];
    for (const family of ['events', 'lifecycle', 'jobs'])
      client.subscribe(`agents.${family}.>`, { callback: (_, message) => heard.push(message) });
    await client.flush();
    const where = 'echo - "$PWD" >> "$SCRATCH/places"';
    const plan = await project.run(
      `${HERE}; ${EDIT}`,
      ...['--validate', where, '--set', `steps.fixup=${where}; touch fixed`],
    );
    expect([plan.outcome, project.changed()]).toEqual([
      'applied',
      [...Object.keys(files), 'fixed'],
    ]);
    for (const line of project.notes('places')) expect(line).toContain(`${project.scratch}/node-`);
    await client.flush();

    const under = (family) =>
      heard.filter(({ subject }) =>
        subject.startsWith(`agents.${family}.${plan.session_id}.${plan.id}.`),
      );
    const events = await project.events(plan.id);
    expect(under('events').map((message) => message.json())).toEqual(events);
    for (const message of heard)
      expect(message.subject.split('.').at(-1)).toBe(message.json().type);

    const leaf = (await project.leaves(plan.id))['a/f0.txt'].id;
    const group = (await project.runtime.plans.tree(plan.id)).children[0].id;
    const lifecycle = under('lifecycle').map((message) => message.json());
    expect(lifecycle[0]).toEqual({ type: 'RUN', from: plan.session_id, to: plan.id, leaves: [] });
    expect(
      lifecycle.flatMap(({ type, from, to, leaves }) =>
        leaves.filter(({ id }) => id === leaf).map(({ status }) => [type, from, to, status]),
      ),
    ).toEqual([
      ['ADMIT', plan.id, group, undefined],
      ['ADMIT', group, leaf, undefined],
      ['SUBMITTED', leaf, group, undefined],
      ['SUBMITTED', group, plan.id, undefined],
      ['VERDICT', plan.id, group, 'merged'],
      ['VERDICT', group, leaf, 'merged'],
      ['RESTED', leaf, group, 'changed'],
      ['RESTED', group, plan.id, 'changed'],
    ]);
    const ends = under('jobs').filter(({ subject }) => subject.endsWith('.END'));
    expect(ends.filter((end) => end.json().outcome.output.result?.kind === 'changed')).toHaveLength(
      4,
    );
    const { stdout } = await project.agents('plan', 'logs', plan.id, 'a/f0.txt');
    expect(stdout).toContain(` ms, on ${project.nodeAt('a/f0.txt').name})`);
  });

  test('another machine shows, approves, corrects and takes over a leaf', async () => {
    const project = await ClusterProject.open(numbered(3));
    const [bare, clone] = [project.elsewhere({ clone: false }), project.elsewhere()];
    const work = `${NOTE}; case {file} in f0.txt) rm {file};; f1.txt) ${EDIT};; *) ${GATE}; ${EDIT};; esac`;
    const host = await project.running(3, work);
    const show = () => bare.json('plan', 'show', host.id.slice(0, 4));
    await until(async () => (await show()).pending_approvals.length === 1);
    expect(await show()).toMatchObject({ state: 'ACTIVE', host_pid: host.child.pid });
    expect((await bare.json('plan', 'tree', host.id)).children).toHaveLength(3);
    expect((await bare.json('plan', 'approve', host.id)).pending_approvals).toEqual([]);
    expect((await clone.agents('plan', 'diff', host.id, 'f0.txt')).stdout).toContain(
      'deleted file',
    );

    const typo = await bare.agents('plan', 'correct', host.id, 'f1.txt', '--model', 'absent');
    expect([typo.code, (await show()).corrections]).toEqual([2, []]);
    const correct = ['plan', 'correct', host.id, 'f1.txt', '--command', 'echo better >> {file}'];
    expect((await bare.agents(...correct, '--detach')).code).toBe(0);
    project.open();
    expect((await host.done).code).toBe(0);
    expect([project.has('f0.txt'), project.read('f1.txt')]).toEqual([false, '1\nbetter\n']);

    const refused = await bare.agents('plan', 'diff', host.id);
    expect([refused.code, refused.stderr]).toEqual([2, expect.stringContaining('Go to a clone')]);
  });

  test('a change that a person makes on another machine reaches the running host', async () => {
    const project = await ClusterProject.open(numbered(2));
    const clone = project.elsewhere();
    const host = await project.running(2, `${NOTE}; ${GATE}; ${EDIT}`);
    const taking = clone.runtime.plans.take(host.id, 'f0.txt');
    await until(async () => (await factsOf(project, host.id, 'CORRECTION_REQUESTED')).length > 0);
    project.open();
    fs.writeFileSync(join((await taking).path, 'f0.txt'), 'by hand\n');
    expect((await host.done).reason_code).toBe('taken_over');
    expect((await clone.runtime.plans.handBack(host.id, 'f0.txt')).outcome).toBe('applied');
    expect([clone.read('f0.txt'), clone.read('f1.txt')]).toEqual(['by hand\n', '1\nedited\n']);
  });

  test('a machine keeps to its own repository, sessions and plans', async () => {
    const project = await ClusterProject.open(numbered(1));
    const other = project.elsewhere();
    const session = await project.runtime.sessions.start();
    const samePath = other.newRuntime({ cwd: project.root });
    expect((await samePath.plans.create('Goal')).session_id).not.toBe(session.id);

    await project.runtime.resources.add('sibling', other.root);
    const { id } = await project.run(EDIT, '--resource', 'sibling', '--no-apply');
    expect((await project.runtime.plans.apply(id)).outcome).toBe('applied');
    expect([project.changed(), other.changed()]).toEqual([[], ['f0.txt']]);
    expect(project.git('for-each-ref', 'refs/cleveragents')).toBe('');

    const third = project.elsewhere();
    expect((await third.runtime.plans.diff(id)).toString()).toContain('+edited');
    expect(await third.runtime.plans.prune()).toEqual([]);
    expect(third.git('for-each-ref', 'refs/cleveragents')).toBe('');
    expect((await third.agents('plan', 'prune', '--all')).stdout).toBe('Pruned 1 plan.\n');
  });

  test('a clone that lacks what the plan builds on is refused until it has that', async () => {
    const project = await ClusterProject.open(numbered(4));
    const other = project.elsewhere();
    project.commit({ unpushed: '' });
    const { id } = await project.run(EDIT, '--pilot', '1');
    const mergeAsTold = async (what, ...args) => {
      const { code, stderr } = await other.agents('plan', ...args, id);
      expect([code, stderr]).toEqual([2, expect.stringContaining(what)]);
      other.git('merge', '--quiet', /git merge (\w+)/.exec(stderr)[1]);
    };
    await mergeAsTold('started from', 'resume');
    await project.runtime.plans.apply(id, { ready: true });
    await mergeAsTold('has applied', 'resume');
    const { stdout } = await other.agents('plan', 'resume', id);
    expect(stdout).toContain(`Repository: ${other.root}, on ${hostname()}.`);
    expect(other.changed()).toEqual([...Object.keys(numbered(4)), 'unpushed']);
    expect((await project.agents('plan', 'undo', id)).stderr).toContain('Pull it first');
  });

  test('with no node the plan says so, waits, and can be suspended', async () => {
    const project = await ClusterProject.open(numbered(2), { nodes: 0 });
    const env = { CLEVERAGENTS_HOME: join(project.scratch, 'new-home') };
    const doctor = await project.json('doctor', { env });
    expect(JSON.stringify(doctor)).not.toContain('ENOENT');
    expect(doctor).toContainEqual(expect.objectContaining({ name: 'nodes', status: 'warning' }));
    const host = project.start('run', 'Goal', '--command', EDIT, '--files', '*.txt');
    await until(() => /No node is listening at nats:.* agents node/.test(host.result.stderr));
    const [{ id }] = await project.runtime.plans.list();
    expect((await project.runtime.plans.suspend(id)).state).toBe('SUSPENDED');
    await host.done;
    const node = await project.addNode();
    expect((await project.runtime.plans.resume(id)).outcome).toBe('applied');
    expect(await project.runtime.doctor()).toContainEqual(
      expect.objectContaining({ detail: `${node.name}, with 0 of 2 slots in use` }),
    );
  });

  test('a node drains on SIGTERM, hands its jobs back on a second, and leaves nothing', async () => {
    const project = await ClusterProject.open(numbered(4), { nodes: 2, slots: 1 });
    const host = await project.running(2, `${HERE}; ${NOTE}; ${GATE}; ${EDIT}`);
    const [first, second] = project.ran;
    const [patient, hasty] = [project.nodeAt(first), project.nodeAt(second)];
    for (const { child } of [patient, hasty]) child.kill('SIGTERM');
    await until(() => [patient, hasty].every(({ result }) => result.stderr.includes('Draining')));
    hasty.child.kill('SIGTERM');
    expect((await hasty.done).code).toBe(0);
    project.open();
    expect(await patient.done).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('has left'),
    });
    expect(project.ran).toEqual([first, second]);
    for (const { folder } of [patient, hasty])
      expect(fs.readdirSync(join(folder, 'home/nodes'))).toEqual([]);

    await project.addNode();
    expect((await host.done).code).toBe(0);
    expect(project.ran).toEqual([...Object.keys(numbered(4)), second].sort());
  });

  test('a node that is told twice leaves though the server is away', async () => {
    const project = await ClusterProject.open(numbered(1));
    await project.running(1, `${NOTE}; ${GATE}`);
    const [{ child, result, done }] = project.nodes;
    await project.servers[0].stop();
    child.kill('SIGTERM');
    await until(() => result.stderr.includes('Draining'));
    child.kill('SIGTERM');
    expect((await done).code).toBe(0);
  });

  test('a cancel ends the processes on the nodes', async () => {
    const project = await ClusterProject.open(numbered(3));
    const host = await project.running(2, `echo $$ >> "$SCRATCH/pids"; ${NOTE}; sleep 600`);
    expect(project.survivors).not.toEqual([]);
    expect((await project.runtime.plans.cancel(host.id)).outcome).toBe('cancelled');
    expect([project.survivors, project.ran.length]).toEqual([[], 2]);
  });

  test('messages that cannot be read are set aside and reported, and block nothing', async () => {
    const project = await ClusterProject.open(numbered(3), { slots: 1 });
    const host = await project.running(1, `${NOTE}; ${GATE}; ${EDIT}`);
    const { id, session_id: session } = await project.runtime.plans.show(host.id);
    const client = await project.client();
    const approval = { approvals: [], approved: true, reason: null, alike: true };
    const forged = {
      type: 'REPORT',
      fence: 1,
      job: 1,
      claim: 'a',
      turn: 1,
      bodies: [],
      shipment: null,
    };
    const junk = {
      [`agents.work.attempt.${session}.${id}`]: '{"plan": 7}',
      [`agents.commands.${id}`]: '\u001b[2J{',
      [`agents.journal.plan.${id}`]: 'null',
      [`agents.commits.${id}.ground`]: '{}',
      [`agents.jobs.${session}.${id}.END`]: '{"overflow": {"objects": ["gone"]}}',
      [`agents.jobs.${session}.${id}.REPORT`]: JSON.stringify({
        ...forged,
        facts: [{ type: 'APPROVAL_ANSWERED', data: approval }],
      }),
    };
    for (const [subject, text] of Object.entries(junk)) client.publish(subject, text);
    for (const type of ['build done', 'PLAN_TERMINATED'])
      client.publish(
        `agents.commands.${id}`,
        JSON.stringify({ type: 'PUBLISH', event: { id: type, type, data: {} } }),
      );
    await client.flush();
    expect((await project.runtime.plans.show(id)).state).toBe('ACTIVE');
    project.open();
    expect([(await host.done).code, project.changed().length]).toEqual([0, 3]);
    await until(() =>
      /on agents.work\S+ cannot be read, and is set aside/.test(project.nodes[0].result.stderr),
    );
    expect(JSON.stringify(await factsOf(project, id, 'NOTICE'))).toContain(
      'a node may not write this fact',
    );
    await project.agents('plan', 'diff', id);
    const { detail } = (await project.runtime.doctor()).find(({ name }) => name === 'messages');
    expect(detail).toMatch(/^8 unreadable ones set aside, the last on agents\./);
  });

  test('a leaf that takes three nodes with it fails', async () => {
    const project = await ClusterProject.open(numbered(1), { nodes: 3, nats: 'lease_seconds = 2' });
    const host = await project.running(1, `${HERE}; ${NOTE}; sleep 600`);
    for (const runs of [1, 2, 3]) {
      await until(() => project.ran.length === runs);
      project.nodeAt('f0.txt').child.kill('SIGKILL');
    }
    expect((await host.done).failures).toMatchObject([
      { error: '3 nodes fell silent while they ran it' },
    ]);
    // A new node clears away what a dead one has left in its home.
    const home = join(project.nodes[0].folder, 'home');
    const { name } = await project.addNode({ env: { CLEVERAGENTS_HOME: home } });
    expect(fs.readdirSync(join(home, 'nodes'))).toEqual([expect.stringContaining(name)]);
  });
});

test('a node needs a cluster, and a number of slots', async () => {
  const project = new Project();
  expect(await project.agents('node')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('Set NATS_URL'),
  });
  await expect(project.runtime.nodes.run({ slots: 1001 })).rejects.toThrow(
    'cannot have 1001 slots',
  );
});
