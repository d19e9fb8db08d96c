import { join } from 'node:path';

import { foldPlan } from '#dist/domain/records/plan.js';
import { expect, onTestFinished, test, vi } from 'vitest';
import { StateNode } from 'xstate';

import { exitCodeOf, Problem } from '#dist/index.js';
import { Database } from '#dist/services/sqlite/database.js';

import { EDIT, GATE, NOTE, numbered, Project, until } from '../support/project.js';
import { configOf, fact, recordOf } from '../support/records.js';

const ROOMY = { cores: 2, freeMemoryBytes: () => 2 ** 40, freeDiskBytes: async () => 2 ** 40 };
const settingsFor = (run, more) => ({ workers: [{ run }], ...more });

test('a program runs a plan, hears its events in order, and gets typed errors', async () => {
  const { runtime } = new Project();
  const heard = [];
  const plan = await runtime.plans.run('Goal', {
    settings: settingsFor(EDIT),
    observer: (events) => heard.push(...events),
  });
  expect([plan.outcome, exitCodeOf(plan), heard.at(-1).type]).toEqual([
    'applied',
    0,
    'PLAN_TERMINATED',
  ]);
  expect(heard.map(({ seq }) => seq - heard[0].seq)).toEqual(heard.map((_, index) => index));
  await expect(runtime.plans.show('nope')).rejects.toSatisfy(
    (error) => error instanceof Problem && error.code === 'not_found',
  );
  await expect(runtime.plans.execute(plan.id, { pilot: 0.5 })).rejects.toThrow('A pilot cannot');
});

test('one process hosts the plans of a session, and can stop them itself', async () => {
  const project = new Project({ ...numbered(1, 'a/'), ...numbered(1, 'b/') });
  const { plans, sessions } = project.runtime;
  const warn = vi.spyOn(console, 'warn');
  onTestFinished(() => warn.mockRestore());
  const session = await sessions.start();
  const runs = ['a', 'b'].map((folder) =>
    plans.run(folder, {
      settings: settingsFor(`${NOTE}; ${GATE}`, { scope: { include: [folder] } }),
    }),
  );
  await until(() => project.ran.length === 2);
  await sessions.stop(session.id);
  expect(await Promise.all(runs)).toMatchObject([
    { outcome: 'cancelled' },
    { outcome: 'cancelled' },
  ]);
  // XState warns of each event that is sent to an actor which has stopped.
  expect(warn).not.toHaveBeenCalled();
});

test("a group's states, which remember each type of event, get none that names a leaf", async () => {
  const next = vi.spyOn(StateNode.prototype, 'next');
  onTestFinished(() => next.mockRestore());
  const { runtime } = new Project({ ...numbered(3, 'a/'), ...numbered(3, 'b/') });
  await runtime.plans.run('Goal', { settings: settingsFor(EDIT) });
  const { calls, contexts } = next.mock;
  const heard = calls.filter((_, at) => contexts[at].machine.id === 'group');
  expect(new Set(heard.map(([, event]) => event.type))).toEqual(
    new Set(['ADMIT', 'SUBMITTED', 'VERDICT', 'RESTED', 'xstate.done.state.group.ACTIVE']),
  );
});

test('a signal that is already aborted suspends the plan before any work', async () => {
  const project = new Project();
  const plan = await project.runtime.plans.run('Goal', {
    settings: settingsFor(NOTE),
    signal: AbortSignal.abort(),
  });
  expect([exitCodeOf(plan), project.ran]).toEqual([130, []]);
});

test.each([
  ['memory', { freeMemoryBytes: () => 0 }],
  ['disk', { freeDiskBytes: async () => 0 }],
])('the parallelism bends to free %s, and the plan says so', async (what, short) => {
  const project = new Project();
  const { plans } = project.newRuntime({ machine: { ...ROOMY, ...short } });
  const observer = (events) =>
    events.some(({ data }) => data.message?.startsWith(`Free ${what} is short`)) && project.open();
  const plan = await plans.run('Goal', { settings: settingsFor(`${GATE}; ${EDIT}`), observer });
  expect(plan).toMatchObject({ outcome: 'applied', execution_metrics: { peak_parallel: 1 } });
});

test('validations keep to the cores, and waiting for one does not count against a leaf', async () => {
  const project = new Project(numbered(8));
  const { plans } = project.newRuntime({ machine: { ...ROOMY, cores: 1 } });
  const alone = {
    run: 'cat {file}; mkdir "$SCRATCH/core" && sleep 0.6 && rmdir "$SCRATCH/core"',
    when: 'leaf',
  };
  const settings = settingsFor(EDIT, {
    validations: [alone],
    execution: { subplan_timeout_seconds: 4 },
  });
  expect(await plans.run('Goal', { settings })).toMatchObject({ outcome: 'applied', failures: [] });
});

test('when the journal fails, the work stops, and the plan resumes from what was stored', async () => {
  const project = new Project(numbered(2));
  const { plans } = project.runtime;
  const worker = `echo $$ >> "$SCRATCH/pids"; ${NOTE}; ${GATE}; [ {file} = f0.txt -o -e "$SCRATCH/fixed" ] || sleep 300; ${EDIT}`;
  const run = plans.run('Goal', { settings: settingsFor(worker) });
  await until(() => project.ran.length === 2);
  const database = new Database(join(project.home, 'journal.db'));
  const execute = (sql) => database.write((query) => query(sql));
  await execute(
    "CREATE TRIGGER full BEFORE INSERT ON facts BEGIN SELECT RAISE(ROLLBACK, 'disk full'); END",
  );
  project.open();
  await expect(run).rejects.toMatchObject({
    code: 'journal_failed',
    message: expect.stringContaining('disk full'),
  });
  expect([project.survivors, project.head]).toEqual([[], project.base]);

  const [{ id, session_id }] = await plans.list();
  await expect(project.runtime.sessions.suspend(session_id)).rejects.toMatchObject({
    code: 'journal_failed',
  });
  await execute('DROP TRIGGER full');
  await database.close();
  project.open('fixed');
  expect(await plans.resume(id)).toMatchObject({ outcome: 'applied' });
});

test("a user's event takes nothing from a plan's time, and the wait for a resume adds nothing", () => {
  const record = recordOf(configOf());
  const facts = {
    0: 'PLAN_ACTIVATED',
    900: 'EVENT_PUBLISHED',
    1000: 'NOTICE',
    1001: 'PLAN_SUSPENDED',
    9000: 'PLAN_ACTIVATED',
    9500: 'NOTICE',
  };
  for (const [timeMs, type] of Object.entries(facts))
    foldPlan(record, { seq: 0, timeMs: +timeMs, fact: fact(type, { reason: {} }) });
  expect(record.metrics.activeMs).toBe(1500);
});

test("a program's own shell and workspaces do the work, and the gate still judges each leaf", async () => {
  const project = new Project({ ...numbered(40, 'a/'), 'z/secret.txt': 'text\n' });
  const given = [];
  const shell = {
    check: async () => {},
    async run(_, { paths }) {
      given.push(paths.subjects[0].file);
      return { exitCode: 0, output: '', durationMs: 0 };
    },
  };
  const workspace = { env: {}, capture: async () => null, release() {} };
  const pool = { take: async () => workspace, room: async () => Infinity, close: async () => {} };
  const workspaces = { open: () => pool, sweep: async () => {} };
  const { plans } = project.newRuntime({ services: { shell, workspaces } });
  const run = (include, more) =>
    plans.run('Goal', {
      settings: settingsFor('no-such-program {file}', { scope: { include }, ...more }),
    });

  expect(await run(['a'])).toMatchObject({ outcome: 'unchanged', leaves: { unchanged: 40 } });
  expect(given.splice(0).sort()).toEqual(Object.keys(numbered(40, 'a/')).sort());
  const denied = await run(['z'], { guards: { denylist: { file_patterns: ['z/**'] } } });
  expect([denied.reason_code, given]).toEqual(['guard_tripped', []]);
  const detached = plans.run('Goal', { settings: settingsFor(EDIT), detach: true });
  await expect(detached).rejects.toThrow('own services');
});
