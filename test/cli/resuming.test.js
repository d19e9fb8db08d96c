import * as fs from 'node:fs';
import { join } from 'node:path';

import { describe, expect, onTestFinished, test, vi } from 'vitest';

import { SqliteJournal } from '#dist/services/journal/sqlite-journal.js';

import { EDIT, GATE, NOTE, numbered, Project, until } from '../support/project.js';

/** f0 and f1 finish, and the others wait for the gate. */
const HALF = `${NOTE}; case {file} in f[01]*) ;; *) ${GATE};; esac; ${EDIT}`;
const ONCE = ['f0.txt', 'f1.txt'];
const TWICE = ['f2.txt', 'f2.txt', 'f3.txt', 'f3.txt'];

async function halfDone(...args) {
  const project = new Project(numbered(4));
  const host = await project.running(4, HALF, ...args);
  await until(async () => (await project.runtime.plans.show(host.id)).leaves.running === 2);
  return { project, ...host };
}

describe('no finished leaf runs again', () => {
  test.each([
    ['SIGINT', { code: 130, state: 'SUSPENDED' }],
    ['SIGTERM', { code: 130, state: 'SUSPENDED' }],
    ['SIGKILL', { code: null }],
  ])('after %s', async (signal, ending) => {
    const { project, id, child, done } = await halfDone('--validate', 'true');
    child.kill(signal);
    expect(await done).toMatchObject(ending);
    expect((await project.agents('plan', 'show', id)).stdout).toContain(`agents plan resume ${id}`);
    expect(project.head).toBe(project.base);
    project.open();
    expect(await project.json('plan', 'resume', id)).toMatchObject({
      code: 0,
      files: { changed: 4 },
    });
    expect(project.ran).toEqual([...ONCE, ...TWICE]);
  });

  test('after a suspension from another process', async () => {
    const { project, id, done } = await halfDone();
    expect(await project.json('plan', 'suspend', id)).toMatchObject({
      code: 0,
      state: 'SUSPENDED',
    });
    expect(await done).toMatchObject({ code: 4, reason_code: 'suspended' });
    project.open();
    expect((await project.json('plan', 'resume', id)).code).toBe(0);
    expect(project.ran).toEqual([...ONCE, ...TWICE]);
    expect(await project.json('plan', 'resume', id)).toMatchObject({ code: 0, outcome: 'applied' });
    expect(await project.json('plan', 'suspend', id)).toMatchObject({
      code: 2,
      error: { code: 'wrong_state' },
    });
    expect((await project.json('plan', 'cancel', id)).error.hint).toContain('agents plan undo');
  });
});

test('one process hosts a plan at a time', async () => {
  const { project, id, child, done } = await halfDone();
  expect((await project.json('plan', 'execute', id)).error.message).toContain(
    `already running, in process ${child.pid}`,
  );
  expect((await project.json('plan', 'resume', id, '--parallel', '2')).code).toBe(2);
  expect(await project.json('plan', 'resume', id)).toMatchObject({
    code: 0,
    state: 'ACTIVE',
    host_pid: child.pid,
  });
  expect((await project.agents('plan', 'show', id)).stdout).toContain(
    `Running in process ${child.pid}`,
  );
  project.open();
  expect((await done).code).toBe(0);
  expect(project.ran).toHaveLength(4);
});

test('a plan at rest is not taken for running while its host has yet to leave', async () => {
  const project = new Project(numbered(1));
  const settings = {
    scope: { include: ['*.txt'] },
    workers: [{ run: EDIT }],
    automation: { notify: `echo >> "$SCRATCH/told"; ${GATE}` },
  };
  const { plans } = project.runtime;
  const leaving = plans.run('The goal', { settings, apply: false });
  await until(() => project.notes('told').length > 0);
  const [{ id, state }] = await plans.list();
  expect(state).toBe('SUSPENDED');

  const lease = vi.spyOn(SqliteJournal.prototype, 'lease');
  onTestFinished(() => lease.mockRestore());
  const applying = plans.apply(id, { settings: { execution: { max_parallel_subplans: 2 } } });
  await Promise.race([applying, until(() => lease.mock.calls.length > 1)]);
  project.open();
  expect((await leaving).state).toBe('SUSPENDED');
  expect((await applying).outcome).toBe('applied');
});

test.each([true, false])('cancel applies nothing (host alive: %s)', async (isAlive) => {
  const { project, id, child, done } = await halfDone();
  if (!isAlive) await (child.kill('SIGKILL'), done);
  const cancelled = { state: 'TERMINATED', outcome: 'cancelled', files: { pending: 0 } };
  expect(await project.json('plan', 'cancel', id)).toMatchObject({ code: 0, ...cancelled });
  if (isAlive) expect(await done).toMatchObject({ code: 1, ...cancelled });
  expect((await project.json('plan', 'cancel', id)).code).toBe(0);
  expect((await project.json('plan', 'apply', id)).code).toBe(2);
  expect(project.head).toBe(project.base);
});

test('--detach hosts the plan in the background, where --watch follows it', async () => {
  const project = new Project();
  const plan = await project.run(`${GATE}; ${EDIT}`, '--detach');
  expect(plan).toMatchObject({ code: 0, state: 'ACTIVE', host_pid: expect.any(Number) });
  const watch = project.start('plan', 'tree', plan.id, '--watch', '--format', 'json');
  await until(() => watch.result.stdout.includes('\n'));
  project.open();
  const trees = (await watch.done).stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  expect([trees[0].state, trees.at(-1).outcome]).toEqual(['ACTIVE', 'applied']);
  expect(project.changed()).toHaveLength(3);
  await until(async () => (await project.runtime.sessions.list()).length === 0);
});

describe('an Apply that is killed', () => {
  /** The call that moves or makes branches. */
  const MOVE = '*update-ref*agents:*';

  /** A git that kills the host, once, just before or after the call that matches. */
  function killer(project, pattern, when) {
    // A call on a private index is told from one on the user's own by a word in front.
    const kill = `case "\${GIT_INDEX_FILE:+private }$*" in ${pattern}) mkdir "$SCRATCH/killed" 2>/dev/null && kill -9 $PPID && exit;; esac`;
    const git = `PATH='${project.env.PATH}' git "$@" || exit`;
    const script = when === 'before' ? [kill, git] : [git, kill];
    fs.writeFileSync(join(project.scratch, 'git'), `#!/bin/sh\n${script.join('\n')}\nexit 0\n`, {
      mode: 0o755,
    });
    return { env: { PATH: `${project.scratch}:${project.env.PATH}` } };
  }

  async function killedIn(pattern, when, { apply = [], worker = EDIT } = {}) {
    const project = new Project();
    const { id } = await project.run(worker, '--no-apply', '--keep-going');
    expect(
      (await project.agents('plan', 'apply', id, ...apply, killer(project, pattern, when))).code,
    ).toBe(null);
    return { project, id };
  }

  test.each([
    ['before', MOVE],
    ['after', MOVE],
    ['after', '*checkout-index*'],
    ['before', '"update-index -z --index-info"'],
    ['before', '"update-index -q --refresh"'],
  ])('%s git %s is finished by resume', async (when, pattern) => {
    const { project, id } = await killedIn(pattern, when);
    expect(await project.json('plan', 'resume', id)).toMatchObject({
      code: 0,
      result_commit: project.head,
    });
    expect(project.git('rev-parse', 'HEAD~')).toBe(project.base);
    expect(project.read('f2.txt')).toBe('2\nedited\n');
    expect(project.git('status', '--porcelain')).toBe('');
  });

  test('keeps what the user has edited since, and says so', async () => {
    const { project, id } = await killedIn('*checkout-index*', 'after');
    project.write({ 'f1.txt': 'mine' });
    expect((await project.agents('plan', 'resume', id)).stdout).toMatch(
      /You edited or committed these during Apply.*f1\.txt/,
    );
    expect([project.read('f0.txt'), project.read('f1.txt')]).toEqual(['0\nedited\n', 'mine']);
  });

  test.each([
    ['before', 0],
    ['after', 1],
  ])('%s the branch moved to a piece is settled by whatever comes next', async (when, pieces) => {
    const { project, id } = await killedIn(MOVE, when, {
      apply: ['--ready'],
    });
    expect((await project.json('plan', 'cancel', id)).applied_commits).toHaveLength(pieces);
    expect([project.changed().length, project.git('status', '--porcelain')]).toEqual([
      3 * pieces,
      '',
    ]);
  });

  test.each(['before', 'after'])(
    '%s it made the branches of a split makes them once',
    async (when) => {
      const { project, id } = await killedIn(MOVE, when, { apply: ['--split'] });
      expect((await project.json('plan', 'resume', id)).code).toBe(0);
      expect(project.git('branch', '--format=%(refname:short)')).toBe(`agents/${id}-other\nmain`);
    },
  );

  test('is finished by retry, which then takes up what failed', async () => {
    const worker = `[ {file} != f1.txt ] && ${EDIT}`;
    const { project, id } = await killedIn(MOVE, 'after', { worker });
    expect(await project.json('plan', 'retry', id, '--command', EDIT)).toMatchObject({
      code: 0,
      follows: id,
    });
    expect(project.changed()).toHaveLength(3);
  });

  test('brings the checkout along under a later commit, and names what that commit took back', async () => {
    const { project, id } = await killedIn(MOVE, 'after');
    project.git('commit', '--message', 'by the user', 'f1.txt');
    expect(await project.json('plan', 'resume', id)).toMatchObject({
      code: 0,
      kept_files: ['f1.txt'],
    });
    expect([project.read('f0.txt'), project.git('status', '--porcelain')]).toEqual([
      '0\nedited\n',
      '',
    ]);
  });

  test('can still be cancelled if the branch has not moved', async () => {
    const { project, id } = await killedIn(MOVE, 'before');
    expect(await project.json('plan', 'cancel', id)).toMatchObject({
      code: 0,
      outcome: 'cancelled',
    });
    expect(project.head).toBe(project.base);
  });

  test('is merged again if the user has committed since', async () => {
    const { project, id } = await killedIn(MOVE, 'before');
    const tip = project.commit({ 'other.md': '' });
    expect(await project.json('plan', 'resume', id)).toMatchObject({ code: 0, base_commit: tip });
  });
});
