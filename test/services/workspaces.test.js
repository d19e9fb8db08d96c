import { spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import { join } from 'node:path';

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
