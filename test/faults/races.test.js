import * as fs from 'node:fs';
import { join } from 'node:path';

import { describe, expect, test } from 'vitest';

import { Database } from '#dist/services/sqlite/database.js';

import { EDIT, NOTE, numbered, Project, until } from '../support/project.js';
import { litterOf } from './leftovers.js';

const settings = { scope: { include: ['*.txt'] }, workers: [{ run: `${NOTE}; ${EDIT}` }] };

async function expectDoneOnce(project, id) {
  expect(await project.runtime.plans.show(id)).toMatchObject({ result_commit: project.head });
  expect(project.ran).toEqual(['f0.txt', 'f1.txt']);
  expect(project.git('reflog', '--format=%H', 'main')).toBe(`${project.head}\n${project.base}`);
  expect([project.read('f1.txt'), project.git('status', '--porcelain')]).toEqual([
    '1\nedited\n',
    '',
  ]);
  await expect.poll(() => litterOf(project), { timeout: 60_000 }).toEqual([]);
}

test('processes that execute, resume and apply one plan at once do its work once', async () => {
  const project = new Project(numbered(2));
  const { id } = await project.runtime.plans.create('Goal', { settings });
  const commands = ['execute', 'resume', 'apply'];
  // Each has loaded the product by then, so they reach for the lease together.
  await Promise.all(commands.map(() => project.agents('plan', 'tree', id)));
  const endings = await Promise.all(commands.map((name) => project.json('plan', name, id)));
  for (const { code, error } of endings.filter(({ code }) => code !== 0))
    expect([code, error.message]).toEqual([2, expect.stringContaining('already running')]);
  await expectDoneOnce(project, id);
  const types = (await project.events(id)).map(({ type }) => type);
  expect(types.filter((type) => type === 'PLAN_ACTIVATED')).toHaveLength(1);
});

/** A process that is stopped while it renews its lease would keep every writer out. */
async function stopOutsideTransaction({ home }, child) {
  const database = new Database(join(home, 'journal.db'));
  await database.write(() => child.kill('SIGSTOP'));
  await database.close();
}

describe('a host that hangs just before it moves the branch, and wakes once it is replaced', () => {
  async function hung(...options) {
    const project = new Project(numbered(2));
    const { id } = await project.runtime.plans.run('Goal', { settings, apply: false });
    const git = `#!/bin/sh
      case "$*" in *update-ref*"agents: plan"*)
        echo >> "$SCRATCH/moving"; until [ -e "$SCRATCH/gate" ]; do sleep 0.05; done;;
      esac
      PATH='${project.env.PATH}' exec git "$@"\n`;
    fs.writeFileSync(join(project.scratch, 'git'), git, { mode: 0o755 });
    const env = { PATH: `${project.scratch}:${project.env.PATH}`, NODE_V8_COVERAGE: undefined };
    const { child, done } = project.start('plan', 'apply', id, ...options, { env });
    await until(() => project.notes('moving').length > 0);
    await stopOutsideTransaction(project, child);
    await project.expireLeases();
    const wake = async () => {
      project.open();
      child.kill('SIGCONT');
      expect(await done).toMatchObject({ code: 1, stderr: expect.stringContaining('taken over') });
    };
    return { project, id, wake, plans: project.runtime.plans };
  }

  test('adds no second commit', async () => {
    const { project, id, wake, plans } = await hung();
    expect((await plans.resume(id)).outcome).toBe('applied');
    await wake();
    await expectDoneOnce(project, id);
  });

  test.each([[[]], [['--split']]])('applies nothing that was cancelled %j', async (options) => {
    const { project, id, wake, plans } = await hung(...options);
    expect((await plans.cancel(id)).outcome).toBe('cancelled');
    await wake();
    expect(project.git('branch', '--format=%(objectname)')).toBe(project.base);
    expect(project.git('status', '--porcelain')).toBe('');
  });

  test('does not move it past uncommitted work that its successor waits for', async () => {
    const { project, id, wake, plans } = await hung();
    project.write({ 'f0.txt': 'mine' });
    expect((await plans.resume(id)).reason_code).toBe('uncommitted_work');
    await wake();
    expect([project.head, project.read('f0.txt')]).toEqual([project.base, 'mine']);
  });
});
