import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import { expect, test } from 'vitest';

import { Database } from '#dist/services/sqlite/database.js';

import { numbered, Project } from '../support/project.js';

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
