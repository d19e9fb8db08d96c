import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import { describe, expect, inject, test } from 'vitest';

import { EDIT, GATE, NOTE, numbered, Project, until } from '../support/project.js';

describe('plan apply --ready', () => {
  /** A running plan that has merged f0.txt, and whose other leaves wait for the gate. */
  async function halfWay(project, ...args) {
    const host = await project.running(
      3,
      `${NOTE}; [ {file} = f0.txt ] || ${GATE}; ${EDIT}`,
      ...args,
    );
    await until(async () => (await project.runtime.plans.show(host.id)).files.changed === 1);
    return { ...host, applyReady: () => project.json('plan', 'apply', host.id, '--ready') };
  }

  test('applies what is merged while the plan goes on, and undo takes back every piece', async () => {
    const project = new Project();
    const { id, done, applyReady } = await halfWay(project);
    const piece = await applyReady();
    expect(piece).toMatchObject({
      code: 0,
      state: 'ACTIVE',
      applied_commits: [project.head],
      result_commit: null,
    });
    expect([project.changed(), project.read('f0.txt')]).toEqual([['f0.txt'], '0\nedited\n']);
    expect((await applyReady()).applied_commits).toHaveLength(1);
    expect((await project.json('plan', 'undo', id)).error.hint).toContain('plan cancel');

    project.open();
    expect(await done).toMatchObject({ code: 0, outcome: 'applied', base_commit: project.base });
    expect(project.git('log', '--format=%s', `${project.base}..`)).toBe(
      'The goal\nThe goal: part 1',
    );
    expect(project.ran).toHaveLength(3);
    expect((await project.agents('plan', 'diff', id)).stdout.match(/^\+edited/gm)).toHaveLength(3);
    expect((await project.json('plan', 'undo', id)).code).toBe(0);
    expect([project.changed(), project.git('status', '--porcelain')]).toEqual([[], '']);
  });

  test("validates a piece beside the user's new commits, and keeps those to the end", async () => {
    const project = new Project();
    const { done, applyReady } = await halfWay(project, '--validate', '! ls veto');
    project.commit({ veto: '' });
    expect(await applyReady()).toMatchObject({
      code: 1,
      error: { message: expect.stringContaining('veto') },
    });
    project.git('mv', 'veto', 'mine');
    project.commit();
    expect((await applyReady()).code).toBe(0);
    project.open();
    expect((await done).code).toBe(0);
    expect(project.changed()).toEqual(['f0.txt', 'f1.txt', 'f2.txt', 'mine']);
    expect([project.read('f0.txt'), project.ran.length]).toEqual(['0\nedited\n', 3]);
  });

  test('on a branch that has moved, faces a validation that has come to pass', async () => {
    const project = new Project();
    const green = 'validations=[{run="grep edited f0.txt && ! ls veto", baseline="fail"}]';
    const { id } = await project.run(EDIT, '--set', green, '--no-apply');
    const head = project.commit({ veto: '' });
    const { code, error } = await project.json('plan', 'apply', id, '--ready');
    expect([code, error.code, project.head]).toEqual([1, 'piece_failed', head]);
  });

  test('waits for uncommitted work and respects final validations, and the plan runs on', async () => {
    const project = new Project();
    const { id, done, applyReady } = await halfWay(project, '--final', '! ls "$SCRATCH/veto"');
    project.write({ 'f0.txt': 'mine' });
    expect(await applyReady()).toMatchObject({
      code: 4,
      error: { message: expect.stringContaining('f0.txt') },
    });
    project.git('checkout', 'f0.txt');
    project.open('veto');
    expect((await applyReady()).code).toBe(1);
    expect(await project.json('plan', 'cancel', id)).toMatchObject({ applied_commits: [] });
    await done;
    expect(project.head).toBe(project.base);
  });

  test('leaves a plan at rest as it is, and what it applied outlasts a cancel', async () => {
    const project = new Project();
    const { id } = await project.run(
      EDIT,
      '--pilot',
      '2',
      '--branch',
      'port',
      '--set',
      'apply.commits=leaf',
    );
    expect((await project.json('plan', 'apply', id, '--ready', '--branch', 'other')).code).toBe(2);
    expect(await project.json('plan', 'apply', id, '--ready')).toMatchObject({
      code: 0,
      reason_code: 'pilot_finished',
    });
    expect(project.git('rev-list', '--count', 'main..port')).toBe('2');
    expect((await project.agents('plan', 'cancel', id)).stdout).toMatch(
      /Applied so far: commit \w+ on port/,
    );
    expect((await project.json('plan', 'undo', id)).code).toBe(0);
    expect(project.changed('port')).toEqual([]);
  });

  test('a plan whose every change is applied already ends as applied', async () => {
    const project = new Project();
    const { id } = await project.run(EDIT, '--no-apply');
    await project.json('plan', 'apply', id, '--ready');
    const { head } = project;
    expect(await project.json('plan', 'resume', id)).toMatchObject({
      code: 0,
      outcome: 'applied',
      result_commit: head,
    });
    expect(project.head).toBe(head);
  });
});

describe('apply.split', () => {
  const changedOn = (project, { branches }) =>
    Object.fromEntries(branches.map(({ name }) => [name, project.changed(name)]));
  const FILES = { 'src/a/f.txt': '', 'src/b/f.txt': '', 'src/c/f.txt': '', 'src/d/f.txt': '' };
  const SPLIT = ['--set', 'apply.split=group', '--branch', 'port'];
  const [A, B, C, D] = Object.keys(FILES);

  test('makes a branch for each top-level group, each validated by itself', async () => {
    const project = new Project({ 'a/f.txt': '', 'b c/f.txt': '', 'top.txt': '' });
    project.git('branch', 'port-a');
    const plan = await project.run(
      EDIT,
      ...SPLIT,
      '--validate',
      'echo $(git grep -l edited) >> "$SCRATCH/ran"',
    );
    expect(plan).toMatchObject({ code: 0, outcome: 'applied' });
    expect(changedOn(project, plan)).toEqual({
      'port-a-2': ['a/f.txt'],
      'port-b-c': ['b c/f.txt'],
      'port-other': ['top.txt'],
    });
    expect(project.ran).toEqual(expect.arrayContaining(['a/f.txt', 'b c/f.txt', 'top.txt']));
    expect([project.head, project.git('status', '--porcelain')]).toEqual([project.base, '']);
    expect(
      (await project.agents('plan', 'diff', plan.id)).stdout.match(/^\+edited/gm),
    ).toHaveLength(3);
    expect((await project.json('plan', 'undo', plan.id)).error.hint).toContain(
      "git branch -D 'port-a-2'",
    );
  });

  test('stacks a group on those that it imports, between the steps', async () => {
    const project = new Project({
      'a/x.js': "require('../b/x'); require('../c/x');\n",
      'b/x.js': '',
      'c/x.js': '',
    });
    const { id } = await project.json(
      ...['run', 'Goal', '--files', '**/*.js', '--command', 'echo // >> {file}', '--no-apply'],
      ...['--set', 'scope.order=dependencies', '--before', 'touch first', '--after', 'touch last'],
    );
    const { stdout } = await project.agents('plan', 'apply', id, '--split');
    const name = (part) => `agents/${id}-${part}`;
    expect(stdout).toContain(
      `  ${name('a')}, on ${name('b')} and ${name('c')}\n  ${name('after')}, on ${name('a')}\n`,
    );
    expect(project.changed(name('c'))).toEqual(['c/x.js', 'first']);
    expect(project.git('show', '--format=', '--name-only', name('a'))).toBe('a/x.js');
    expect(project.changed(name('after'))).toEqual(['a/x.js', 'b/x.js', 'c/x.js', 'first', 'last']);
  });

  test('stacks a group that fails alone on the one that it needs', async () => {
    const project = new Project(FILES);
    const plan = await project.run(EDIT, ...SPLIT, '--final', `[ ! -s ${A} -o -s ${D} ]`);
    expect(plan.branches.at(-1)).toMatchObject({ name: 'port-src-a', on: ['port-src-d'] });
    expect(changedOn(project, plan)).toEqual({
      'port-src-a': [A, D],
      'port-src-b': [B],
      'port-src-c': [C],
      'port-src-d': [D],
    });
  });

  test('groups that pass only together share a branch', async () => {
    const project = new Project(FILES);
    const plan = await project.run(
      EDIT,
      ...SPLIT,
      '--final',
      `cmp ${A} ${B}`,
      '--set',
      'apply.commits=leaf',
    );
    expect(changedOn(project, plan)).toEqual({
      'port-src-c': [C],
      'port-src-d': [D],
      'port-src-a-src-b': [A, B, C, D],
    });
  });

  test('what the fixup does only to the whole gets a last branch', async () => {
    const project = new Project(FILES);
    const plan = await project.run(
      EDIT,
      ...SPLIT,
      '--fixup',
      `[ ! -s ${A} -o ! -s ${B} ] || touch both`,
    );
    expect(changedOn(project, plan)).toMatchObject({
      'port-src-a': [A],
      'port-fixup': ['both', A, B, C, D],
    });
  });

  test('a follow-up that builds on the branches waits until they are merged', async () => {
    const project = new Project(FILES);
    const steps = ['--before', 'echo >> first', '--after', 'touch last'];
    const plan = await project.run(
      `[ {file} != ${D} ] && ${EDIT}`,
      ...SPLIT,
      ...steps,
      '--keep-going',
    );
    const retry = () => project.json('plan', 'retry', plan.id, '--command', EDIT);
    expect((await retry()).error.hint).toMatch(/^Merge port-before, port-src-a/);
    project.git('merge', '--squash', ...plan.branches.map(({ name }) => name));
    project.commit();
    const { name } = (await retry()).branches.at(-1);
    expect(project.changed(name)).toEqual(['first', 'last', A, B, C, D]);
    expect(project.git('diff', 'HEAD', name, '--', 'first')).toBe('');
  });

  test('branches whose fixups would conflict are stacked, so that they all merge', async () => {
    const project = new Project({ ...numbered(2, 'a/'), ...numbered(2, 'b/'), index: '' });
    const plan = await project.run(
      EDIT,
      ...SPLIT,
      '--fixup',
      'git grep -l edited > index',
      '--no-apply',
    );
    expect((await project.json('plan', 'apply', plan.id, '--ready')).code).toBe(2);
    for (const { name } of (await project.json('plan', 'apply', plan.id)).branches)
      project.git('merge', '--no-edit', name);
    expect(project.read('index')).toBe('a/f0.txt\na/f1.txt\nb/f0.txt\nb/f1.txt\n');
  });
});

test.skipIf(inject('missing').includes('signing'))(
  "pieces and branches have the repository's identity and signature",
  async () => {
    const project = new Project({ ...numbered(1, 'a/'), ...numbered(1, 'b/') });
    const [key, signers] = ['key', 'signers'].map((name) => join(project.scratch, name));
    execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', key]);
    project.write({ '../signers': `porter@example.invalid ${readFileSync(`${key}.pub`)}` });
    const settings = {
      ...{ 'user.name': 'Porter', 'user.email': 'porter@example.invalid', 'user.signingKey': key },
      ...{ 'commit.gpgSign': 'true', 'gpg.format': 'ssh', 'gpg.ssh.allowedSignersFile': signers },
    };
    for (const setting of Object.entries(settings)) project.git('config', ...setting);
    await project.run(EDIT, '--split');
    const { id } = await project.run(EDIT, '--pilot', '1');
    await project.json('plan', 'apply', id, '--ready');
    await project.json('plan', 'resume', id);
    const commits = project.git('log', '--format=%an %ce %G?', '--branches', `^${project.base}`);
    expect(commits.split('\n')).toEqual(Array(4).fill('Porter porter@example.invalid G'));
  },
);
