import { spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

import { describe, expect, test } from 'vitest';

import { isRunning } from '#dist/services/machine/processes.js';

import { AGENTS, EDIT, GATE, NOTE, numbered, Project, until } from '../support/project.js';
import { openPool, sh, workspaceContract } from './workspace-contract.js';

const mayMount = spawnSync('unshare', ['--map-root-user', '--mount', 'true']).status === 0;
const { signal } = new AbortController();
const KIND = 'stat --file-system --format=%T .';
const keeperOf = ({ launcher }) => Number(/--target=(\d+)/.exec(launcher.join(' '))[1]);

describe('checkouts', () => workspaceContract({ overlay: false }));

describe.runIf(mayMount)('overlays', () => {
  workspaceContract({ overlay: true });

  test('share the checkout that was read, and hold only what differs from it', async () => {
    const project = new Project(numbered(20));
    const { take, root } = await openPool(project, { overlay: true });
    (await take(project.base, { forReading: true })).release();
    await take(project.base);
    const workspace = await take(project.commit({ 'f1.txt': 'moved' }));
    expect(sh(workspace, KIND)).toBe('overlayfs');
    const copiesOf = (name) =>
      sh({ path: root, launcher: [] }, `find . -name ${name}`).split('\n').length;
    expect([copiesOf('f0.txt'), copiesOf('f1.txt')]).toEqual([1, 2]);
  });

  test('are mounted anew only now and then', async () => {
    const project = new Project(numbered(300));
    const workspace = await (await openPool(project, { overlay: true })).take();
    const mounts = new Set();
    for (let round = 0; round < 10; round++) {
      mounts.add(sh(workspace, `grep -o 'upperdir=[^,]*' /proc/mounts | tail -1`));
      sh(workspace, `for n in $(seq ${30 * round} ${30 * round + 29}); do echo > f$n.txt; done`);
      const { commit, written } = await workspace.capture('refs/cleveragents/x', signal);
      expect(written).toHaveLength(30);
      await workspace.reset(commit, signal);
    }
    expect(mounts.size).toBe(2);
    expect(sh(workspace, 'git status --porcelain; sort -u *.txt')).toBe('');
  });

  test('take their patched files along to a new mount, with whatever else has changed', async () => {
    const project = new Project({ ...numbered(200, 'a/'), ...numbered(200, 'b/c/'), gone: '' });
    const workspace = await (await openPool(project, { overlay: true })).take();
    const inCheckout = (script) => sh({ path: project.root, launcher: [] }, script);
    const look = `git diff-files --name-only; git diff-index --name-only HEAD; find * -type f | sort | xargs cksum`;
    for (const script of [
      'for name in a/*; do echo 1 > $name; done; rm gone; echo > new; ln -sf f1.txt a/f0.txt',
      'for name in b/c/*; do echo 2 > $name; done; chmod +x b/c/f1.txt',
      'for name in b/c/*; do echo 3 > $name; done',
      'for name in a/*; do echo 4 > $name; done; echo "a/* text" > .gitattributes',
    ]) {
      inCheckout(script);
      sh(workspace, 'echo stray >> b/c/f7.txt');
      await workspace.reset(project.commit(), signal);
      expect(sh(workspace, look)).toBe(inCheckout(look));
    }
  });

  test('see what is written to folders that they have read before', async () => {
    const project = new Project({ 'd/a': '', 'd/b': '', 'e/a': '', 'e/b': '', 'f/a': '' });
    const workspace = await (await openPool(project, { overlay: true })).take();
    await workspace.reset(project.commit({ 'd/a': '1', 'e/a': '1', 'f/a': '1' }), signal);
    // Only the listing of a folder that has been left alone for a moment is kept.
    await sleep(100);
    expect(await workspace.capture('refs/cleveragents/x', signal)).toBeNull();
    sh(workspace, 'touch d/new; mv e x; mkdir e; mv x/a e; rm -r x; printf 2 1<> f/a');
    const { written } = await workspace.capture('refs/cleveragents/x', signal);
    expect(written).toEqual(['d/new', 'e/b', 'f/a']);
  });

  test('edit the index of a large repository in place', async () => {
    const project = new Project(numbered(10_001, 'd/'));
    const workspace = await (await openPool(project, { overlay: true })).take();
    const inodes = [];
    const many = (from) =>
      Object.fromEntries(Array.from({ length: 200 }, (_, n) => [`d/f${from + 7 * n}.txt`, 'new']));
    for (const files of [
      ...[{ 'd/f1.txt': 'a' }, { 'd/f9000.txt': 'b' }, many(0), many(1), many(2), many(3)],
      ...[{ added: '' }, { 'd/f2.txt': 'c' }],
    ]) {
      await workspace.reset(project.commit(files), signal);
      expect(sh(workspace, 'git diff-index HEAD; git ls-files --stage | cksum')).toBe(
        sh({ path: project.root, launcher: [] }, 'git ls-files --stage | cksum'),
      );
      inodes.push(sh(workspace, 'stat --format="%i %w" .git/index'));
    }
    expect(new Set(inodes.slice(0, 6)).size).toBe(1);
  });

  test('start no git to capture an edit, or to follow one', async () => {
    const project = new Project(numbered(20));
    const trace = join(project.scratch, 'trace');
    project.env.GIT_TRACE = trace;
    const workspace = await (await openPool(project, { overlay: true })).take();
    fs.writeFileSync(trace, '');
    for (let n = 0; n < 20; n++) {
      sh(workspace, `echo new > f${n}.txt`);
      const { commit } = await workspace.capture('refs/cleveragents/x', signal);
      await workspace.reset(commit, signal);
    }
    const started = new Set(fs.readFileSync(trace, 'utf8').match(/(?<=built-in: git )\S+/g));
    expect(started).toEqual(new Set(['cat-file', 'rev-parse', 'update-ref']));
  });

  test('give way to checkouts where the system refuses to mount', async () => {
    const project = new Project();
    fs.writeFileSync(join(project.scratch, 'mount'), '#!/bin/sh\nexit 32\n', { mode: 0o755 });
    project.env.PATH = `${project.scratch}:${project.env.PATH}`;
    const { path } = await (await openPool(project, { overlay: true })).take();
    expect(fs.readFileSync(join(path, 'f1.txt'), 'utf8')).toBe('1\n');
  });

  test('capture nothing once their mounts are gone, and are replaced', async () => {
    const { take } = await openPool(new Project(), { overlay: true });
    const workspace = await take();
    sh(workspace, 'echo edited > f0.txt');
    process.kill(keeperOf(workspace), 'SIGKILL');
    await until(() => !fs.existsSync(`/proc/${keeperOf(workspace)}`));
    await expect(workspace.capture('refs/cleveragents/x', signal)).rejects.toThrow();
    workspace.release();
    expect(sh(await take(), 'cat f0.txt')).toBe('0');
  });

  test('end with a host that is killed', async () => {
    const project = new Project();
    const worker = `readlink /proc/self/ns/mnt >> "$SCRATCH/namespaces"; ${NOTE}; ${GATE}`;
    const { child } = await project.running(3, worker);
    const namespaceOf = (pid) =>
      spawnSync('readlink', [`/proc/${pid}/ns/mnt`])
        .stdout.toString()
        .trim();
    const inside = fs
      .readdirSync('/proc')
      .map(Number)
      .filter((pid) => pid && project.notes('namespaces').includes(namespaceOf(pid)));
    expect(inside.length).toBeGreaterThanOrEqual(3);
    child.kill('SIGKILL');
    await until(() => !inside.some(isRunning));
    expect(fs.readFileSync('/proc/mounts', 'utf8')).not.toContain(project.home);
  });

  describe('for a user other than root', () => {
    async function run(worker) {
      const project = new Project({ 'd/a.txt': '', 'd/b.md': '', '.gitignore': 'node_modules' });
      project.write(numbered(250, 'node_modules/'));
      const sane = `[ "$(id -u; ${KIND})" = "1234\noverlayfs" ] && cat node_modules/f1.txt`;
      const { done } = project.spawn('unshare', [
        ...['--map-user=1234', '--map-group=1234', process.execPath, AGENTS, 'run', 'The goal'],
        ...['--files', '**/*.txt', '--set', 'scope.write=**', '--check', sane, '--profile', 'auto'],
        ...['--command', `${NOTE}; ${sane} && ${worker}`],
      ]);
      return { code: (await done).code, runs: project.ran.length, changed: project.changed() };
    }

    test('carry a folder that is made anew', async () => {
      const changed = ['d/a.txt', 'd/b.md'];
      expect(await run(`rm -r d && mkdir d && ${EDIT}`)).toEqual({ code: 0, runs: 1, changed });
    });

    test('let a worker rename a folder at its second run', async () => {
      const changed = ['d/a.txt', 'd/b.md', 'e/a.txt', 'e/b.md', 'once'];
      expect(await run('[ ! -e once ] && touch once && git mv d e')).toEqual({
        code: 0,
        runs: 2,
        changed,
      });
    });

    test('run a worker no more than twice, and once if it fails for another reason', async () => {
      expect(await run('echo EXDEV && false')).toMatchObject({ code: 1, runs: 2 });
      expect(await run('false')).toMatchObject({ code: 1, runs: 1 });
    });
  });
});
