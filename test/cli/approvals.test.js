import { describe, expect, test } from 'vitest';

import { AGENTS, EDIT, GATE, NOTE, numbered, Project, until } from '../support/project.js';

const DELETES_F0 = `${NOTE}; if [ {file} = f0.txt ]; then rm {file}; else ${EDIT}; fi`;
const kindsOf = (plan) => plan.pending_approvals.map(({ kind }) => kind);

/** Approves and resumes until the plan asks no more. Each round is told as its kinds. */
async function approveAll(project, first) {
  const rounds = [];
  let plan = first;
  while (plan.code === 4) {
    rounds.push(`${kindsOf(plan)} after ${project.ran.length}`);
    expect(project.head).toBe(project.base);
    await project.runtime.plans.approve(plan.id, { all: true });
    plan = await project.json('plan', 'resume', plan.id);
  }
  expect(plan).toMatchObject({ code: 0, outcome: 'applied', pending_approvals: [] });
  return rounds;
}

describe('profiles', () => {
  test.each([
    ['auto', []],
    ['semi-auto', ['destructive after 3']],
    [
      'manual',
      ['strategy after 0', 'leaf,leaf,leaf after 0', 'destructive after 3', 'apply after 3'],
    ],
    ['supervised', ['strategy after 0', 'checkpoint after 2', 'apply after 3']],
    [
      'careful',
      [
        'checkpoint,destructive after 1',
        'checkpoint,file_write after 2',
        'file_write after 3',
        'git_commit after 3',
      ],
    ],
  ])('%s asks %j, and no worker runs twice', async (profile, rounds) => {
    const project = new Project({ ...numbered(3), 'f0.txt': 'the longest' });
    project.write({
      '.cleveragents/config.toml': '[automation]\ncheckpoint_every = 2',
      '.cleveragents/profiles/writes.toml':
        '[profile]\n[profile.overrides]\nrequire_approval_for = ["write_file", "git_commit"]',
      '.cleveragents/profiles/careful.toml':
        '[profile]\nname = "careful"\nbase = "writes"\noverrides.max_consecutive_auto_decisions = 1',
    });
    expect(await approveAll(project, await project.run(DELETES_F0, '--profile', profile))).toEqual(
      rounds,
    );
    expect([project.ran.length, project.changed().length]).toEqual([3, 3]);
  });

  test('the default asks about no rename, and about what the fixup deletes', async () => {
    const project = new Project({ ...numbered(2), old: '' });
    const plan = await project.run(
      'echo new > {output}; rm {file}',
      '--output',
      '{stem}.md',
      '--fixup',
      'rm -f old',
    );
    expect(plan).toMatchObject({
      profile: { name: 'semi-auto', source: 'global' },
      pending_approvals: [{ summary: 'apply the result to main, where the fixup deletes old' }],
    });
    expect((await project.json('plan', 'apply', plan.id, '--ready')).code).toBe(4);
    await approveAll(project, plan);
  });

  test('`plan show` says which level chose, and a resume can choose another', async () => {
    const project = new Project();
    await project.json('session', 'start', '--profile', 'manual');
    const { id } = await project.run(EDIT);
    expect((await project.agents('plan', 'show', id)).stdout).toContain(
      'Profile: manual, from the session level.',
    );
    expect(await project.json('plan', 'resume', id, '--profile', 'auto')).toMatchObject({
      code: 0,
      profile: { name: 'auto', source: 'plan' },
    });
  });

  test.each([
    [{}, 'There is no profile "mine"'],
    [{ mine: 'base = "autoo"' }, 'There is no profile "autoo", which "mine" has as its base'],
    [{ mine: 'base = "other"', other: 'base = "mine"' }, 'cycle: mine → other → mine'],
  ])('%j is a ValidationError that lists the profiles', async (files, message) => {
    const project = new Project();
    for (const [name, text] of Object.entries(files))
      project.write({ [`.cleveragents/profiles/${name}.toml`]: `[profile]\n${text}` });
    const { code, stderr } = await project.agents(
      'run',
      'Goal',
      '--command',
      EDIT,
      '--profile',
      'mine',
    );
    expect([code, stderr]).toEqual([
      2,
      expect.stringMatching(/ValidationError.*\n.*manual, semi-auto, auto, supervised/),
    ]);
    expect(stderr).toContain(message);
    if (files.mine) expect((await project.agents('doctor')).stdout).toMatch(/failed +config/);
    const { sessions, config, actions, plans } = project.runtime;
    for (const attempt of [
      () => sessions.start({ profile: 'mine' }),
      () => actions.create('x', { profile: 'mine' }),
      () => config.set('automation.default_profile', 'mine'),
    ]) {
      await expect(attempt()).rejects.toMatchObject({ name: 'ValidationError' });
    }
    expect(await plans.list()).toEqual([]);
  });

  test.each([
    ['auto', '', 'has the name of a built-in one'],
    ['mine', 'name = "yours"', 'calls itself "yours"'],
    ['mine', 'overrides.require_approval_for = ["file_wrte"]', 'must be one of'],
  ])('%s.toml with `%s` is refused', async (name, text, message) => {
    const project = new Project();
    project.write({ [`.cleveragents/profiles/${name}.toml`]: `[profile]\n${text}` });
    expect((await project.json('profile', 'list')).error.message).toContain(message);
  });

  test('are listed and shown with their bases worked in', async () => {
    const project = new Project();
    project.write({
      '.cleveragents/profiles/mine.toml': '[profile]\ndescription = "Mine"\nbase = "supervised"',
    });
    expect((await project.json('profile', 'list')).map(({ name }) => name)).toHaveLength(6);
    expect((await project.agents('profile', 'show', 'mine')).stdout).toMatch(
      /mine +strategy, apply +10 +0.5 +revert +Mine/,
    );
  });
});

describe('with no terminal', () => {
  test('a leaf waits while its siblings go on, and the command says how to answer', async () => {
    const project = new Project();
    const { code, stdout } = await project.agents('run', 'Goal', '--command', DELETES_F0);
    const [plan] = await project.runtime.plans.list();
    const [{ id, subplan_id }] = plan.pending_approvals;
    expect([code, plan.state, plan.files.changed]).toEqual([4, 'SUSPENDED', 2]);
    expect(stdout).toContain(`${id}  accept the change of f0.txt, which deletes f0.txt`);
    expect(stdout).toContain(`agents plan approve ${plan.id}`);
    expect((await project.leaves(plan.id))['f0.txt']).toMatchObject({
      id: subplan_id,
      state: 'SUSPENDED',
    });
    expect((await project.agents('plan', 'review', plan.id)).stdout).toContain('deleted file mode');
    expect((await project.json('plan', 'apply', plan.id)).code).toBe(4);

    expect(await project.json('plan', 'approve', plan.id, id.slice(0, 4))).toMatchObject({
      code: 0,
      state: 'SUSPENDED',
      reason: 'It has its answers.',
      next_step: `Go on: agents plan resume ${plan.id}`,
    });
    expect((await project.json('plan', 'approve', plan.id, id)).error.message).toContain(
      'waits for no approval',
    );
    expect((await project.agents('plan', 'logs', plan.id)).stdout).toContain(`approved ${id}`);
  });

  test('each answer reaches its own leaf while the plan runs', async () => {
    const project = new Project(numbered(4));
    const host = await project.running(
      4,
      `${NOTE}; [ {file} != f3.txt ] || ${GATE}; rm {file}`,
      '--keep-going',
    );
    const show = () => project.runtime.plans.show(host.id);
    await until(async () => (await show()).pending_approvals.length === 3);
    const { pending_approvals: pending } = await show();
    const idOf = (file) => pending.find(({ summary }) => summary.includes(file)).id;
    expect((await project.json('plan', 'approve', host.id)).error.message).toContain(
      '3 approvals are pending',
    );

    await project.json('plan', 'reject', host.id, idOf('f0.txt'), '--reason', 'still used');
    await project.json('plan', 'approve', host.id, idOf('f1.txt'));
    await until(async () => (await show()).files.changed === 1);
    expect((await show()).pending_approvals.map(({ id }) => id)).toEqual([idOf('f2.txt')]);
    await project.json('plan', 'approve', host.id, '--alike');
    project.open();
    expect(await host.done).toMatchObject({
      code: 3,
      failures: [{ title: 'f0.txt', error: expect.stringContaining('still used') }],
    });
    expect([project.git('ls-files'), project.ran.length]).toEqual(['f0.txt', 4]);
  });

  test('a checkpoint is passed while the plan runs, and its rejection stops the plan and fails no leaf', async () => {
    const project = new Project(numbered(3));
    const { id } = await project.run(
      `${NOTE}; ${GATE}; ${EDIT}`,
      '--profile',
      'supervised',
      '--set',
      'automation.checkpoint_every=1',
    );
    const { plans } = project.runtime;
    const pending = async () => (await plans.show(id)).pending_approvals[0];
    await plans.approve(id);
    const done = project.json('plan', 'resume', id);
    await until(async () => project.ran.length === 1 && (await pending()));
    await plans.approve(id);
    await until(async () => project.ran.length === 2 && (await pending()));
    await plans.reject(id, (await pending()).id, 'enough');
    project.open();
    expect(await done).toMatchObject({
      code: 1,
      reason: expect.stringContaining('enough'),
      files: { changed: 2, pending: 1 },
    });
    expect(kindsOf(await project.json('plan', 'resume', id))).toEqual(['checkpoint']);
  });

  test('a rejected strategy runs nothing, and an approved Apply holds for that result alone', async () => {
    const project = new Project(numbered(1));
    const { id, pending_approvals } = await project.run(
      `${NOTE}; ${EDIT}`,
      '--profile',
      'supervised',
    );
    const { plans } = project.runtime;
    await plans.reject(id, pending_approvals[0].id);
    expect([(await plans.resume(id)).reason_code, project.ran]).toEqual(['rejected', []]);
    for (const kind of ['strategy', 'apply']) {
      expect(kindsOf(await plans.resume(id))).toEqual([kind]);
      await plans.approve(id);
    }
    const head = project.commit({ mine: '' });
    expect([kindsOf(await plans.resume(id)), project.head]).toEqual([['apply'], head]);
  });

  test('`plan apply` on a running plan leaves its questions open', async () => {
    const project = new Project(numbered(2));
    const host = await project.running(
      2,
      `${DELETES_F0}; [ {file} = f0.txt ] || ${GATE}`,
      '--no-apply',
    );
    await until(
      async () => (await project.runtime.plans.show(host.id)).pending_approvals.length === 1,
    );
    await project.json('plan', 'apply', host.id);
    project.open();
    expect(await approveAll(project, await host.done)).toEqual(['destructive after 2']);
  });

  test('a rejection outlasts a looser profile, and an approval of its kind', async () => {
    const project = new Project(numbered(2));
    const { plans } = project.runtime;
    const {
      id,
      pending_approvals: [rejected],
    } = await project.run('rm {file}', '--keep-going', '--no-apply');
    await plans.reject(id, rejected.id);
    await plans.approve(id, { alike: true });
    expect((await plans.resume(id, { profile: 'auto' })).files).toMatchObject({
      changed: 1,
      failed: 1,
    });
    expect(await plans.retry(id, { profile: 'semi-auto' })).toMatchObject({
      pending_approvals: [{ subplan_id: rejected.subplan_id }],
    });
  });

  test('a change that waited faces the validations that were added meanwhile', async () => {
    const project = new Project();
    const { id } = await project.run(DELETES_F0, '--keep-going');
    await project.runtime.plans.approve(id);
    const plan = await project.json('plan', 'resume', id, '--check', 'test -e f0.txt');
    expect(plan).toMatchObject({ code: 3, failures: [{ title: 'f0.txt' }] });
  });

  test('`notify` hears of the question and of the end, and gets their text as text', async () => {
    const project = new Project({ '$(echo).txt': '' });
    const notify = 'echo "$CLEVERAGENTS_EVENT: $CLEVERAGENTS_MESSAGE" >> "$SCRATCH/told"; false';
    const plan = await project.run('rm {file}', '--set', `automation.notify=${notify}`);
    expect(plan.stderr).toContain('The notify command failed with exit code 1.');
    await approveAll(project, plan);
    expect(project.notes('told')).toEqual([
      'needs_person: It asks to accept the change of $(echo).txt, which deletes $(echo).txt.',
      'ended: It ended as applied.',
    ]);
  });
});

describe('at a terminal', () => {
  /** Runs a plan under script(1), and gives each reply once its prompt has been shown. */
  async function converse(project, options, replies) {
    const line = `"$NODE" "$AGENTS" run Goal --command 'rm {file}' --keep-going ${options}`;
    const env = { NODE: process.execPath, AGENTS, NO_COLOR: '1', SHELL: '/bin/sh' };
    const { child, result, done } = project.spawn('script', ['-qec', line, '/dev/null'], { env });
    for (const [at, reply] of replies.entries()) {
      await until(() => result.stdout.match(/\[l\] later: |Why\? /g)?.length > at);
      child.stdin.write(typeof reply === 'function' ? await reply() : reply);
    }
    return done;
  }

  test('it shows the diff, and takes a rejection with a reason and an approval of all alike', async () => {
    const project = new Project(numbered(4));
    const { code, stdout } = await converse(project, '', [
      'what\n',
      'n\n',
      'still used\n',
      'y\n',
      'a\n',
    ]);
    expect([code, project.changed().length]).toEqual([3, 3]);
    expect(stdout).toMatch(
      /Approval \w+: accept the change[^]*deleted file mode[^]*rejected the request.*: still used/,
    );
  });

  test('it shows the command, and the plan rests while a person thinks', async () => {
    const project = new Project(numbered(1));
    const isAtRest = async () => (await project.runtime.plans.list())[0].state === 'SUSPENDED';
    const slowly = async () => (await until(isAtRest), 'y\n');
    const { code, stdout } = await converse(project, '--profile manual', [
      slowly,
      slowly,
      slowly,
      slowly,
    ]);
    expect([code, stdout]).toEqual([0, expect.stringContaining('$ rm {file}')]);
  });

  test('a prompt is withdrawn when the answer comes from elsewhere, and the plan goes on', async () => {
    const project = new Project(numbered(1));
    const { plans } = project.runtime;
    const elsewhere = async () => {
      await until(async () => (await plans.list())[0].state === 'SUSPENDED');
      await plans.approve((await plans.list())[0].id);
      return '';
    };
    const { code, stdout } = await converse(project, '', [elsewhere]);
    expect([code, stdout]).toEqual([0, expect.stringContaining('No answer was taken here')]);
  });

  test.each([
    ['later', 'l\n'],
    ['the end of input', '\x04'],
    ['Ctrl-C', '\x03'],
  ])('%s leaves the approval pending', async (_, reply) => {
    const project = new Project(numbered(1));
    const isAtRest = async () => (await project.runtime.plans.list())[0].state === 'SUSPENDED';
    const { stdout } = await converse(project, '', [async () => (await until(isAtRest), reply)]);
    expect([stdout, project.head]).toEqual([
      expect.stringContaining('agents plan approve'),
      project.base,
    ]);
  });
});
