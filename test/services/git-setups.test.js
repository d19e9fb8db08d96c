// Repositories and settings as users have them.
import { spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import { join } from 'node:path';

import { beforeEach, describe, expect, inject, onTestFinished, test, vi } from 'vitest';

import { Repository } from '#dist/services/git/repository.js';
import { childEnvironment } from '#dist/services/machine/environment.js';

import { recentGitPath } from '../support/programs.js';
import { EDIT, numbered, Project, until } from '../support/project.js';
import { openPool, sh } from './workspace-contract.js';

const hasRecentGit = !inject('missing').includes('recentGit');
const REF_FORMATS = [[[]], ...(hasRecentGit ? [[['--ref-format=reftable']]] : [])];
const { signal } = new AbortController();

function useRecentGit() {
  beforeEach(() => {
    vi.stubEnv('PATH', recentGitPath);
    return vi.unstubAllEnvs;
  });
}

async function open(project, root = project.root) {
  const repository = await Repository.open(root, project.env);
  onTestFinished(() => repository.close());
  return repository;
}

function configure(project, settings) {
  for (const [key, value] of Object.entries(settings)) project.git('config', key, value);
}

/** Commits `files` on another branch, and returns the step that applies that commit to main. */
async function pending(project, files) {
  const from = project.head;
  project.git('switch', '--quiet', '--create', 'side');
  const to = project.commit(files);
  project.git('switch', '--quiet', 'main');
  const repository = await open(project);
  await repository.keep('plan', 'landing', to);
  return () => repository.land({ ref: 'refs/heads/main', from, to }, { planId: 'plan' });
}

test.each([true, false])('a plan works under unusual settings (overlay: %s)', async (overlay) => {
  const project = new Project({ ...numbered(2, 'd/'), shared: `f0${'\n'.repeat(9)}f1\n` });
  project.write({ '../hooks/reference-transaction': '#!/bin/sh\nexit 1\n' });
  fs.chmodSync(join(project.scratch, 'hooks/reference-transaction'), 0o755);
  configure(project, {
    ...{ 'core.splitIndex': 'true', 'core.untrackedCache': 'true', 'index.version': '4' },
    ...{ 'core.excludesFile': '', 'core.attributesFile': '', 'core.fsmonitor': 'false-hook' },
    ...{ 'color.ui': 'always', 'diff.noprefix': 'true', 'diff.external': 'false' },
    ...{ 'i18n.commitEncoding': 'ISO-8859-1', 'i18n.logOutputEncoding': 'UTF-16' },
    ...{ 'merge.renormalize': 'true', 'merge.conflictStyle': 'diff3', 'core.safecrlf': 'true' },
    ...{ 'log.showSignature': 'true', 'status.showUntrackedFiles': 'no', 'core.abbrev': '4' },
    ...{ 'core.logAllRefUpdates': 'always', 'core.hooksPath': join(project.scratch, 'hooks') },
  });
  const worker = `${EDIT}; f={file}; f=\${f#d/}; s=$(sed s/\${f%.txt}/done/ shared); echo "$s" > shared`;
  const plan = await project.json(
    ...['run', 'Café 日本', '--files', 'd', '--command', worker, '--set', 'scope.write=shared'],
    ...['--set', `workspace.overlay=${overlay}`, '--set', 'apply.commits=leaf'],
  );
  expect(plan).toMatchObject({ code: 0, outcome: 'applied' });
  expect(project.read('shared')).toBe(`done${'\n'.repeat(9)}done\n`);
  expect(project.git('log', '--encoding=UTF-8', '--format=%s', `${project.base}..`)).toMatch(
    /^Café 日本: .*\nCafé 日本: .*$/,
  );
  expect(project.git('status', '--porcelain')).toBe('');
});

test('no variable that ties git to one repository is handed on', () => {
  const names = new Project(null).git('rev-parse', '--local-env-vars').split('\n');
  const env = Object.fromEntries([...names, 'GIT_QUARANTINE_PATH'].map((name) => [name, '']));
  const preferences = /^GIT_(CONFIG_(PARAMETERS|COUNT)|.*REPLACE.*|INTERNAL_.*)$/;
  expect(Object.keys(childEnvironment(env)).filter((name) => !preferences.test(name))).toEqual([]);
});

describe.runIf(hasRecentGit)('with a recent git', () => {
  useRecentGit();

  test('a hook that is set in the config does not run', async () => {
    const project = new Project();
    project.git('config', 'hook.mine.command', 'echo >> "$SCRATCH/ran"; :');
    for (const event of ['reference-transaction', 'post-index-change', 'post-checkout'])
      project.git('config', '--add', 'hook.mine.event', event);
    const plan = await project.run(EDIT, '--check', 'cat {original}');
    expect([plan.code, project.ran]).toEqual([0, []]);
  });

  test('packs stay that an incremental multi-pack index counts on', async () => {
    const project = new Project();
    const repository = await open(project);
    for (const path of ['f0.txt', 'f1.txt'])
      await repository.store.commit(project.base, 'refs/cleveragents/x', [[{ path, after: null }]]);
    project.git('multi-pack-index', 'write', '--incremental');
    await repository.close();
    expect(project.git('fsck', '--no-dangling', '--no-progress')).toBe('');
  });
});

describe('the lines that a change adds', () => {
  const text = (name) => Array.from({ length: 9 }, (_, n) => `line ${n} of ${name}\n`).join('');

  test('leave out those of moved files, whatever diff.renameLimit says', async () => {
    const project = new Project({ 'a.js': text('a'), 'b.js': text('b') });
    project.git('config', 'diff.renameLimit', '1');
    project.git('rm', '--quiet', 'a.js', 'b.js');
    const head = project.commit({ 'a.ts': `${text('a')}new\n`, 'b.ts': `${text('b')}new\n` });
    const additions = await (await open(project)).additions(project.base, head, false);
    expect(additions.flatMap(({ lines }) => lines.map((line) => line.text))).toEqual([
      'new',
      'new',
    ]);
  });

  test('come with the whole file, whatever GIT_DIFF_OPTS says', async () => {
    const project = new Project({ a: text('a') });
    const head = project.commit({ a: `${text('a')}new\n` });
    project.env.GIT_DIFF_OPTS = '--unified=1';
    const [addition] = await (await open(project)).additions(project.base, head, true);
    expect(addition.text).toBe(`${text('a')}new`);
  });
});

describe('a partial clone', () => {
  async function cloneOf(project, filter) {
    configure(project, { 'uploadpack.allowFilter': 'true' });
    const root = join(project.scratch, 'clone');
    project.git(
      'clone',
      '--quiet',
      '--sparse',
      `--filter=${filter}`,
      `file://${project.root}`,
      root,
    );
    project.env.GIT_TRACE = join(project.scratch, 'trace');
    return open(project, root);
  }

  test.each(['blob:none', 'tree:0'])('with %s gets what it lacks in one fetch', async (filter) => {
    const project = new Project(numbered(5, 'outside/'));
    const repository = await cloneOf(project, filter);
    expect(await repository.files(project.base)).toMatchObject(Array(5).fill({ bytes: 2 }));
    const fetches = project.notes('trace').filter((line) => line.includes('built-in: git fetch'));
    expect(fetches).toHaveLength(1);
  });

  test('says so when its remote is out of reach', async () => {
    const project = new Project(numbered(2, 'outside/'));
    const repository = await cloneOf(project, 'blob:none');
    fs.renameSync(project.root, `${project.root}-gone`);
    await expect(repository.files(project.base)).rejects.toThrow(
      /partial clone, and the 2 files that it lacks cannot be fetched from origin/,
    );
  });
});

test('a file whose content the repository has lost is not left out of a plan', async () => {
  const project = new Project();
  const oid = project.git('rev-parse', 'HEAD:f1.txt');
  fs.rmSync(project.path(`.git/objects/${oid.slice(0, 2)}/${oid.slice(2)}`));
  await expect((await open(project)).files(project.base)).rejects.toThrow(
    'lacks the content of f1.txt',
  );
});

test('a shallow clone has its history in a workspace', async () => {
  const project = new Project();
  project.commit({ later: '' });
  project.git('clone', '--quiet', '--depth=1', `file://${project.root}`, '../clone');
  project.root = join(project.scratch, 'clone');
  const workspace = await (await openPool(project, {})).take();
  expect(sh(workspace, 'git rev-list --count HEAD')).toBe('1');
});

test('a checkout keeps more dependencies than one argument can name', async () => {
  const folder = `${'d'.repeat(250)}/`.repeat(12);
  const project = new Project({ [`${folder}vendor/tracked`]: '' });
  project.write(numbered(45, `${folder}vendor/`));
  const workspace = await (await openPool(project, { overlay: false })).take();
  sh(workspace, 'touch stray');
  await workspace.reset(project.base, signal);
  expect(sh(workspace, 'ls stray d*/*/*/*/*/*/*/*/*/*/*/*/vendor/* 2>/dev/null | wc -l')).toBe(
    '46',
  );
});

describe.each(REF_FORMATS)('with refs as in `git init %j`', (init) => {
  if (init.length > 0) useRecentGit();

  test('a ref waits for a lock that another git holds for a moment', async () => {
    const project = new Project(numbered(1), { init });
    const lock = init.length > 0 ? 'reftable/tables.list' : 'refs/cleveragents/plan/head';
    project.write({ [`.git/${lock}.lock`]: '' });
    project.env.GIT_TRACE = join(project.scratch, 'trace');
    const [repository, startMs] = [await open(project), performance.now()];
    const kept = repository.keep('plan', 'head', project.base).then(
      () => true,
      () => false,
    );
    await until(() => project.notes('trace').some((line) => line.includes('update-ref')));
    // Git's own patience is 100 ms.
    spawnSync('sleep', ['0.2']);
    fs.rmSync(project.path(`.git/${lock}.lock`));
    // On a loaded machine the moment may be longer than git waits, and then it has to have waited.
    if (!(await kept)) return expect(performance.now() - startMs).toBeGreaterThan(1000);
    expect(project.git('rev-parse', 'refs/cleveragents/plan/head')).toBe(project.base);
  });

  test.each(['cherry-pick', 'revert'])('Apply waits for a %s', async (operation) => {
    const project = new Project({ a: '1\n' }, { init });
    const middle = project.commit({ a: '2\n' });
    project.commit({ a: '3\n' });
    const land = await pending(project, { b: '' });
    expect(() => project.git(operation, middle)).toThrow();
    expect((await land()).obstacle).toContain(`a ${operation} is in progress`);
  });
});

describe('Apply', () => {
  test('writes files under the attributes that come with them', async () => {
    const project = new Project({ '.gitattributes': '*.md text\n' });
    for (const way of ['clean', 'smudge'])
      project.git('config', `filter.rot.${way}`, 'tr a-z n-za-m');
    const attributes = '*.rot filter=rot\n*.bat eol=crlf\n';
    const files = { '.gitattributes': attributes, 'a.rot': 'abc\n', 'd/a.bat': 'a\r\n' };
    const land = await pending(project, files);
    expect(await land()).toEqual({ kind: 'landed', kept: [] });
    expect(Object.keys(files).map((path) => project.read(path))).toEqual(Object.values(files));
    expect(project.git('status', '--porcelain')).toBe('');
  });

  test.each([
    ['--skip-worktree', 'S'],
    ['--assume-unchanged', 'h'],
  ])('keeps the mark %s', async (mark, tag) => {
    const project = new Project({ a: 'old' });
    const land = await pending(project, { a: 'new' });
    project.git('update-index', mark, 'a');
    await land();
    expect([project.read('a'), project.git('ls-files', '-v')]).toEqual(['new', `${tag} a`]);
  });

  test.each(
    Object.entries({
      'an edit that is only staged': (project) => {
        project.write({ a: 'mine' });
        project.git('add', 'a');
        project.write({ a: 'old' });
      },
      'an edit that git is told to overlook': (project) => {
        project.git('update-index', '--assume-unchanged', 'a');
        project.write({ a: 'mine' });
      },
      'an ignored file': (project) => project.write({ '.git/info/exclude': 'b', b: 'mine' }),
      'a run bit': (project) => fs.chmodSync(project.path('a'), 0o755),
    }),
  )('waits for %s', async (_, obstruct) => {
    const project = new Project({ a: 'old' });
    const land = await pending(project, { a: 'new', b: 'new' });
    obstruct(project);
    expect((await land()).obstacle).toMatch(/^there is uncommitted work in [ab]$/);
    expect(project.head).toBe(project.base);
  });

  test('signs its commit and no other where the user signs theirs, once that can be done', async () => {
    const project = new Project();
    const signer = join(project.scratch, 'signer');
    const script = `#!/bin/sh\ncat >/dev/null; echo >> "$SCRATCH/ran"; printf '\\n[GNUPG:] SIG_CREATED \\n' >&2; echo signed`;
    fs.writeFileSync(signer, script, { mode: 0o755 });
    configure(project, { 'commit.gpgSign': 'true', 'gpg.program': 'false' });
    const plan = await project.run(EDIT, '--set', 'workspace.overlay=false');
    expect(plan).toMatchObject({ code: 1, reason: expect.stringContaining('could not be signed') });
    project.git('config', 'gpg.program', signer);
    expect((await project.json('plan', 'resume', plan.id)).code).toBe(0);
    expect(project.git('cat-file', 'commit', 'HEAD')).toContain('\ngpgsig signed\n');
    expect(project.ran).toHaveLength(1);
  });
});
