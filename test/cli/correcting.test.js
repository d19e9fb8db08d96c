import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { join } from 'node:path';

import { describe, expect, test } from 'vitest';

import { GATE, NOTE, numbered, Project, until } from '../support/project.js';
import { addModel, calls, factsOf, inTurn, write } from '../support/scripted.js';

const FILES = { ...numbered(2, 'a/'), ...numbered(2, 'b/') };
const [A, B] = ['a', 'b'].map((folder) => [`${folder}/f0.txt`, `${folder}/f1.txt`]);
const adds = (word) => `${NOTE}; echo ${word} >> {file}`;
/** What has been added to each file. */
const added = (project) =>
  [...A, ...B].map((path) => project.read(path).trim().split('\n').slice(1).join());
const correct = (project, id, ...args) => project.json('plan', 'correct', id, ...args);

describe('a plan that waits', () => {
  test('has a subtree done again, and keeps the superseded attempt readable', async () => {
    const project = new Project(FILES);
    const { id } = await project.run(adds('"old$CLEVERAGENTS_GUIDANCE"'), '--no-apply');
    const { decision: old } = await project.json('plan', 'explain', id, A[0]);
    const guidance = `er "$(touch owned)" 'x'`;

    const { stdout } = await project.agents(
      'plan',
      'correct',
      id,
      'a',
      '--guidance',
      guidance,
      '--dry-run',
    );
    expect(stdout).toMatch(/Would run: 2 leaves\s+a\/f0.txt[^]*kept: 2 leaves\s+b\/f0.txt/);
    const plan = await correct(project, id, 'a', '--guidance', guidance);

    expect(project.ran).toEqual([...A, ...A, ...B].sort());
    expect(plan.corrections).toMatchObject([
      { mode: 'revert', title: 'a/', guidance, superseded: 2 },
    ]);
    expect(await factsOf(project, id, 'CORRECTION_APPLIED')).toMatchObject([
      { id: plan.corrections[0].id },
    ]);
    const { decision } = await project.json('plan', 'explain', id, old.id);
    expect(decision.superseded_by).toBe(plan.corrections[0].id);
    expect((await project.json('plan', 'diff', id, old.id)).patch).toMatch(/^\+old$/m);
    for (const args of [
      ['explain', id, old.id],
      ['decisions', id],
    ])
      expect((await project.agents('plan', ...args)).stdout).toMatch(/superseded/i);
    await project.agents('plan', 'apply', id);
    expect(added(project)).toEqual([`old${guidance}`, `old${guidance}`, 'old', 'old']);
  });

  test('gets a fix on top with append, which goes when the work under it is reverted', async () => {
    const project = new Project(FILES);
    const { id } = await project.run(adds('old'), '--no-apply');
    await correct(project, id, 'a', '--mode', 'append', '--command', adds('fix'));
    await correct(project, id, A[0], '--mode', 'append', '--command', adds('more'));
    await correct(project, id, A[1], '--command', adds('new'));
    const plan = await project.json('plan', 'apply', id);
    expect(added(project)).toEqual(['old,fix,more', 'new', 'old', 'old']);
    expect(plan.files).toMatchObject({ changed: 4, total: 4 });
  });

  test('has its scope corrected, and only the new leaves run', async () => {
    const project = new Project(FILES);
    const { id } = await project.json(
      'run',
      'The goal',
      '--files',
      'a',
      '--command',
      adds('old'),
      '--no-apply',
    );
    const wish = ['scope-1', '--files', '**', '--exclude', A[0]];
    const preview = await correct(project, id, ...wish, '--dry-run');
    expect(preview.redone.map(({ title }) => title)).toEqual(B);
    await correct(project, id, ...wish);
    await project.agents('plan', 'apply', id);
    expect(project.ran).toEqual([...A, ...B]);
    expect(added(project)).toEqual(['', 'old', 'old', 'old']);
  });

  test('runs its after step again, and takes back a piece that was applied', async () => {
    const project = new Project(FILES);
    const after = ['--after', 'cat a/* > all'];
    const { id } = await project.run(
      `[ {file} != ${B[1]} ] && ${adds('old').replace(';', ' &&')}`,
      ...after,
      '--keep-going',
      '--no-apply',
    );
    await project.agents('plan', 'apply', id, '--ready');
    expect(added(project)).toEqual(['old', 'old', 'old', '']);
    await correct(project, id, B[1], '--command', adds('new'));
    await correct(project, id, A[0], '--command', adds('new'));
    await project.agents('plan', 'apply', id);
    expect(added(project)).toEqual(['new', 'old', 'old', 'new']);
    expect(project.read('all')).toBe('0\nnew\n1\nold\n');
  });

  test('runs an after step again that a piece has applied', async () => {
    const project = new Project(FILES);
    const { id } = await project.run(adds('old'), '--after', 'cat a/* > all', '--no-apply');
    await project.agents('plan', 'apply', id, '--ready');
    for (const path of A) await correct(project, id, path, '--command', adds('new'));
    await project.agents('plan', 'apply', id);
    expect(project.read('all')).toBe('0\nnew\n1\nnew\n');
  });

  test('refuses a slip of the hand, and supersedes nothing', async () => {
    const project = new Project(FILES);
    const { id } = await project.run(adds('old'), '--invariant', 'forbid=x', '--no-apply');
    for (const [args, words] of [
      [['absent.txt'], 'no decision, subplan or file'],
      [['a', '--mode', 'append'], 'needs to know what to do'],
      [['a', '--guidance', 'x'.repeat(16_001)], 'up to 16000 characters'],
      [['a', '--files', 'b'], 'the whole tree is built again'],
      [['scope-1', '--files', 'absent/**'], 'absent/**'],
      [['a', '--model', 'absent'], 'absent'],
      [['resource-1'], 'rests on its repository'],
      [['invariant-1'], 'is a setting'],
    ]) {
      const { code, error } = await correct(project, id, ...args);
      expect([code, error.message]).toEqual([2, expect.stringContaining(words)]);
    }
    expect(await project.json('plan', 'show', id)).toMatchObject({
      corrections: [],
      files: { changed: 4 },
    });
  });
});

test.each([true, false])(
  'a model that was set up since can correct (applied: %s)',
  async (isApplied) => {
    const project = new Project(numbered(1));
    const { id } = await project.run(adds('old'), ...(isApplied ? [] : ['--no-apply']));
    const options = ['f0.txt', '--model', 'local', '--set', 'reflection.rounds=0'];
    expect((await correct(project, id, ...options)).error.message).toContain('No model is named');
    await addModel(project, inTurn(calls(write('f0.txt'))));
    const plan = await correct(project, id, ...options);
    expect([plan.code, (await project.json('plan', 'diff', plan.id)).patch]).toEqual([
      0,
      expect.stringContaining('+edited'),
    ]);
  },
);

test('a running plan is corrected from another process, and its other workers go on', async () => {
  const project = new Project(FILES);
  const command = `${adds('old')}; case {file} in */f1.txt) ${GATE};; esac`;
  const { id, done } = await project.running(4, command, '--parallel', '4');
  const { code, stderr } = await correct(project, id, 'a', '--command', adds('new'), '--detach');
  expect([code, stderr]).toEqual([0, expect.stringMatching(/first lets \d other workers? finish/)]);
  project.open();
  expect((await done).outcome).toBe('applied');
  expect(project.ran).toEqual([...A, ...A, ...B].sort());
  expect(added(project)).toEqual(['new', 'new', 'old', 'old']);
});

test('a takeover that another correction undoes at once says so', async () => {
  const project = new Project(numbered(2));
  const { id, done } = await project.running(2, `${adds('old')}; ${GATE}`);
  const [begun, second] = ['"$SCRATCH/begun"', GATE.replace('gate', 'second')];
  const command = `touch ${begun}; ${second}; ${adds('new')}`;
  let correcting;
  // It blocks this process, which thus next reads the plan with both corrections made.
  const onWait = () => {
    project.open();
    correcting = project.start('plan', 'correct', id, 'f0.txt', '--command', command, { env: {} });
    const script = `until [ -e ${begun} ]; do sleep 0.05; done`;
    execFileSync('sh', ['-c', script], { env: project.env, timeout: 90_000 });
  };
  await expect(project.runtime.plans.take(id, 'f0.txt', { onWait })).rejects.toMatchObject({
    code: 'wrong_state',
    message: 'Another correction took f0.txt back just as you took it over.',
  });
  project.open('second');
  await Promise.all([done, correcting.done]);
  expect(project.read('f0.txt')).toBe('0\nnew\n');
});

test('an ERRORED plan is corrected, and a kill half-way loses nothing', async () => {
  const project = new Project(FILES);
  const { id, state } = await project.run(adds('old'), '--final', '! grep -q old a/*');
  expect(state).toBe('ERRORED');
  const command = `${adds('new')}; [ {file} = ${A[0]} ] || ${GATE}`;
  const { child, done } = project.start(
    'plan',
    'correct',
    id,
    'a',
    '--command',
    command,
    '--parallel',
    '2',
  );
  await until(
    async () =>
      project.ran.length === 6 && (await factsOf(project, id, 'CHANGE_SUBMITTED')).length === 5,
  );
  child.kill('SIGKILL');
  await done;
  project.open();
  expect(await project.json('plan', 'resume', id)).toMatchObject({ outcome: 'applied' });
  expect(project.ran).toEqual([...A, ...A, A[1], ...B].sort());
  expect(added(project)).toEqual(['new', 'new', 'old', 'old']);
});

test('a preview counts a failed leaf neither as kept nor as still to run', async () => {
  const project = new Project(numbered(3));
  const { id } = await project.run(
    `[ {file} != f2.txt ] || exit 1; ${adds('old')}`,
    '--keep-going',
  );
  expect(await correct(project, id, 'f0.txt', '--dry-run')).toMatchObject({
    kept: [{ title: 'f1.txt' }],
    pending: 0,
  });
});

test('an applied plan is corrected by a follow-up, which keeps what was committed since', async () => {
  const project = new Project(FILES);
  const { id } = await project.run(adds('old'));
  project.commit({ 'mine.md': 'mine\n' });
  expect(await correct(project, id, 'a', '--dry-run')).toMatchObject({ is_follow_up: true });
  const second = await correct(project, id, 'a', '--command', adds('new'));
  expect(second).toMatchObject({ outcome: 'applied', follows: id });
  expect((await project.json('plan', 'show', id)).corrections).toMatchObject([
    { follow_up: second.id },
  ]);
  await correct(project, id, B[0], '--mode', 'append', '--command', adds('fix'));
  expect(added(project)).toEqual(['new', 'new', 'old,fix', 'old']);

  expect((await correct(project, id, A[0])).error.hint).toContain(second.id);
  await correct(project, second.id, A[0], '--command', adds('newer'));
  expect(added(project)).toEqual(['newer', 'new', 'old,fix', 'old']);
  expect(project.read('mine.md')).toBe('mine\n');

  project.commit({ [B[1]]: '1\nby hand\n' });
  const clash = await correct(project, id, B[1], '--command', adds('new'));
  expect([clash.code, clash.failures[0].error]).toEqual([
    1,
    expect.stringContaining('--mode append'),
  ]);
  expect(added(project)[3]).toBe('by hand');
});

test('a person takes over a leaf, and their work is validated like any other', async () => {
  const project = new Project(FILES);
  const command = `${adds('old')}; [ {file} != ${A[0]} ] || echo bad >> {file}`;
  const { id } = await project.run(
    command,
    '--validate',
    '! grep -r bad a b',
    '--keep-going',
    '--no-apply',
  );
  const take = async () => (await project.agents('plan', 'take', id, A[0])).stdout.trim();
  const handBack = async (folder, files) => {
    for (const [path, text] of Object.entries(files)) fs.writeFileSync(join(folder, path), text);
    return project.json('plan', 'hand-back', id, A[0]);
  };
  expect((await project.json('plan', 'take', id, 'a')).error.message).toContain('is a group');
  expect((await project.json('plan', 'hand-back', id, A[0])).error.message).toContain(
    'Nobody has taken',
  );

  const folder = await take();
  expect(fs.readFileSync(join(folder, A[0]), 'utf8')).toBe('0\nold\nbad\n');
  expect(await project.json('plan', 'resume', id)).toMatchObject({
    code: 4,
    reason_code: 'taken_over',
  });
  expect(await take()).toBe(folder);
  expect((await handBack(folder, { [A[0]]: '0\nstill bad\n' })).failures[0].output).toContain(
    'still bad',
  );
  expect((await project.agents('plan', 'show', id)).stdout).toContain(
    `by hand: agents plan take ${id}`,
  );
  const stray = await handBack(await take(), { [A[0]]: '0\ngood\n', 'stray.md': '' });
  expect(stray.failures[0].error).toContain('stray.md');

  const last = await take();
  fs.rmSync(join(last, 'stray.md'));
  expect((await handBack(last, {})).failures).toEqual([]);
  await project.agents('plan', 'apply', id);
  expect(added(project)).toEqual(['good', 'old', 'old', 'old']);
  expect(project.ran).toEqual([...A, ...B]);
  const { decision, related } = await project.json('plan', 'explain', id, A[0]);
  expect([...related, decision].map(({ by }) => by)).toEqual(['rule', 'user', 'user', 'user']);
  await project.agents('plan', 'prune');
  expect(fs.existsSync(last)).toBe(false);
});

test('a takeover ends only by a correction that names it, and no work by hand is lost', async () => {
  const project = new Project({ ...FILES, shared: '' });
  const { id } = await project.run(
    adds('old'),
    '--set',
    'scope.write=["shared"]',
    '--keep-going',
    '--no-apply',
  );
  const { path } = await project.json('plan', 'take', id, A[0]);
  fs.writeFileSync(join(path, 'shared'), 'mine\n');
  for (const args of [['a'], ['scope-1', '--exclude', B[0]]])
    expect((await correct(project, id, ...args)).error.hint).toContain('Hand it back first');

  await correct(project, id, B[0], '--command', 'echo theirs > shared # {file}');
  const { failures } = await project.json('plan', 'hand-back', id, A[0]);
  expect(failures[0].error).toContain('conflicts with other work in shared');
  expect(
    (await correct(project, id, 'a', '--mode', 'append', '--guidance', 'More')).error.message,
  ).toContain('has failed');
  const again = await project.json('plan', 'take', id, A[0]);
  expect(again.stderr).toContain(`still in ${path}`);
  expect(fs.readFileSync(join(again.path, 'shared'), 'utf8')).toBe('theirs\n');
});

test('work that a follow-up takes back stays out, also after a takeover', async () => {
  const project = new Project(FILES);
  const first = await project.run(adds('old'));
  const { id } = await correct(project, first.id, A[0], '--command', adds('new'), '--no-apply');
  await project.agents('plan', 'take', id, A[0]);
  await project.agents('plan', 'hand-back', id, A[0]);
  await correct(project, id, A[0], '--command', adds('newer'));
  await project.agents('plan', 'apply', id);
  expect(added(project)[0]).toBe('newer');
});

test('a correction that comes while Apply is checking is made before the branch moves', async () => {
  const project = new Project(FILES);
  const check = `echo yes >> "$SCRATCH/checks"; grep -q new ${A[0]} || ${GATE}`;
  const invariant = `invariants=[{name="slow", when="apply", check='${check}'}]`;
  const { id, done } = await project.running(4, adds('old'), '--set', invariant);
  await until(() => project.notes('checks').length > 0);
  await correct(project, id, A[0], '--command', adds('new'));
  expect((await done).outcome).toBe('applied');
  expect([project.git('rev-parse', 'HEAD~'), added(project)[0]]).toEqual([project.base, 'new']);
});

describe('a leaf that needs the corrected work', () => {
  /** b.js notes how many lines a.js has, and is checked against that. */
  const SOURCES = { 'a.js': '', 'b.js': "import './a.js';\n", 'c.js': "import './a.js';\n" };
  const counting = (forA) => [
    ...['run', 'The goal', '--files', '*.js', '--set', 'scope.order=dependencies'],
    ...[
      '--command',
      `${NOTE}; if [ {file} = a.js ]; then ${forA}; else echo "// $(wc -l < a.js)" >> {file}; fi`,
    ],
    ...['--check', '[ {file} != b.js ] || grep -qx "// $(wc -l < a.js)" b.js'],
  ];
  const twoLines = ['--command', 'seq 2 >> {file}'];

  test.each([
    ['that had changed nothing', ':', [], 2],
    ['with a fix on top', 'echo 1 >> a.js', ['--mode', 'append'], 3],
    [
      'with a fix on top, under a group validation',
      'echo 1 >> a.js',
      ['--mode', 'append'],
      3,
      '--set',
      'validations=[{run="true",when="group"}]',
    ],
  ])('%s is redone only if it fails', async (_, forA, mode, lines, ...more) => {
    const project = new Project(SOURCES);
    const { id } = await project.json(...counting(forA), ...more, '--no-apply');
    const preview = await correct(project, id, 'a.js', ...mode, ...twoLines, '--dry-run');
    expect(preview.revalidated.map(({ title }) => title)).toEqual(['b.js', 'c.js']);
    await correct(project, id, 'a.js', ...mode, ...twoLines);
    await project.agents('plan', 'apply', id);
    expect(project.read('b.js')).toContain(`// ${lines}`);
    expect(project.ran).toEqual(['a.js', 'b.js', 'b.js', 'c.js']);
  });

  test('and is applied already gets a warning', async () => {
    const project = new Project(SOURCES);
    const { id } = await project.json(...counting('echo 1 >> a.js'));
    expect((await correct(project, id, 'a.js', ...twoLines)).stderr).toMatch(
      /Applied work builds on this.*b.js, c.js/,
    );
  });
});

test('a follow-up runs the after step as it was corrected', async () => {
  const project = new Project(FILES);
  const { id } = await project.run(adds('old'), '--after', 'echo wrong > all', '--no-apply');
  await correct(project, id, 'after', '--command', 'cat a/* > all');
  await correct(project, id, 'after', '--mode', 'append', '--command', 'echo end >> all');
  await project.agents('plan', 'apply', id);
  expect((await correct(project, id, A[0], '--dry-run')).redone.at(-1).subplan_id).toBe('after');
  expect((await correct(project, id, A[0], '--command', adds('new'))).findings).toEqual([]);
  expect(project.read('all')).toBe('0\nnew\n1\nold\nend\n');
});

test.each([
  [1, 'Run the rest'],
  [5, 'No leaf is left to run. Finish the plan'],
])('after a pilot of %i in 2 leaves, the next step is "%s"', async (size, step) => {
  const { id, next_step } = await new Project(numbered(2)).run(adds('old'), '--pilot', `${size}`);
  expect(next_step).toContain(`${step}: agents plan resume ${id}`);
});

test('a pilot that is corrected waits again, and a file stands for its fixes too', async () => {
  const project = new Project(FILES);
  const { id } = await project.run(adds('old'), '--pilot', '1');
  const [file] = project.ran;
  for (const [mode, word] of [
    ['revert', 'new'],
    ['append', 'fix'],
  ]) {
    const plan = await correct(project, id, file, '--mode', mode, '--command', adds(word));
    expect(plan.reason_code).toBe('pilot_finished');
  }
  expect(project.ran).toEqual([file, file, file]);
  expect((await project.json('plan', 'diff', id, file)).patch).toMatch(/\+new[^]*\+fix/);
  const { path } = await project.json('plan', 'take', id, file);
  expect(fs.readFileSync(join(path, file), 'utf8')).toContain('new\nfix\n');
  expect((await project.json('plan', 'hand-back', id, file)).reason_code).toBe('pilot_finished');
  await project.agents('plan', 'resume', id);
  expect(added(project).sort()).toEqual(['new,fix', 'old', 'old', 'old']);
});

test('an undo that conflicts with the follow-up of a correction names that, and works after its undo', async () => {
  const project = new Project({ 'a.txt': '' });
  const { plans } = project.runtime;
  const settingsOf = (word) => ({ workers: [{ run: `echo ${word} > {file}` }] });
  const first = await plans.run('Goal', { settings: settingsOf('old') });
  const second = await plans.correct(first.id, 'a.txt', { settings: settingsOf('new') });

  await expect(plans.undo(first.id)).rejects.toMatchObject({
    code: 'conflict',
    hint: expect.stringContaining(`agents plan undo ${second.id}`),
  });
  for (const { id } of [second, first]) await plans.undo(id);
  expect(project.read('a.txt')).toBe('');
});

test('a takeover and a correction from before the first leaf outlast a move of the branch', async () => {
  const project = new Project(numbered(2));
  const { plans } = project.runtime;
  const workers = (word) => [{ run: `echo ${word} >> {file}` }];
  const budget = (max_file_writes) => ({ guards: { budget: { max_file_writes } } });
  const { id } = await plans.run('Goal', { settings: { workers: workers('old'), ...budget(0) } });
  const { path } = await plans.take(id, 'f0.txt');
  project.commit({ other: '' });
  await plans.correct(id, 'f1.txt', { settings: { workers: workers('new'), ...budget(9) } });

  fs.appendFileSync(join(path, 'f0.txt'), 'mine\n');
  expect(await plans.handBack(id, 'f0.txt')).toMatchObject({ outcome: 'applied' });
  expect([project.read('f0.txt'), project.read('f1.txt')]).toEqual(['0\nmine\n', '1\nnew\n']);
});
