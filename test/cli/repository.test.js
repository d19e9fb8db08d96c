import * as fs from 'node:fs';
import { join } from 'node:path';

import { describe, expect, test } from 'vitest';

import { EDIT, GATE, NOTE, numbered, Project, until } from '../support/project.js';

describe('uncommitted work', () => {
  test('is neither used nor touched', async () => {
    const project = new Project({ 'a.txt': 'a\n', 'staged.md': '', 'edited.md': '' });
    project.write({ 'staged.md': 'staged', 'edited.md': 'edited', 'new.txt': 'new' });
    project.git('add', 'staged.md');
    const before = project.git('status', '--porcelain');
    const plan = await project.run('cat edited.md >> {file}; echo b >> {file}');
    expect(plan).toMatchObject({ code: 0, files: { total: 1 } });
    expect(plan.stderr).toMatch(/last commit/);
    expect(plan.stderr).toContain('Your uncommitted work on main is not part of it');
    expect(project.read('a.txt')).toBe('a\nb\n');
    expect(project.git('status', '--porcelain')).toBe(before);
    expect(project.git('stash', 'list')).toBe('');
  });

  test.each([
    ['an edit', 'f1.txt', (project) => project.write({ 'f1.txt': 'mine' })],
    ['a deletion', 'f1.txt', (project) => fs.rmSync(project.path('f1.txt'))],
    ['an untracked file', 'out/f1.txt', (project) => project.write({ 'out/f1.txt': 'mine' })],
    ['a file where a folder has to go', 'out/f0.txt', (project) => project.write({ out: 'mine' })],
    [
      'a folder where a file has to go',
      'out/f0.txt',
      (project) => project.write({ 'out/f0.txt/x': 'mine' }),
    ],
  ])('makes Apply wait when %s is in the way', async (_, named, obstruct) => {
    const project = new Project(numbered(2));
    obstruct(project);
    const before = project.git('status', '--porcelain');
    const plan = await project.run(`${EDIT}; mkdir out; cp {file} out`, '--set', 'scope.write=out');
    expect(plan).toMatchObject({
      code: 4,
      state: 'SUSPENDED',
      reason: expect.stringContaining(named),
    });
    expect([project.head, project.git('status', '--porcelain')]).toEqual([project.base, before]);
    project.git('stash', '--include-untracked');
    expect(await project.json('plan', 'resume', plan.id)).toMatchObject({
      code: 0,
      outcome: 'applied',
    });
    expect(project.git('status', '--porcelain')).toBe('');
  });

  test.each([
    ['MERGE_HEAD', 'a merge is in progress'],
    ['rebase-merge/head-name', 'a rebase is in progress'],
    ['index.lock', 'another git holds'],
    ['refs/heads/main.lock', 'main.lock'],
  ])('makes Apply wait for .git/%s', async (marker, reason) => {
    const project = new Project(numbered(1));
    project.write({
      [`.git/${marker}`]: marker === 'MERGE_HEAD' ? project.base : 'refs/heads/main',
    });
    expect(await project.run(EDIT)).toMatchObject({
      code: 4,
      reason: expect.stringContaining(reason),
    });
  });
});

describe('a branch that moved while the plan ran', () => {
  test('gets the changes merged onto its tip, validated again, and redone where they conflict', async () => {
    const project = new Project();
    const validation =
      'cat other.md >> "$SCRATCH/seen" 2>/dev/null; ! { [ -e other.md ] && grep edited f2.txt; }';
    const { done } = await project.running(
      3,
      `${NOTE}; ${GATE}; ${EDIT}`,
      '--validate',
      validation,
      '--keep-going',
    );
    const tip = project.commit({ 'other.md': 'moved\n', 'f1.txt': '1\nmine\n' });
    project.open();
    expect(await done).toMatchObject({
      code: 3,
      base_commit: tip,
      failures: [{ title: 'f2.txt' }],
    });
    expect(project.git('rev-parse', 'HEAD~')).toBe(tip);
    expect([0, 1, 2].map((n) => project.read(`f${n}.txt`))).toEqual([
      '0\nedited\n',
      '1\nmine\nedited\n',
      '2\n',
    ]);
    expect(project.ran.filter((file) => file === 'f0.txt')).toHaveLength(1);
  });

  test('needs nothing when it has the same changes already', async () => {
    const project = new Project(numbered(1));
    const plan = await project.run(EDIT, '--no-apply');
    const tip = project.commit({ 'f0.txt': '0\nedited\n' });
    expect(await project.json('plan', 'apply', plan.id)).toMatchObject({
      code: 0,
      outcome: 'unchanged',
    });
    expect(project.head).toBe(tip);
  });
});

test('a change outlives its workspace and git gc', async () => {
  const project = new Project();
  const plan = await project.run(EDIT, '--no-apply', '--parallel', '1');
  project.git('gc', '--quiet', '--prune=now');
  project.commit({ 'other.md': '' });
  expect(await project.json('plan', 'apply', plan.id)).toMatchObject({
    code: 0,
    execution_metrics: { worker_runs: 3 },
  });
});

test('several plans work on one repository at once', async () => {
  const project = new Project({ ...numbered(8, 'a/'), ...numbered(8, 'b/'), ...numbered(8, 'c/') });
  const run = (folder) =>
    project.json('run', folder, '--files', folder, '--command', EDIT, '--validate', 'true');
  expect((await Promise.all(['a', 'b', 'c'].map(run))).map(({ code }) => code)).toEqual([0, 0, 0]);
  expect(project.changed()).toHaveLength(24);
  expect(project.git('status', '--porcelain')).toBe('');
});

describe('bytes and modes', () => {
  test.each([[[]], [['--object-format=sha256']]])(
    'survive where the worker did not change them (%j)',
    async (init) => {
      const contents = {
        crlf: 'a\r\nb\r\n',
        bom: '\xef\xbb\xbfa\n',
        latin: 'caf\xe9\n',
        bare: 'a',
        binary: '\0\xff\r\n\x01',
        run: '#!',
      };
      const project = new Project(null, { init });
      for (const [name, text] of Object.entries(contents))
        project.write({ [`${name}.txt`]: Buffer.from(text, 'latin1') });
      fs.chmodSync(project.path('run.txt'), 0o755);
      project.commit();
      expect((await project.run('printf x >> {file}')).code).toBe(0);
      for (const [name, text] of Object.entries(contents))
        expect(project.read(`${name}.txt`, 'latin1')).toBe(`${text}x`);
      expect(fs.statSync(project.path('run.txt')).mode & 0o100).toBe(0o100);
    },
  );

  test('survive a .gitattributes that would store them differently today', async () => {
    const project = new Project({ 'a.txt': 'a\n', 'b.txt': 'b\r\n', 'old.md': 'old\r\n' });
    project.write({ '.gitattributes': '* text\n' });
    project.git('add', '.gitattributes');
    project.git('commit', '--quiet', '--message', 'attributes');
    const plan = await project.run(`touch old.md b.txt; [ {file} = b.txt ] || ${EDIT}`);
    expect(plan).toMatchObject({ code: 0, files: { changed: 1, unchanged: 1 } });
    expect(project.changed()).toEqual(['.gitattributes', 'a.txt']);
  });

  test('renames, deletions, symlinks and the run bit are carried', async () => {
    const project = new Project({
      'd/moved.txt': 'some text\n',
      'gone.txt': '',
      'link.txt': '',
      'mode.txt': '',
      'dir.txt': 'x',
    });
    const worker = `case {file} in
      d/*) mv {file} new.md;; gone*) rm {file};; link*) ln -sf mode.txt {file};; mode*) chmod +x {file};;
      dir*) rm {file}; mkdir {file}; echo y > {file}/in;; esac`;
    const plan = await project.run(
      worker,
      '--set',
      'scope.write=["new.md", "dir.txt"]',
      ...['--profile', 'auto'],
      '--check',
      NOTE,
    );
    expect(plan.code).toBe(0);
    expect(project.ran).toEqual(['link.txt', 'mode.txt', 'new.md']);
    expect(fs.readdirSync(project.root).sort()).toEqual([
      '.git',
      'dir.txt',
      'link.txt',
      'mode.txt',
      'new.md',
    ]);
    expect(fs.readlinkSync(project.path('link.txt'))).toBe('mode.txt');
    expect(project.git('ls-files', '--stage', 'mode.txt')).toMatch(/^100755/);
    expect(project.git('status', '--porcelain')).toBe('');
    await project.agents('plan', 'undo', plan.id);
    expect([project.changed(), project.git('status', '--porcelain')]).toEqual([[], '']);
  });
});

describe('paths', () => {
  const NAMES = [
    'with space',
    "it's",
    'say "hi"',
    '$HOME',
    '$(touch pwned)',
    '`touch pwned`',
    'a;touch pwned',
    '-rf',
    '*',
    '[ab]',
    'back\\slash',
    'line\nbreak',
    '#',
    '{file}',
    '日本語',
    ':(top)x',
  ];

  test.each([
    'echo edited | tee -a {file}',
    'echo edited | tee -a "{file}"',
    "echo edited | tee -a '{file}'",
    `sh -c 'echo edited | tee -a {files}'`,
  ])('are plain arguments in: %s', async (command) => {
    const project = new Project(Object.fromEntries(NAMES.map((name) => [`${name}.txt`, ''])), {
      name: "my repo's ü",
    });
    expect(await project.run(command, '--validate', 'cat {files}')).toMatchObject({
      code: 0,
      files: { changed: NAMES.length },
    });
    for (const name of NAMES) expect(project.read(`${name}.txt`)).toBe('edited\n');
    expect(project.changed()).toHaveLength(NAMES.length);
  });

  test.runIf(process.platform === 'linux')('that are not UTF-8 are refused by name', async () => {
    const project = new Project(numbered(1));
    const written = await project.run('touch "$(printf \'caf\\351\')"', '--set', 'scope.write=**');
    expect(written.failures[0].error).toContain('not UTF-8');
    fs.writeFileSync(Buffer.from(`${project.root}/caf\xe9.txt`, 'latin1'), '');
    project.commit();
    expect(await project.run(EDIT)).toMatchObject({
      code: 2,
      error: { message: expect.stringContaining('not UTF-8') },
    });
    expect((await project.run(EDIT, '--exclude', 'caf*')).code).toBe(0);
  });
});

describe('nothing is left behind', () => {
  const WORKER = `echo $$ >> "$SCRATCH/pids"; sleep 300 & echo $! >> "$SCRATCH/pids"; git branch stray-$$; ${NOTE}; ${GATE}`;
  const endings = {
    success: (project) => project.open(),
    failure: (project) => (project.open('fail'), project.open()),
    cancel: (project, { id }) => project.agents('plan', 'cancel', id),
    async crash(project, { id, child, done }) {
      child.kill('SIGKILL');
      await done;
      project.open();
      expect((await project.agents('plan', 'resume', id)).code).toBe(0);
    },
  };

  test.each(Object.keys(endings))('after %s', async (ending) => {
    const project = new Project();
    const host = await project.running(3, `${WORKER}; [ ! -e "$SCRATCH/fail" ] && ${EDIT}`);
    await endings[ending](project, host);
    await host.done;
    await until(() => project.survivors.length === 0);
    await until(() => fs.readdirSync(join(project.home, 'workspaces')).length === 0);
    expect(project.git('branch', '--format=%(refname:short)')).toBe('main');
    expect(project.git('worktree', 'list').split('\n')).toHaveLength(1);
    expect(project.git('status', '--porcelain', '--ignored')).toBe('');
    expect(fs.readdirSync(project.path('.git')).filter((name) => /lock|clever/.test(name))).toEqual(
      [],
    );
  });
});
