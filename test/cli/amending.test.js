// What changes under a plan while it is at rest: its options, its config files and its branch.
import { describe, expect, test } from 'vitest';

import { EDIT, GATE, NOTE, numbered, Project } from '../support/project.js';

describe('new options', () => {
  test.each([
    ['--check', '! grep -H edited {file} | grep f1'],
    ['--check', '! grep -H edited {files} | grep f1'],
    ['--protect', 'f1.txt'],
  ])('%s %s judges the changes that are merged already', async (...option) => {
    const project = new Project();
    const { id } = await project.run(`${NOTE}; ${EDIT}`, '--no-apply', '--keep-going');
    await project.json('plan', 'resume', id, ...option);
    expect(await project.json('plan', 'apply', id)).toMatchObject({
      code: 3,
      failures: [{ title: 'f1.txt' }],
    });
    expect([project.changed(), project.ran.length]).toEqual([['f0.txt', 'f2.txt'], 3]);
  });

  test('a new --command redoes what a second worker had merged, once the branch conflicts', async () => {
    const project = new Project(numbered(1));
    const { id } = await project.run('false', '--command', EDIT, '--no-apply');
    await project.json('plan', 'resume', id, '--command', 'echo anew >> {file}');
    project.commit({ 'f0.txt': '0\nmine\n' });
    expect(await project.json('plan', 'apply', id)).toMatchObject({ code: 0, outcome: 'applied' });
    expect(project.read('f0.txt')).toBe('0\nmine\nanew\n');
  });

  test('a new --command runs on leaves that were at their second worker', async () => {
    const project = new Project();
    const { id, done } = await project.running(3, 'false', '--command', `${NOTE}; ${GATE}`);
    await project.json('plan', 'suspend', id);
    await done;
    expect(await project.json('plan', 'resume', id, '--command', EDIT)).toMatchObject({
      code: 0,
      files: { changed: 3 },
    });
  });

  test('a new validation blames only the guilty, although no old base passes it', async () => {
    const project = new Project();
    const { id } = await project.run(
      `${EDIT}; [ {file} != f2.txt ] || echo BAD >> {file}`,
      '--no-apply',
      '--keep-going',
    );
    project.commit({ 't.sh': 'grep -q BAD *.txt || exit 0; echo f0.txt; exit 1' });
    await project.json('plan', 'resume', id, '--validate', 'sh t.sh');
    await project.json('plan', 'resume', id);
    expect(await project.json('plan', 'apply', id)).toMatchObject({
      code: 3,
      failures: [{ title: 'f2.txt' }],
    });
  });
});

describe('retrying some of the failed leaves', () => {
  const WORKER = `${NOTE}; [ -e "$SCRATCH/gate" ] && ${EDIT}`;

  test('is refused where the others would stop the plan at once', async () => {
    const project = new Project();
    const { id } = await project.run(WORKER, '--keep-going');
    const refusal = await project.json(
      'plan',
      'retry',
      id,
      'f0.txt',
      '--set',
      'execution.fail_fast=true',
    );
    expect(refusal).toMatchObject({
      code: 2,
      error: { hint: expect.stringContaining('--keep-going') },
    });
  });

  test('runs only those under --detach too', async () => {
    const project = new Project();
    const { id } = await project.run(WORKER, '--keep-going');
    project.open();
    await project.json('plan', 'retry', id, 'f0.txt', '--detach');
    await project.agents('events', 'subscribe', '--plan', id);
    expect(project.ran).toEqual(['f0.txt', 'f0.txt', 'f1.txt', 'f2.txt']);
  });
});

describe('the checkout', () => {
  test("on another branch does not take the plan's validations away", async () => {
    const project = new Project();
    project.git('branch', 'old');
    project.commit({
      '.cleveragents/config.toml': '[[validations]]\nrun = "! grep edited f1.txt"\n',
    });
    const { id } = await project.json(
      'plan',
      'create',
      'Goal',
      '--files',
      '*.txt',
      '--command',
      EDIT,
      '--keep-going',
    );
    await project.json('plan', 'start', id);
    project.git('switch', 'old');
    expect(await project.json('plan', 'resume', id)).toMatchObject({
      code: 3,
      failures: [{ title: 'f1.txt' }],
    });
  });

  test('on another branch does not get the follow-up', async () => {
    const project = new Project();
    project.git('switch', '--create', 'feature');
    const { id } = await project.run(`[ {file} != f1.txt ] && ${EDIT}`, '--keep-going');
    project.git('switch', 'main');
    expect((await project.json('plan', 'retry', id, '--command', EDIT)).branch).toBe('feature');
    expect([project.changed('main'), project.changed('feature').length]).toEqual([[], 3]);
  });

  test.each([
    ['has left a detached HEAD', ['switch', '--detach'], ['switch', 'main']],
    ['has renamed the branch', ['status'], ['branch', '--move', 'trunk']],
  ])('that %s makes Apply ask for a branch', async (_, before, after) => {
    const project = new Project();
    project.git(...before);
    const { id } = await project.run(EDIT, '--no-apply');
    project.git(...after);
    for (let round = 0; round < 2; round++)
      expect(await project.json('plan', 'apply', id)).toMatchObject({
        code: 4,
        reason_code: 'branch_gone',
      });
    expect((await project.json('plan', 'apply', id, '--branch', 'here')).code).toBe(0);
    expect([project.head, project.changed('here').length]).toEqual([project.base, 3]);
  });

  test('with a fix for the baseline gives a new tree', async () => {
    const project = new Project(numbered(1));
    const { id } = await project.run(EDIT, '--validate', 'ls g.txt');
    project.git('mv', 'f0.txt', 'g.txt');
    project.commit({ 'h.txt': '' });
    expect(await project.json('plan', 'resume', id)).toMatchObject({
      code: 0,
      files: { total: 2, changed: 2 },
    });
    expect(project.has('f0.txt')).toBe(false);
  });
});

test.each(['**/test', 'p/*/test'])('--protect %s covers what is in such folders', async (glob) => {
  const project = new Project({ 'f.txt': '', 'p/a/test/t.js': 'x' });
  const plan = await project.run(
    ': > p/a/test/t.js',
    '--set',
    'scope.write=**',
    '--protect',
    glob,
    '--protect',
    'tset',
  );
  expect(plan.failures[0].error).toContain('protected paths: p/a/test/t.js');
  expect(plan.stderr).toContain('The protected "tset" matches no file.');
});

test('a glob in another letter case is warned of, with the cause, in a dry run too', async () => {
  const project = new Project({ 'f.txt': '', 'lib/a.js': '', 'test/a/t.js': '', 'old/a.txt': '' });
  const globs = ['--files', 'LIB', '--protect', 'Test/*', '--exclude', 'OLD', '--exclude', 'gone'];
  const cause = 'Letter case counts in a glob, and "/" is between names, as in';
  const warnings = [
    `No file matches "LIB". ${cause} lib/a.js`,
    `The protected "Test/*" matches no file. ${cause} test/a/t.js`,
    `The excluded "OLD" matches no file. ${cause} old/a.txt`,
  ];
  expect((await project.run('true', ...globs, '--dry-run')).warnings).toEqual(warnings);
  expect((await project.run('true', ...globs)).stderr).toContain(warnings.join('\n'));
});

test('--detach reports a command that is not found', async () => {
  expect((await new Project().run('nosuchprogram {file}', '--detach')).code).toBe(2);
});

test("a script's own option is not taken for the shell's -c", async () => {
  const project = new Project({ 'f.txt': '', 'fix.sh': 'echo edited >> "$2"' });
  expect((await project.run('sh fix.sh -inplace {file}')).code).toBe(0);
  expect((await project.run(`bash -o pipefail -ec 'echo more >> {file}'`)).code).toBe(0);
  expect(project.read('f.txt')).toBe('edited\nmore\n');
});
