import { join } from 'node:path';

import { expect, test } from 'vitest';

import { Database } from '#dist/services/sqlite/database.js';

import { Calendar, editing, preferLevel, trustOf } from '../support/habits.js';
import { GATE, NOTE, numbered, Project, until } from '../support/project.js';
import {
  addModel,
  call,
  calls,
  DONE,
  factsOf,
  runModel,
  turnOf,
  write,
} from '../support/scripted.js';

const START = { code_execution: 25, file_write: 25, search_docs: 25, send_message: 25 };

test('a failure, its retry and its undo are one outcome, in their own domains', async () => {
  const project = new Project(numbered(1));
  const runtime = project.newRuntime({ now: new Calendar().now });
  const { plans, trust } = runtime;
  const { id } = await plans.run('Edit', editing('f0.txt', 'false'));
  expect(await trustOf(runtime)).toEqual({ ...START, code_execution: 20 });

  await plans.retry(id, { settings: { workers: [{ run: 'echo >> {file}' }] } });
  await plans.resume(id);
  expect(await trustOf(runtime)).toEqual({ ...START, code_execution: 26, file_write: 26 });
  expect(await factsOf(project, id, 'TIER_CHOSEN')).toMatchObject([
    { subject: 'command worker', trust: 'SUGGEST', reason: expect.stringContaining('At SUGGEST') },
    { subject: 'command worker', trust: 'OBSERVE', reason: expect.stringContaining('At OBSERVE') },
  ]);

  await plans.undo(id);
  expect(await trustOf(runtime)).toEqual({ ...START, code_execution: 0, file_write: 0 });
  expect(await trust.show({ domain: 'file_write' })).toMatchObject([
    { level: 'OBSERVE', outcomes: [{ plan_id: id, kind: 'critical', points: -30 }] },
  ]);
  expect(await trustOf(runtime, 'score', { user: 'ada' })).toEqual(START);
  await expect(trust.show({ domain: 'files' })).rejects.toThrow('no domain "files"');
});

test('what a sub-agent does counts, in the domain of its tools', async () => {
  const project = new Project(numbered(1));
  const TASK = 'Look for the missing file';
  await addModel(project, (request) => {
    const isChild = request.messages[0].text.includes(TASK);
    const replies = isChild
      ? [calls(call('file_read', { path: 'missing.txt' }))]
      : [calls(call('delegate', { task: TASK })), calls(write('f0.txt'))];
    return replies[turnOf(request)] ?? DONE;
  });
  const plan = await runModel(project, { validations: [{ run: 'true' }] });
  expect([plan.outcome, plan.agent_metrics.sub_agents]).toEqual(['applied', 1]);
  expect(await trustOf(project.runtime)).toEqual({ ...START, file_write: 28, search_docs: 20 });
});

test('the preferred level is a floor, and the variable overrides the cap', async () => {
  const project = new Project(numbered(1));
  preferLevel(project, 'DIRECT');
  const plan = await project.runtime.plans.run('Edit', {
    profile: 'adaptive',
    ...editing('f0.txt'),
  });
  expect(plan.outcome).toBe('applied');
  const withCap = (days) =>
    project.newRuntime({ env: { ...project.env, TRUST_ESCALATION_CAP_DAYS: days } });
  expect(await withCap('2').trust.show({ domain: 'file_write' })).toMatchObject([
    {
      score: 26,
      level: 'DIRECT',
      earned_level: 'SUGGEST',
      to_rise: expect.stringContaining('2 days apart'),
    },
  ]);
  expect(await withCap('2').config.show('trust')).toEqual([
    { key: 'trust.escalation_cap_days', value: 2, source: 'environment' },
  ]);
  await expect(withCap('soon').trust.show()).rejects.toThrow('cannot be "soon"');
});

test('an undo reaches a plan that is running', async () => {
  const project = new Project(numbered(2));
  const { plans } = project.runtime;
  const first = await plans.run('Edit', editing('f0.txt'));
  // The clock is read with each look at the stored trust, and by nothing else in a running plan of commands.
  let looks = 0;
  const host = project.newRuntime({ now: () => (looks++, Date.now()) });
  const waiting = await host.plans.run('Wait', {
    ...editing('f1.txt', `${NOTE}; ${GATE}; echo >> {file}`),
    profile: 'adaptive',
  });
  await plans.approve(waiting.id, { all: true });
  const running = host.plans.resume(waiting.id);
  await until(() => project.ran.length === 1);
  await plans.undo(first.id);
  const before = looks;
  await until(() => looks >= before + 2);
  project.open();
  expect((await running).pending_approvals).toMatchObject([
    { kind: 'file_write', summary: expect.stringContaining('trust in file_write is OBSERVE') },
  ]);
});

test('trust that a newer release has stored is left alone, and stops no plan', async () => {
  const project = new Project(numbered(1));
  const { plans, trust } = project.runtime;
  await plans.run('Edit', editing('f0.txt'));
  const store = new Database(join(project.home, 'habits.db'));
  await store.write((query) =>
    query(`UPDATE registers SET value = '{"version":2}' WHERE kind = 'trust'`),
  );
  await store.close();

  const plan = await plans.run('Edit', editing('f0.txt'));
  expect(plan.outcome).toBe('applied');
  expect(await factsOf(project, plan.id, 'NOTICE')).toContainEqual({
    message: expect.stringMatching(/not recorded in trust.*newer release/),
  });
  const careful = await plans.run('Edit', { profile: 'adaptive', ...editing('f0.txt') });
  expect(careful.pending_approvals[0].summary).toContain('is OBSERVE');
  await expect(trust.show()).rejects.toThrow('newer release');
});

test('a cap in the environment that is no number loses no outcome, and an undo says so', async () => {
  const project = new Project(numbered(1));
  const { id } = await project.runtime.plans.run('Edit', editing('f0.txt'));
  const env = { TRUST_ESCALATION_CAP_DAYS: '7d' };
  const { code, stderr } = await project.agents('plan', 'undo', id, { env });
  expect([code, stderr]).toEqual([0, expect.stringContaining('cannot be "7d". Trust goes by')]);
  expect(await trustOf(project.runtime)).toMatchObject({ file_write: 0 });
});
