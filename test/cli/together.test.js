import { availableParallelism } from 'node:os';

import { describe, expect, inject, test } from 'vitest';

import { EDIT, GATE, NOTE, numbered, Project, until } from '../support/project.js';

const validations = (...list) => [
  '--set',
  `validations=[${list.map((one) => `{${Object.entries(one).map(([key, value]) => `${key}=${JSON.stringify(value)}`)}}`)}]`,
];
const runsOf = (plan, name) => plan.validations.find((one) => one.name === name).runs;
/** Passes when the two files are both edited, or neither is. */
const inStep = (a, b) => `[ "$(grep -c edited ${a})" = "$(grep -c edited ${b})" ]`;

describe('steps', () => {
  const STEPS = [
    ...[
      '--before',
      'echo before >> "$SCRATCH/steps"; echo "echo edited >> \\$1" > tool; chmod +x tool',
    ],
    ...['--after', 'echo after >> "$SCRATCH/steps"; rm tool; cat *.txt > all'],
    ...['--profile', 'auto'],
  ];

  test('run once, first and last, and are committed like any change', async () => {
    const project = new Project();
    const plan = await project.run('./tool {file}', ...STEPS, '--set', 'apply.commits=leaf');
    expect(plan).toMatchObject({ code: 0, outcome: 'applied', files: { total: 3, changed: 3 } });
    expect(project.notes('steps')).toEqual(['before', 'after']);
    expect(project.read('all')).toBe('0\nedited\n1\nedited\n2\nedited\n');
    const subjects = project.git('log', '--format=%s', `${project.base}..`).split('\n');
    expect([subjects.length, subjects[0], subjects[4]]).toEqual([
      5,
      'The goal: the after step',
      'The goal: the before step',
    ]);
  });

  test('`after` waits for the last file, also across follow-up plans', async () => {
    const project = new Project();
    const plan = await project.run(
      '[ {file} = f0.txt ] && ./tool {file}',
      ...STEPS,
      '--keep-going',
    );
    expect([plan.code, project.has('tool')]).toEqual([3, true]);
    expect((await project.leaves(plan.id))['the after step'].error).toMatch(/waits for f[12].txt/);
    const retry = (...names) =>
      project.json('plan', 'retry', plan.id, ...names, '--command', './tool {file}');
    expect((await retry('after')).error.message).toContain('waits for the other leaves');
    expect([(await retry('f1.txt')).code, project.has('tool')]).toEqual([0, true]);
    expect([(await retry()).code, project.has('tool')]).toEqual([0, false]);
    expect(project.notes('steps')).toEqual(['before', 'after']);
  });

  test('a failed `after` is retried alone', async () => {
    const project = new Project();
    const plan = await project.run(`${NOTE}; ${EDIT}`, '--after', 'false', '--keep-going');
    expect(plan).toMatchObject({ code: 3, failures: [{ title: 'the after step' }] });
    expect(plan.next_step).toContain('with --after for another step');
    expect((await project.json('plan', 'retry', plan.id, '--after', 'touch done')).code).toBe(0);
    expect([project.has('done'), project.ran.length]).toEqual([true, 3]);
  });

  test('`before` alone is no result, and no step may touch a protected path', async () => {
    const project = new Project({ ...numbered(1), 'test/t': '' });
    expect(await project.run('false', ...STEPS, '--keep-going')).toMatchObject({
      code: 1,
      reason_code: 'nothing_passed',
    });
    for (const step of ['--before', '--fixup', '--after']) {
      const plan = await project.run(EDIT, step, 'rm test/t', '--protect', 'test');
      expect(plan.failures[0].error).toContain('changed protected paths: test/t');
    }
    expect(project.head).toBe(project.base);
  });

  test('one whose command changes runs again, and `after` also follows a leaf that is redone', async () => {
    const project = new Project(numbered(2));
    const complete = ['--final', '[ ! -e all ] || [ "$(grep -c edited all)" = 3 ]'];
    const { id } = await project.run(
      `${NOTE}; ${EDIT}`,
      '--before',
      'touch old',
      '--after',
      'touch all',
      ...complete,
    );
    const steps = ['--before', 'touch new', '--after', 'cat *.txt > all'];
    expect((await project.json('plan', 'resume', id, ...steps)).reason_code).toBe('final_failed');
    expect(
      (await project.json('plan', 'retry', id, 'f0.txt', '--command', `${EDIT}; ${EDIT}`)).code,
    ).toBe(0);
    expect([project.changed(), project.ran.length]).toEqual([
      ['all', 'f0.txt', 'f1.txt', 'new'],
      2,
    ]);
  });

  test('one that is added to a finished plan still runs', async () => {
    const project = new Project();
    const { id } = await project.run(`${NOTE}; ${EDIT}`, '--no-apply');
    await project.json('plan', 'resume', id, '--after', 'touch done');
    expect((await project.json('plan', 'apply', id)).code).toBe(0);
    expect([project.has('done'), project.ran.length]).toEqual([true, 3]);
  });
});

describe('fixup', () => {
  const INDEXED = ['--fixup', 'ls *.md > index', '--validate', 'ls *.md 2>/dev/null | cmp - index'];
  const RENAME = ['--output', '{stem}.md', '--command', `${NOTE}; mv {file} {output}`];
  const port = (project, ...args) =>
    project.json('run', 'Goal', '--files', '*.txt', ...RENAME, ...args);

  test('keeps a shared file up to date, with no leaf redone, also on a branch that has moved', async () => {
    const project = new Project({ ...numbered(20), index: '' });
    const { id } = await port(project, ...INDEXED, '--no-apply', '--set', 'apply.commits=leaf');
    project.commit({ 'mine.md': '', index: 'mine.md\n' });
    expect(await project.json('plan', 'apply', id)).toMatchObject({
      code: 0,
      files: { changed: 20 },
    });
    expect([project.read('index').split('\n').length - 1, project.ran.length]).toEqual([21, 20]);
    expect(project.git('log', '-1', '--format=%s')).toBe('Goal: fixup');
  });

  test('a change that breaks it is found and turned down', async () => {
    const project = new Project(numbered(6));
    const plan = await port(project, '--fixup', '! grep -H 3 {files}', '--keep-going');
    expect(plan).toMatchObject({
      code: 3,
      failures: [
        { title: 'f3.txt', error: 'the fixup failed with exit code 1', output: 'f3.md:3' },
      ],
    });
    expect((await project.agents('plan', 'logs', plan.id)).stdout).toContain(
      'FIXUP_RAN  fixup (exit 1',
    );
  });

  test('can repair a lock file that the set-up would choke on', async () => {
    const project = new Project({ 'package.json': '1\n', 'x.lock': '1\n' });
    const plan = await project.json(
      ...['run', 'Goal', '--files', 'package.json', '--command', EDIT, '--validate', 'true'],
      ...['--fixup', 'cp package.json x.lock', '--set', 'workspace.setup=cmp package.json x.lock'],
    );
    expect([plan.code, project.read('x.lock')]).toEqual([0, '1\nedited\n']);
  });
});

describe('a group validation', () => {
  const FILES = { ...numbered(2, 'a/'), ...numbered(2, 'b/'), ...numbered(2, 'c/') };
  const pair = inStep('$CLEVERAGENTS_GROUP/f0.txt', '$CLEVERAGENTS_GROUP/f1.txt');
  const GROUP = validations({ name: 'pair', when: 'group', run: `${pair} && ! grep BAD {files}` });

  test('accepts changes that pass only together, and turns a group down whole', async () => {
    const project = new Project(FILES);
    const worker = `${EDIT}; [ {file} != b/f1.txt ] || echo BAD >> {file}`;
    const plan = await project.run(worker, ...GROUP, '--keep-going', '--parallel', '1');
    expect(plan).toMatchObject({ code: 3, files: { changed: 4, failed: 2 } });
    expect(project.changed()).toEqual(['a/f0.txt', 'a/f1.txt', 'c/f0.txt', 'c/f1.txt']);
    expect(plan.failures.map(({ output }) => output)).toEqual(['b/f1.txt:BAD', 'b/f1.txt:BAD']);
  });

  test('holds back the companions of a failed leaf, and a retry keeps their work', async () => {
    const project = new Project(FILES);
    const worker = `${NOTE}; [ {file} != b/f1.txt -o -e "$SCRATCH/gate" ] && ${EDIT}`;
    const plan = await project.run(worker, ...GROUP, '--keep-going', '--no-apply');
    expect(plan).toMatchObject({ code: 3, files: { changed: 4, failed: 1, pending: 1 } });
    expect((await project.leaves(plan.id))['b/f0.txt'].error).toBe(
      'waits for b/f1.txt, which failed',
    );
    project.open();
    expect(await project.json('plan', 'retry', plan.id)).toMatchObject({
      code: 0,
      files: { changed: 6 },
    });
    expect(project.ran.filter((file) => file.startsWith('b/'))).toEqual([
      'b/f0.txt',
      'b/f1.txt',
      'b/f1.txt',
    ]);
  });

  test('a follow-up for one leaf takes its whole group', async () => {
    const project = new Project(FILES);
    const { id } = await project.run(`[ {file} != b/f1.txt ] && ${EDIT}`, ...GROUP, '--keep-going');
    const plan = await project.json('plan', 'retry', id, 'b/f1.txt', '--command', EDIT);
    expect(plan).toMatchObject({ code: 0, files: { changed: 2 } });
  });

  test("that takes the group's name has no baseline", async () => {
    const named = validations({ when: 'group', run: 'test -d "$CLEVERAGENTS_GROUP"' });
    expect((await new Project(FILES).run(EDIT, ...named)).code).toBe(0);
  });

  test('lets a leaf build on its unmerged needs, and joins groups that need each other', async () => {
    const needs = (path) => `require('../${path}');\n`;
    const project = new Project({
      'a/1.js': '',
      'b/2.js': needs('a/1'),
      'a/3.js': needs('b/2'),
      'a/4.js': needs('a/3'),
      'c/5.js': needs('a/4'),
    });
    const plan = await project.json(
      ...['run', 'Goal', '--files', '**/*.js', '--set', 'scope.order=dependencies'],
      ...['--command', 'n=$(cat */*.js | grep -c seen); echo "// seen $n" >> {file}'],
      ...validations({
        when: 'group',
        run: 'echo $CLEVERAGENTS_GROUP {files} $(git grep -l seen | wc -l) >> "$SCRATCH/ran"',
      }),
    );
    expect([plan.code, project.ran]).toEqual([
      0,
      ['a a/1.js a/3.js a/4.js 4', 'b b/2.js 4', 'c c/5.js 5'],
    ]);
    expect(project.git('grep', '-ho', 'seen.*').split('\n')).toEqual(
      [0, 2, 3, 1, 4].map((n) => `seen ${n}`),
    );
  });

  test('redoes only the leaves that conflict inside a group', async () => {
    const project = new Project({ ...numbered(4, 'a/'), log: '' });
    const plan = await project.run(
      `${NOTE}; ${EDIT}; echo {file} >> log`,
      ...GROUP,
      '--set',
      'scope.write=log',
    );
    expect([plan.code, project.ran.length]).toEqual([0, 7]);
    expect(project.read('log').trim().split('\n').sort()).toEqual(Object.keys(numbered(4, 'a/')));
  });

  test('a pilot takes whole groups', async () => {
    const project = new Project(FILES);
    const plan = await project.run(EDIT, ...GROUP, '--pilot', '1', '--before', 'touch ground');
    expect(plan).toMatchObject({ code: 4, files: { changed: 2, pending: 4 } });
    expect(await project.json('plan', 'resume', plan.id)).toMatchObject({
      code: 0,
      files: { changed: 6 },
    });
  });
});

describe('a leaf validation with {files}', () => {
  const WORKER = `${EDIT}; case {file} in f7.txt|f21.txt) echo BAD >> {file};; esac`;

  test.each([
    ['names the files', '! grep -H BAD {files}', 12],
    ['names nothing', '! grep -q BAD {files}', 26],
  ])('judges many leaves in a run, and finds the culprits if it %s', async (_, check, most) => {
    const project = new Project(numbered(40));
    const plan = await project.run(WORKER, '--check', check, '--keep-going');
    expect(plan.failures.map(({ title }) => title).sort()).toEqual(['f21.txt', 'f7.txt']);
    expect(plan.files.changed).toBe(38);
    expect(runsOf(plan, check)).toBeLessThanOrEqual(most);
  });

  test('judges each alone with batch = false', async () => {
    const plan = await new Project(numbered(5)).run(
      EDIT,
      ...validations({ run: 'ls {files}', when: 'leaf', batch: false }),
    );
    expect(runsOf(plan, 'ls {files}')).toBe(5);
  });

  test('still judges changes that conflict with each other', async () => {
    const project = new Project({ ...numbered(3), log: '' });
    const worker = 'echo {file} >> log; echo edited{file} >> {file}';
    const plan = await project.run(
      worker,
      '--set',
      'scope.write=log',
      '--check',
      '! grep editedf1 {files}',
      '--keep-going',
    );
    expect(plan).toMatchObject({ code: 3, files: { changed: 2 }, failures: [{ title: 'f1.txt' }] });
  });
});

describe('a baseline that is expected to fail', () => {
  const COMPLETE = { name: 'complete', run: '! grep -L edited *.txt | grep .', baseline: 'fail' };

  test('blocks no merge, and has to pass in the end', async () => {
    const project = new Project();
    const lazy = await project.run(`[ {file} = f1.txt ] || ${EDIT}`, ...validations(COMPLETE));
    expect(lazy).toMatchObject({
      code: 1,
      reason_code: 'final_failed',
      files: { changed: 2 },
      suspects: [{ title: 'f1.txt' }],
    });
    const plan = await project.json('plan', 'retry', lazy.id, 'f1.txt', '--command', EDIT);
    expect(plan).toMatchObject({ code: 0, files: { changed: 3 } });
  });

  test('has to pass on all files in the end, although it passed on those of a later batch', async () => {
    const project = new Project({ 'a.js': '', 'b.js': "require('./a');\n" });
    const plan = await project.json(
      ...['run', 'Goal', '--files', '*.js', '--set', 'scope.order=dependencies'],
      ...['--command', 'echo // {file} >> {file}'],
      ...validations({ run: '! grep -H a.js {files}', baseline: 'fail' }),
    );
    expect(plan).toMatchObject({ reason_code: 'final_failed', suspects: [{ title: 'a.js' }] });
  });

  test('guards the queue once it has passed', async () => {
    const project = new Project(numbered(5));
    const build = { run: 'test -e manifest && ! grep -H BAD *.txt', baseline: 'fail' };
    const worker = `${EDIT}; [ {file} != f2.txt ] || echo BAD >> {file}`;
    const plan = await project.run(
      worker,
      ...validations(build),
      '--before',
      'touch manifest',
      '--keep-going',
    );
    expect(plan).toMatchObject({ code: 3, failures: [{ title: 'f2.txt' }] });
    expect(plan.stderr).toContain('The baseline is as expected.');
  });

  test('is reported if it passes already, and `skip` runs none', async () => {
    const skipped = { run: 'grep -q edited f0.txt', baseline: 'skip' };
    const plan = await new Project(numbered(1)).run(
      EDIT,
      ...validations({ run: 'true', baseline: 'fail' }, skipped),
    );
    expect([plan.code, runsOf(plan, skipped.run)]).toEqual([0, 1]);
    expect(plan.stderr).toContain('Expected to fail, and passes already: true.');
  });
});

describe('rejected changes', () => {
  /** Each leaf but `first` waits for the gate, which opens once `first` has been turned down. */
  async function firstAlone(project, first, worker, ...args) {
    const host = await project.running(
      1,
      `${NOTE}; [ {file} = ${first} ] || ${GATE}; ${worker}`,
      '--keep-going',
      ...args,
    );
    await until(async () => (await project.runtime.plans.show(host.id)).leaves.failed === 1);
    project.open();
    return host.done;
  }

  test.each([
    ['names', '-H'],
    ['does not name', '-q'],
  ])('pass together in the end, beside a bad one that the output %s', async (_, flag) => {
    const project = new Project(numbered(4));
    const worker = `${EDIT}; [ {file} != f2.txt ] || echo BAD >> {file}`;
    const plan = await firstAlone(
      project,
      'f0.txt',
      worker,
      '--validate',
      `! grep ${flag} BAD *.txt && ${inStep('f0.txt', 'f1.txt')}`,
    );
    expect(plan).toMatchObject({ code: 3, failures: [{ title: 'f2.txt' }] });
    expect(project.changed()).toEqual(['f0.txt', 'f1.txt', 'f3.txt']);
    expect(project.ran).toHaveLength(4);
  });

  test('pass together once more, when the head is built again', async () => {
    const project = new Project({ 'f0.txt': '', 'f1.txt': '' });
    const { id } = await firstAlone(
      project,
      'f0.txt',
      EDIT,
      '--validate',
      inStep('f0.txt', 'f1.txt'),
      '--no-apply',
    );
    // While this stands, whatever the queue tries first fails, so that it parts the two.
    const spoiler = '! grep -q edited *.txt || ! mkdir "$SCRATCH/once"';
    await project.json(
      'plan',
      'resume',
      id,
      '--validate',
      `(${spoiler}) && ${inStep('f0.txt', 'f1.txt')}`,
    );
    expect(await project.json('plan', 'apply', id)).toMatchObject({
      code: 0,
      files: { changed: 2 },
    });
    expect(project.ran).toHaveLength(2);
  });

  test.skipIf(inject('missing').includes('sandbox') || availableParallelism() < 2)(
    'get their second chance beside the last batch, and no run is made twice',
    async () => {
      const project = new Project(numbered(2));
      // The last batch passes only once a run has started that holds both changes.
      const validation = `case $(grep -l edited *.txt | xargs) in
      f0.txt) false;; f1.txt) ${GATE.replace('gate', 'both')};; f0*f1*) echo >> "$SCRATCH/both";; esac`;
      const plan = await firstAlone(project, 'f0.txt', EDIT, '--validate', validation);
      expect([plan.code, project.notes('both').length]).toEqual([0, 1]);
    },
  );

  test('one that only came too early passes on the final head, and what waited for it runs', async () => {
    const project = new Project(numbered(2));
    const needsOther = '! grep -q edited f0.txt || grep -q edited f1.txt';
    const plan = await firstAlone(
      project,
      'f0.txt',
      EDIT,
      '--validate',
      needsOther,
      '--after',
      'touch done',
    );
    expect(plan).toMatchObject({ code: 0, outcome: 'applied', failures: [] });
    expect(project.changed()).toEqual(['done', 'f0.txt', 'f1.txt']);
  });
});

test('a failed final validation keeps all the work, and names the leaves that its output points to', async () => {
  const project = new Project(numbered(12, 'crate/src/'));
  const worker = `${NOTE}; ${EDIT}; [ {file} != crate/src/f1.txt ] || echo BAD >> {file}`;
  const plan = await project.run(
    worker,
    '--final',
    'cd crate; echo checking src/f0.txt; ! grep -n BAD src/*',
  );
  expect(plan).toMatchObject({
    code: 1,
    state: 'ERRORED',
    files: { changed: 12 },
    suspects: [{ title: 'crate/src/f1.txt' }],
  });
  expect(plan.reason).toContain('The output points to: crate/src/f1.txt.');
  const retried = await project.json(
    'plan',
    'retry',
    plan.id,
    'crate/src/f1.txt',
    '--command',
    `${NOTE}; ${EDIT}`,
  );
  expect(retried).toMatchObject({ code: 0, files: { changed: 12 }, suspects: [] });
  expect([project.ran.length, project.read('crate/src/f1.txt')]).toEqual([13, '1\nedited\n']);
});
