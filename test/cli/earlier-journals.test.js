import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import { expect, onTestFinished, test, vi } from 'vitest';

import { Database } from '#dist/services/sqlite/database.js';

import { collect, numbered, Project } from '../support/project.js';
import { DONE, isResumed } from '../support/scripted.js';
import { restore, store, storedReleases } from '../support/stored-journals.js';

const { version } = JSON.parse(readFileSync(new URL('../../package.json', import.meta.url)));
const DATE = '2026-01-01T00:00:00Z';

/** The rows that an earlier version stored, on a repository that has the same first commit. */
async function projectWith(fixture) {
  const project = new Project(null);
  Object.assign(project.env, { GIT_AUTHOR_DATE: DATE, GIT_COMMITTER_DATE: DATE });
  project.base = project.commit(numbered(3));
  const text = readFileSync(join(import.meta.dirname, '../fixtures', fixture), 'utf8');
  const database = new Database(join(project.home, 'journal.db'));
  await database.write((query) => {
    for (const [table, rows] of Object.entries(
      JSON.parse(text.replaceAll('REPOSITORY', project.root)),
    )) {
      for (const row of rows) {
        const names = Object.keys(row);
        query(
          `INSERT INTO ${table} (${names}) VALUES (${names.map(() => '?')})`,
          ...Object.values(row),
        );
      }
    }
  });
  await database.close();
  return project;
}

test('a plan from before there were agents is shown, and its open approvals still hold', async () => {
  const project = await projectWith('journal-before-agents.json');
  const [plan] = await project.json('plan', 'list');
  expect(plan).toMatchObject({
    base_commit: project.base,
    strategy: [],
    agent_metrics: null,
    pending_approvals_total: 3,
  });
  expect((await project.agents('plan', 'show', plan.id)).stdout).toContain('It asks to:');
  await project.agents('plan', 'approve', plan.id, '--all');
  expect((await project.json('plan', 'resume', plan.id)).files.changed).toBe(3);
});

test('this release has a stored journal', async () => {
  if (process.env.STORE_JOURNAL) await store(version);
  expect(
    storedReleases(),
    'Store one: STORE_JOURNAL=1 npm test -- test/cli/earlier-journals',
  ).toContain(version);
});

test.each(storedReleases())(
  'each plan in the journal of %s goes on to its end',
  async (release) => {
    const { project, server, ids, lastMs } = await restore(release, () => DONE);
    // The leases have run out, and the agent's checkpoint has not.
    vi.useFakeTimers({ toFake: ['Date'], now: lastMs + 3600_000, shouldAdvanceTime: true });
    onTestFinished(() => vi.useRealTimers());
    const { plans } = project.runtime;
    expect((await plans.list()).reverse()).toMatchObject([
      { goal: 'applied', outcome: 'applied', result_commit: project.head },
      { goal: 'ready', reason_code: 'ready_to_apply', files: { changed: 2 } },
      { goal: 'asking', reason_code: 'awaiting_approval' },
      { goal: 'killed', state: 'ACTIVE', host_pid: null },
      { goal: 'thinking', state: 'ACTIVE', host_pid: null },
    ]);
    expect((await plans.diff(ids.ready)).toString()).toContain('+edited');
    expect(JSON.stringify(await collect(plans.logs(ids.applied)))).toContain('passed');

    project.open();
    expect((await plans.resume(ids.thinking)).outcome).toBe('applied');
    expect(server.requests.map(isResumed)).toEqual([true]);
    expect((await plans.resume(ids.killed)).outcome).toBe('applied');
    expect((await plans.apply(ids.ready)).outcome).toBe('applied');
    expect(project.ran).toEqual(['killed/f1.txt']);
    let asking;
    do {
      await plans.approve(ids.asking, { all: true });
      asking = await plans.resume(ids.asking);
    } while (asking.reason_code === 'awaiting_approval');
    expect(asking.outcome).toBe('applied');
    await plans.undo(ids.applied);

    expect(project.git('grep', '--count', 'edited').split('\n')).toEqual([
      ...['asking/f0.txt:1', 'asking/f1.txt:1', 'killed/f0.txt:1', 'killed/f1.txt:1'],
      ...['ready/f0.txt:1', 'ready/f1.txt:1', 'thinking/f0.txt:1'],
    ]);
    expect([(await plans.prune()).length, project.git('status', '--porcelain')]).toEqual([5, '']);
  },
);
