import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';

import { describe, expect, test } from 'vitest';

import { EDIT, GATE, NOTE, numbered, Project } from '../support/project.js';

describe('--no-apply', () => {
  test('is stored with the plan, and only plan apply lifts it', async () => {
    const project = new Project();
    const plan = await project.run(EDIT, '--no-apply');
    expect(plan).toMatchObject({ code: 0, state: 'SUSPENDED', files: { changed: 3 } });
    for (const command of ['resume', 'execute', 'retry']) {
      expect(await project.json('plan', command, plan.id)).toMatchObject({
        code: 0,
        state: 'SUSPENDED',
      });
    }
    project.write({ '../patch': (await project.agents('plan', 'diff', plan.id)).stdout });
    expect(project.git('apply', '--numstat', '../patch').split('\n')).toHaveLength(3);
    expect(project.head).toBe(project.base);
    expect(await project.json('plan', 'apply', plan.id)).toMatchObject({
      code: 0,
      outcome: 'applied',
    });
  });

  test('is lifted on a plan that is still running', async () => {
    const project = new Project();
    const { id, done } = await project.running(3, `${NOTE}; ${GATE}; ${EDIT}`, '--no-apply');
    expect((await project.json('plan', 'apply', id)).code).toBe(0);
    project.open();
    expect(await done).toMatchObject({ code: 0, outcome: 'applied' });
  });
});

test('a checkout that cannot be written after the branch has moved is said so, and finished later', async () => {
  const project = new Project({ ...numbered(1), '.gitattributes': '*.txt filter=picky\n' });
  const { id } = await project.run(EDIT, '--no-apply');
  const filter = { smudge: 'false', clean: 'cat', required: 'true' };
  for (const [key, value] of Object.entries(filter))
    project.git('config', `filter.picky.${key}`, value);
  expect(await project.json('plan', 'apply', id)).toMatchObject({
    code: 4,
    reason_code: 'checkout_unfinished',
  });
  project.git('config', 'filter.picky.smudge', 'cat');
  expect((await project.json('plan', 'resume', id)).code).toBe(0);
  expect([project.read('f0.txt'), project.git('status', '--porcelain')]).toEqual([
    '0\nedited\n',
    '',
  ]);
});

describe('the target', () => {
  test('--branch makes or extends a branch, and leaves the checkout alone', async () => {
    const project = new Project();
    project.write({ 'f0.txt': 'mine' });
    for (let round = 0; round < 2; round++)
      expect((await project.run(EDIT, '--branch', 'a/b')).code).toBe(0);
    expect(project.git('show', 'a/b:f0.txt')).toBe('0\nedited\nedited');
    expect([project.head, project.read('f0.txt'), project.read('f1.txt')]).toEqual([
      project.base,
      'mine',
      '1\n',
    ]);
  });

  test('a branch that another worktree has checked out is updated there', async () => {
    const project = new Project();
    project.git('worktree', 'add', '--quiet', '-b', 'side', '../side');
    await project.run(EDIT, '--branch', 'side');
    expect(readFileSync(join(project.scratch, 'side/f0.txt'), 'utf8')).toBe('0\nedited\n');
    expect(project.git('-C', '../side', 'status', '--porcelain')).toBe('');
    expect((await project.run(EDIT, { cwd: join(project.scratch, 'side') })).branch).toBe('side');
  });

  test('is the branch that the plan started from, or a detached HEAD', async () => {
    const project = new Project();
    const plan = await project.run(EDIT, '--no-apply');
    project.git('switch', '--quiet', '--detach');
    await project.agents('plan', 'apply', plan.id);
    expect([project.changed('main').length, project.changed().length]).toEqual([3, 0]);
    await project.run('echo detached > {file}');
    expect([project.git('show', 'HEAD:f0.txt'), project.read('f0.txt')]).toEqual([
      'detached',
      'detached\n',
    ]);
  });

  test('a sparse checkout stays sparse', async () => {
    const project = new Project({ 'in/a.txt': '', 'out/b.txt': '' });
    project.git('sparse-checkout', 'set', 'in');
    expect((await project.run(EDIT)).files.changed).toBe(2);
    expect([
      project.read('in/a.txt'),
      project.has('out'),
      project.git('status', '--porcelain'),
    ]).toEqual(['edited\n', false, '']);
  });
});

test('apply.commits = "leaf" makes a commit for each leaf, and one undo takes all back', async () => {
  const project = new Project();
  rmSync(join(project.scratch, '.gitconfig'));
  project.git('config', 'user.useConfigOnly', 'true');
  const plan = await project.run(EDIT, '--set', 'apply.commits=leaf');
  const log = project
    .git('log', '--format=%an: %s', '--name-only', `${project.base}..`)
    .split(/\n(?=cleveragents)/);
  expect(log.sort()).toEqual(
    [0, 1, 2].map((n) => `cleveragents: The goal: f${n}.txt\n\nf${n}.txt`),
  );
  await project.agents('plan', 'undo', plan.id);
  expect(project.changed()).toEqual([]);
});

describe('undo', () => {
  test('adds a commit, keeps later work, and is made only once', async () => {
    const project = new Project();
    const plan = await project.run(EDIT);
    const later = project.commit({ 'later.md': '' });
    expect((await project.agents('plan', 'undo', plan.id)).stdout).toContain('Taken back on main');
    expect(await project.json('plan', 'undo', plan.id)).toMatchObject({
      code: 0,
      undo_commit: project.head,
    });
    expect([project.git('rev-parse', 'HEAD~'), project.changed()]).toEqual([later, ['later.md']]);
    expect(project.git('status', '--porcelain')).toBe('');
  });

  test('waits for uncommitted work, and refuses to guess at a conflict', async () => {
    const project = new Project(numbered(1));
    const plan = await project.run(EDIT);
    const undo = () => project.json('plan', 'undo', plan.id);
    project.write({ 'f0.txt': '0\nmine\n' });
    expect(await undo()).toMatchObject({
      code: 4,
      error: { message: expect.stringContaining('f0.txt') },
    });
    const tip = project.commit();
    // This takes the commit that the first undo had made.
    project.git('gc', '--quiet', '--prune=now');
    expect(await undo()).toMatchObject({ code: 1, error: { code: 'conflict' } });
    expect(project.head).toBe(tip);
    project.git('reset', '--quiet', '--hard', project.base);
    expect((await undo()).error.message).toContain('no longer holds');
  });

  test('needs an applied plan', async () => {
    const project = new Project();
    const plan = await project.run(EDIT, '--no-apply');
    expect(await project.json('plan', 'undo', plan.id)).toMatchObject({
      code: 2,
      error: { code: 'wrong_state' },
    });
  });
});

test('prune frees ended plans only, and an applied one can still be read and undone', async () => {
  const project = new Project();
  const [ended, dropped, held] = [
    await project.run(EDIT),
    await project.run(EDIT, '--no-apply'),
    await project.run(EDIT, '--no-apply'),
  ];
  await project.agents('plan', 'cancel', dropped.id);
  expect(await project.json('plan', 'prune')).toEqual([dropped.id, ended.id]);
  expect((await project.agents('plan', 'prune')).stdout).toBe('Pruned 0 plans.\n');
  for (const ref of project.git('for-each-ref', 'refs/cleveragents').split('\n'))
    expect(ref).toContain(held.id);
  expect((await project.json('plan', 'diff', dropped.id)).error.message).toContain('pruned');
  expect((await project.json('plan', 'diff', ended.id)).patch).toContain('+edited');
  expect((await project.json('plan', 'undo', ended.id)).code).toBe(0);
});
