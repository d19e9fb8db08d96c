import * as fs from 'node:fs';
import { join } from 'node:path';

import { expect, onTestFinished, test, vi } from 'vitest';

import { suggest } from '#dist/operations/triggers/triggers.js';
import { createGateway } from '#dist/runtime.js';
import { SqliteRegisters } from '#dist/services/registers/sqlite-registers.js';

import { Calendar, DAY, editing, preferLevel, trustOf, vouchFor } from '../support/habits.js';
import { AGENTS, Project, until } from '../support/project.js';

test('commits to its paths make a trigger due, it is suggested once, and its own commits do not count', async () => {
  const project = new Project({ 'schema/index': '', README: '' });
  // It comes to stand at yesterday, since the commands in this test go by the real clock.
  const calendar = new Calendar(Date.now() - 6 * DAY);
  project.ownRuntime = project.newRuntime({ now: calendar.now });
  const { plans, triggers } = project.runtime;
  for (const [name, day] of Object.entries({ a: 0, b: 1, c: 5 })) {
    calendar.day = day;
    expect(await triggers.list()).toEqual([]);
    project.commit({ [`schema/${name}`]: '' });
    const { id } = await plans.run(`Index ${name}`, {
      ...editing('schema/index'),
      apply: name === 'c',
    });
    await plans.apply(id);
  }
  const [{ id, pattern }] = await triggers.list();
  expect(pattern).toEqual({ kind: 'commits', paths: ['schema/'] });
  const isDue = async () => (await triggers.list())[0].is_due;
  project.commit({ README: 'more' });
  expect(await isDue()).toBe(false);

  project.commit({ 'schema/d': '' });
  await expect(triggers.suggest({ signal: AbortSignal.abort() })).rejects.toThrow(/aborted/);
  const outside = project.newRuntime({ cwd: project.scratch, now: calendar.now });
  expect(await outside.triggers.suggest()).toBeNull();
  expect(await triggers.suggest({ clusterWaitMs: 0 })).toMatchObject({ id });
  expect(await triggers.suggest()).toBeNull();

  // For the commands, that was another day.
  expect((await project.agents('plan', 'list')).stderr).toBe('');
  const unheard = ['-c', '"$@" 2>/dev/null', 'sh', process.execPath, AGENTS, 'profile', 'list'];
  expect((await project.spawn('sh', unheard).done).code).toBe(0);
  const next = await project.json('profile', 'list');
  expect([next.length, next.stderr]).toEqual([
    5,
    `Due in ${project.root}: "Index c", which you ask for after commits to schema/. Run it: agents trigger confirm ${id}. Or: agents trigger dismiss ${id}\n`,
  ]);
  expect((await project.agents('trigger', 'list')).stdout).toMatch(
    /Index c +after commits to schema\/ +now +0\.50/,
  );

  const plan = await project.json('trigger', 'confirm', id.slice(0, 3));
  expect([plan.code, plan.outcome, plan.branch]).toEqual([0, 'applied', 'main']);
  expect(plan.stderr).toContain('confidence 0.6. To run unasked, it lacks a confidence above 0.8,');
  expect(await isDue()).toBe(false);

  preferLevel(project, 'AUTONOMOUS');
  await vouchFor(triggers, id);
  const [head, scores] = [project.commit({ 'schema/e': '' }), await trustOf(project.runtime)];
  project.git('switch', '--quiet', '--create', 'other');
  expect(await triggers.poll()).toEqual([]);
  project.git('switch', '--quiet', 'main');
  const [{ plan: unasked }] = await triggers.poll();
  expect([unasked.outcome, project.head]).toEqual(['applied', head]);
  project.git('merge', '--quiet', '--squash', unasked.branch);
  project.commit();
  expect(await triggers.poll()).toEqual([]);
  expect(await trustOf(project.runtime)).toEqual(scores);

  calendar.day = 7;
  await plans.undo(unasked.id);
  expect((await project.agents('trigger', 'dismiss', id)).stdout).toContain('confidence 0.7.');
  expect((await project.agents('trust', 'show', 'file_write')).stdout).toMatch(
    RegExp(`^file_write: AUTONOMOUS, 0 of 100, falling\n.*${unasked.id} +-30 `, 's'),
  );
});

test('of two servers one runs a user’s trigger, within their rights, and no other user sees it', async () => {
  const action = '[scope]\ninclude = ["a"]\n[[workers]]\nrun = "echo edited >> {file}"\n';
  const project = new Project({ a: '', '.cleveragents/actions/edit.toml': action });
  const [calendar, said] = [new Calendar(), []];
  const place = {
    cwd: project.root,
    env: project.env,
    now: calendar.now,
    onNotice: (line) => said.push(line),
  };
  /** Each takes its first round at once, and lets the plans that it has started end. */
  async function serve(amount, work = (gateway) => gateway.takeUp()) {
    const gateways = await Promise.all(
      Array.from({ length: amount }, () => createGateway(place, 2)),
    );
    try {
      await Promise.all(gateways.map(work));
      await ended();
    } finally {
      for (const gateway of gateways)
        await gateway.drain({ seconds: 0 }).then(() => gateway.close());
    }
    return said.splice(0);
  }
  const { plans, tokens } = project.runtime;
  async function ended() {
    await until(async () => (await plans.list()).every(({ outcome }) => outcome));
    // This waits for the lease, which its host keeps until it has learnt from the plan.
    await plans.resume((await plans.list())[0].id);
  }
  const as = (gateway, user, ...rights) =>
    gateway.counterFor({ user, rights }, new AbortController().signal);

  await serve(1, async (gateway) => {
    const [ada, bob] = [as(gateway, 'ada'), as(gateway, 'bob', 'approve')];
    for (calendar.day of [0, 1, 2])
      await ada.call('plan.run', { goal: 'Edit', action: 'edit' }).then(ended);
    const [{ id: trigger, user }] = await ada.call('trigger.list', {});
    expect([
      user,
      await bob.call('trigger.list', {}),
      await project.runtime.triggers.list(),
    ]).toEqual(['ada', [], []]);
    await expect(bob.call('trigger.dismiss', { trigger })).rejects.toMatchObject({
      code: 'not_found',
    });
    await expect(ada.call('trigger.confirm', { trigger })).rejects.toMatchObject({
      code: 'forbidden',
    });
    for (let n = 0; n < 4; n++)
      await as(gateway, 'ada', 'approve').call('trigger.confirm', { trigger, run: false });
    const scores = [ada, bob].map(async (one) => (await one.call('trust.show', {}))[0].score);
    expect(await Promise.all(scores)).toEqual([28, 25]);
  });

  calendar.day = 3;
  expect(await serve(2)).toEqual([
    expect.stringMatching(/^For ada, in .* Due: "Edit", .* every day.* dismiss \w+ --user ada$/),
  ]);
  preferLevel(project, 'AUTONOMOUS');
  expect(await serve(2)).toEqual([expect.stringContaining('is not run: ada has no token here')]);

  calendar.day = 4;
  await tokens.create('ada', { rights: [] });
  expect(await serve(2)).toEqual([expect.stringContaining('on a branch of its own')]);
  expect(await plans.list()).toMatchObject([
    { owner: 'ada', outcome: 'applied', branch: expect.stringMatching(/^agents-trigger\/\w+-1$/) },
    ...Array(3).fill({ branch: 'main' }),
  ]);
  const [{ id }] = await project.runtime.triggers.list({ user: 'ada' });
  expect(await project.json('trigger', 'dismiss', id, '--user', 'ada')).toMatchObject({
    user: 'ada',
    confidence: 0.75,
  });
});

test('a trigger runs unasked only in its own project, on its own branch, and by no lesser caller’s word', async () => {
  const [project, calendar] = [new Project({ a: '' }), new Calendar()];
  project.env.DEPLOY_TOKEN = 'plum-4711-quince';
  const runtimeIn = (cwd) => project.newRuntime({ cwd, now: calendar.now });
  const { plans, triggers } = runtimeIn(project.root);
  // Neither a config that cannot be written nor a book that cannot be read stops anything.
  project.write({ '.git/config.lock': '' });
  const registers = new SqliteRegisters(join(project.home, 'habits.db'));
  onTestFinished(() => registers.close());
  await registers.swap('triggers', '0-0', { version: 99 }, 0);
  for (calendar.day of [0, 1, 2]) await plans.run('Check', editing('a', 'true'));
  const [{ id }] = await triggers.list();
  expect(project.read('.git/config')).not.toContain('cleveragents');
  fs.rmSync(project.path('.git/config.lock'));
  await plans.run('Check with plum-4711-quince', editing('a', 'true'));
  await plans.run('Check', editing('a', `true ghp_${'a1'.repeat(18)}`));
  await plans.run('Other', editing('a', ':'));
  const [, key] = (await registers.keys('triggers', '')).sort();
  expect(JSON.stringify(await registers.read('triggers', key))).not.toMatch(/plum|ghp_/);

  const gateway = await createGateway({ cwd: project.root, env: project.env }, 1);
  onTestFinished(() => gateway.close());
  const lesser = gateway.counterFor(
    { user: 'local', rights: ['approve'] },
    new AbortController().signal,
  );
  await expect(lesser.call('trigger.confirm', { trigger: id, run: false })).rejects.toMatchObject({
    code: 'forbidden',
  });

  preferLevel(project, 'AUTONOMOUS');
  await vouchFor(triggers, id);
  calendar.day = 3.5;
  project.git('switch', '--quiet', '--create', 'strangers');
  expect(await triggers.poll()).toMatchObject([
    { kind: 'suggested', trigger: { lacks: ['a checkout of main'] } },
  ]);
  project.git('switch', '--quiet', 'main');

  const moved = join(project.scratch, 'moved');
  fs.renameSync(project.root, moved);
  const other = new Project({ a: 'another project' });
  await expect(runtimeIn(other.root).triggers.confirm(id)).rejects.toThrow('is no longer in');
  fs.renameSync(other.root, project.root);
  expect([await triggers.list(), await triggers.poll()]).toEqual([[], []]);
  expect(await triggers.list({ all: true })).toMatchObject([
    { is_due: false, lacks: ['its repository'] },
  ]);
  expect(await runtimeIn(moved).triggers.list()).toMatchObject([{ id, is_due: true }]);
  expect(await triggers.poll()).toMatchObject([{ kind: 'fired', plan: { repository: moved } }]);

  project.git('-C', moved, 'config', 'cleveragents.project', 'another');
  expect(await runtimeIn(moved).triggers.list()).toEqual([]);
});

test('a suggestion starts no git with no trigger stored, and gives up on a cluster that is away', async () => {
  const [keys, openRepository] = [vi.fn().mockResolvedValue([]), vi.fn()];
  const context = { services: { registers: { keys }, openRepository, cluster: async () => ({}) } };
  expect(await suggest(context)).toBeNull();

  keys.mockReturnValue(new Promise(() => {}));
  expect(await suggest(context, { clusterWaitMs: 0 })).toBeNull();
  expect(openRepository).not.toHaveBeenCalled();
});
