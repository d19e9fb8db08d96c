import { describe, expect, test } from 'vitest';

import { EDIT, GATE, leavesOf, NOTE, numbered, Project, until } from '../support/project.js';

const NO_BAD = '! grep -r --include=*.txt BAD .';
/** Breaks the files that match a shell pattern, and edits the others. */
const breaks = (pattern) => `case {file} in ${pattern}) echo BAD;; *) echo edited;; esac >> {file}`;

describe('a plan', () => {
  test('applies every change as one commit, and reports as the contract says', async () => {
    const project = new Project({ ...numbered(3), 'same.txt': '', 'other.md': '' });
    const plan = await project.run(`[ ! -s {file} ] || ${EDIT}`, '--validate', 'true');

    expect(plan.code).toBe(0);
    expect(plan).toMatchObject({
      ...{
        goal: 'The goal',
        state: 'TERMINATED',
        phase: 'apply',
        outcome: 'applied',
        reason: null,
      },
      ...{ base_commit: project.base, result_commit: project.head },
      profile: { name: 'semi-auto', source: 'global' },
      files: { total: 4, changed: 3, unchanged: 1, failed: 0, cancelled: 0, pending: 0 },
      execution_metrics: { subplans_total: 4, max_depth: 1, worker_runs: 4, file_writes: 3 },
      ...{ guard_violations: [], pending_approvals: [] },
    });
    expect(project.changed()).toEqual(['f0.txt', 'f1.txt', 'f2.txt']);
    expect(project.read('f1.txt')).toBe('1\nedited\n');
    expect(project.git('log', '--format=%an: %s')).toBe('Test: The goal\nTest: by the user');
    expect(project.git('status', '--porcelain')).toBe('');
    expect(await project.json('plan', 'show', plan.id.slice(0, 5))).toEqual(plan);
  });

  test('with --keep-going applies what passes, shows why the rest failed, and exits 3', async () => {
    const project = new Project(numbered(8));
    const { code, stdout, stderr } = await project.agents(
      ...[
        'run',
        'Goal',
        '--files',
        '*.txt',
        '--command',
        breaks('f2*|f5*'),
        '--validate',
        NO_BAD,
        '--keep-going',
      ],
    );
    expect(code).toBe(3);
    expect(project.changed()).toHaveLength(6);
    expect(stdout).toMatch(/Failed: f2\.txt\n.*exit code 1\n {2}\| \.\/f2\.txt:BAD\n {2}In full/);
    expect(stdout).toMatch(/Failed: f5\.txt\n.*exit code 1\n {2}\| \.\/f5\.txt:BAD\n {2}In full/);
    expect(stdout).toMatch(/Partly applied to main.*\n8 files: 6 changed, 2 failed/);
    expect(stdout).toContain('agents plan retry');
    expect(stderr).toContain(`Working from the last commit, ${project.base.slice(0, 10)}.`);
  });

  test('says so when nothing was checked', async () => {
    const { stdout, stderr } = await new Project().agents('run', 'Goal', '--command', EDIT);
    expect(stderr).toContain('nothing will be checked');
    expect(stdout).toContain('Nothing was checked');
  });

  test('with no files and no placeholder is one job, which may create files', async () => {
    const project = new Project();
    const plan = await project.json(
      'run',
      'Goal',
      '--command',
      'echo "$CLEVERAGENTS_GOAL" > new.md',
    );
    expect(plan.execution_metrics.worker_runs).toBe(1);
    expect(project.read('new.md')).toBe('Goal\n');
  });

  test('falls through its workers, each on a clean workspace', async () => {
    const project = new Project();
    const first =
      'echo first >> {file}; case {file} in f0*) exit 1;; f1*) echo BAD >> {file};; esac';
    const plan = await project.run(
      first,
      '--command',
      'echo second >> {file}',
      '--validate',
      NO_BAD,
    );
    expect(plan.code).toBe(0);
    expect([0, 1, 2].map((n) => project.read(`f${n}.txt`))).toEqual([
      '0\nsecond\n',
      '1\nsecond\n',
      '2\nfirst\n',
    ]);
  });

  test('gives a leaf several files, as one list or one at a time', async () => {
    const project = new Project(numbered(4));
    const worker = 'echo {files} >> "$SCRATCH/ran"';
    const plan = await project.run(worker, '--set', 'scope.files_per_leaf=2');
    expect(plan).toMatchObject({ code: 0, outcome: 'unchanged', result_commit: null });
    expect(project.ran).toEqual(['f0.txt f1.txt', 'f2.txt f3.txt']);
    expect((await project.run(EDIT, '--set', 'scope.files_per_leaf=2')).files.changed).toBe(4);
  });
});

describe('the tree', () => {
  test('follows the folders 5 levels deep, and no group is wider than max_children', async () => {
    const project = new Project({
      ...numbered(2, 'a/b/c/d/'),
      ...numbered(7, 'a/wide/'),
      'top.txt': '',
    });
    const plan = await project.run(EDIT, '--set', 'execution.max_children=3');
    const tree = await project.json('plan', 'tree', plan.id);
    const nodes = (node) => [node, ...node.children.flatMap(nodes)];
    const firstBranch = (node) => [node.title, ...node.children.slice(0, 1).flatMap(firstBranch)];

    expect(plan).toMatchObject({
      code: 0,
      files: { changed: 10 },
      execution_metrics: { max_depth: 5 },
    });
    expect(firstBranch(tree)).toEqual([
      'The goal',
      'a/',
      'a/b/',
      'a/b/c/',
      'a/b/c/d/',
      'a/b/c/d/f0.txt',
    ]);
    for (const node of nodes(tree)) {
      expect(node.state).toBe('TERMINATED');
      expect(node.children.length).toBeLessThanOrEqual(3);
      expect('files' in node).toBe(node.kind === 'leaf');
    }
  });

  test('is shown by --dry-run, which runs and stores nothing', async () => {
    const project = new Project({
      'a.js': "import './lib/b.js';",
      'lib/b.js': '',
      'package.json': '{}',
    });
    const args = [
      'run',
      'Goal',
      '--command',
      NOTE,
      '--set',
      'scope.order=dependencies',
      '--dry-run',
    ];
    const { code, stdout } = await project.agents(
      ...args,
      '--set',
      'workspace.setup=echo setup >> "$SCRATCH/ran"',
    );
    expect(code).toBe(0);
    expect(stdout.replace(/ {2}[0-9a-f]{8,}/g, '')).toBe(
      'Goal\n├─ a.js  after 1 leaf\n├─ lib/\n│  └─ lib/b.js\n└─ package.json  risky: one at a time\n',
    );
    expect(leavesOf(await project.json(...args))).toHaveLength(3);
    expect(project.ran).toEqual([]);
    expect(await project.json('plan', 'list')).toEqual([]);
    expect(project.git('for-each-ref', '--format=%(refname)')).toBe('refs/heads/main');
  });

  const CHAIN = {
    'a.js': "require('./b');\n",
    'b.js': "require('./c');\n",
    'c.js': '\n',
    'z.js': '\n',
  };
  const inOrder = ['--files', '*.js', '--set', 'scope.order=dependencies'];

  test('under order=dependencies gives a leaf the finished work that it imports', async () => {
    const project = new Project(CHAIN);
    await project.agents(
      'run',
      'Goal',
      ...inOrder,
      '--command',
      'n=$(cat [abc].js | grep -c done); echo "// done $n" >> {file}',
    );
    expect(['c', 'b', 'a'].map((name) => project.read(`${name}.js`).at(-2))).toEqual([
      '0',
      '1',
      '2',
    ]);
  });

  test('leaves pending, with the reason, what imports a failed file', async () => {
    const project = new Project(CHAIN);
    const plan = await project.json(
      'run',
      'Goal',
      ...inOrder,
      '--keep-going',
      '--command',
      `${NOTE}; [ {file} != c.js ] && ${EDIT}`,
    );
    expect(plan).toMatchObject({ code: 3, files: { changed: 1, failed: 1, pending: 2 } });
    expect(project.ran).toEqual(['c.js', 'z.js']);
    expect((await project.leaves(plan.id))['a.js']).toMatchObject({
      state: 'CREATE',
      error: 'waits for c.js, which failed',
    });
    expect((await project.agents('plan', 'show', plan.id)).stdout).toContain(
      'What the pending leaves wait for',
    );
  });
});

describe('parallelism', () => {
  test.each([
    [10, []],
    [100, ['--parallel', '100', '--set', 'execution.memory_per_leaf_mb=0']],
  ])('%i leaves really run at once, and no more', async (width, args) => {
    const project = new Project(numbered(width + 5));
    // No worker can end before `width` of them have started.
    const barrier = `until [ "$(wc -l < "$SCRATCH/ran")" -ge ${width} ]; do sleep 0.5; done`;
    const plan = await project.run(`${NOTE}; ${barrier}; ${EDIT}`, ...args);
    expect(plan).toMatchObject({
      code: 0,
      files: { changed: width + 5 },
      execution_metrics: { peak_parallel: width },
    });
    expect(project.git('fsck', '--no-dangling')).toBe('');
  });

  test('risky files run one at a time, each on the result of the last', async () => {
    const project = new Project({
      'a/package.json': '',
      'b/package.json': '',
      'c/package.json': '',
    });
    const plan = await project.json(
      'run',
      'Goal',
      '--command',
      'n=$(cat */package.json | wc -l); echo $n > {file}',
    );
    expect(plan.execution_metrics.peak_parallel).toBe(1);
    expect(
      ['a', 'b', 'c'].map((name) => Number(project.read(`${name}/package.json`))).sort(),
    ).toEqual([0, 1, 2]);
  });

  test('long work starts first', async () => {
    const project = new Project({
      'a.txt': 'x',
      'b.txt': 'x'.repeat(9000),
      'c.txt': 'x'.repeat(900),
    });
    await project.run(NOTE, '--parallel', '1');
    expect(project.notes('ran')).toEqual(['b.txt', 'c.txt', 'a.txt']);
  });

  test('the time-out counts only while a leaf runs', async () => {
    const project = new Project(numbered(2));
    const slowValidation = '! grep -q edited *.txt || sleep 4';
    const plan = await project.run(
      EDIT,
      '--validate',
      slowValidation,
      '--set',
      'execution.subplan_timeout_seconds=3',
    );
    expect(plan).toMatchObject({ code: 0, files: { changed: 2 } });
  });
});

describe('fail-fast', () => {
  const FILES = {
    'bad.txt': 'x'.repeat(900),
    'slow.txt': 'x'.repeat(600),
    'stubborn.txt': 'x'.repeat(300),
    ...numbered(3),
  };
  const WORKER = `${NOTE}; [ -e "$SCRATCH/fixed" ] || case {file} in
    bad.txt) until [ -e "$SCRATCH/ready" ] && grep -q slow "$SCRATCH/ran"; do sleep 0.05; done; echo no good; exit 7;;
    slow.txt) sleep 300;;
    stubborn.txt) trap 'echo late >> {file}; exit 0' TERM; touch "$SCRATCH/ready"; sleep 300 & wait;;
  esac; ${EDIT}`;

  test('stops what runs, cancels what is queued, applies nothing, and a retry finishes the job', async () => {
    const project = new Project(FILES);
    const plan = await project.run(WORKER, '--parallel', '3');

    expect(plan).toMatchObject({ code: 1, state: 'ERRORED', outcome: null, result_commit: null });
    expect(plan.files).toEqual({
      total: 6,
      changed: 0,
      unchanged: 0,
      failed: 1,
      cancelled: 5,
      pending: 0,
    });
    expect(plan.next_step).toContain('--keep-going');
    expect(project.ran).toEqual(['bad.txt', 'slow.txt', 'stubborn.txt']);
    expect(project.head).toBe(project.base);
    expect((await project.agents('plan', 'diff', plan.id)).stdout).toBe('');
    expect(await project.leaves(plan.id)).toMatchObject({
      'bad.txt': { state: 'ERRORED', error: 'the worker failed with exit code 7\nno good' },
      'stubborn.txt': { state: 'TERMINATED', outcome: 'cancelled' },
      'f0.txt': { state: 'TERMINATED', outcome: 'cancelled' },
    });
    expect(await project.json('plan', 'apply', plan.id)).toMatchObject({
      code: 1,
      state: 'ERRORED',
    });

    project.open('fixed');
    expect(await project.json('plan', 'retry', plan.id)).toMatchObject({
      code: 0,
      id: plan.id,
      files: { changed: 6 },
    });
    expect(project.read('stubborn.txt')).not.toContain('late');
  });

  test('merges no change that was being validated when the plan stopped, and a retry judges it anew', async () => {
    const project = new Project(numbered(2));
    const worker = `${NOTE}; [ {file} = f0.txt ] || { ${GATE}; exit 1; }; ${EDIT}`;
    const validation = `grep -q edited f0.txt || exit 0; trap 'exit 0' TERM; touch "$SCRATCH/gate"; sleep 300 & wait`;
    const plan = await project.run(worker, '--validate', validation);
    expect(plan).toMatchObject({ code: 1, files: { changed: 0, failed: 1, cancelled: 1 } });
    expect((await project.agents('plan', 'diff', plan.id)).stdout).toBe('');

    const again = ['--command', `${NOTE}; ${EDIT}`, '--validate', 'true'];
    expect((await project.json('plan', 'retry', plan.id, ...again)).code).toBe(0);
    expect([project.ran, project.read('f0.txt')]).toEqual([
      ['f0.txt', 'f1.txt', 'f1.txt'],
      '0\nedited\n',
    ]);
  });

  test('can be turned off afterwards, to apply what passes', async () => {
    const project = new Project(numbered(4));
    const plan = await project.run(`[ {file} != f0.txt ] && ${EDIT}`, '--parallel', '1');
    const resumed = await project.json('plan', 'resume', plan.id, '--keep-going');
    expect(resumed).toMatchObject({ code: 3, files: { changed: 3, failed: 1 } });
  });
});

describe('retry', () => {
  const FAILS = `${NOTE}; case {file} in f0*|f1*) exit 1;; esac; ${EDIT}`;

  test('on a partly applied plan makes a follow-up plan for the files left', async () => {
    const project = new Project(numbered(4));
    const plan = await project.run(FAILS, '--keep-going');
    const one = await project.json('plan', 'retry', plan.id, './f1.txt', '--command', EDIT);
    expect(one).toMatchObject({ code: 0, follows: plan.id, files: { total: 1, changed: 1 } });

    const rest = await project.json('plan', 'retry', plan.id);
    expect(rest).toMatchObject({
      code: 1,
      follows: plan.id,
      reason_code: 'nothing_passed',
      files: { total: 1 },
    });
    expect(await project.json('plan', 'retry', plan.id, '--command', EDIT)).toMatchObject({
      code: 0,
      id: rest.id,
    });
    expect([0, 1, 2, 3].map((n) => project.read(`f${n}.txt`))).toEqual(
      [0, 1, 2, 3].map((n) => `${n}\nedited\n`),
    );
    expect((await project.json('plan', 'show', plan.id)).follow_up).toBe(rest.id);
    expect((await project.json('plan', 'retry', plan.id)).error.message).toContain(
      'have done what',
    );
    expect((await project.json('plan', 'retry', rest.id)).error.message).toContain(
      'nothing to retry',
    );
    expect((await project.json('plan', 'retry', plan.id, 'f3.txt')).error.message).toContain(
      'Nothing in f3.txt has failed',
    );
  });

  test('reads the action again', async () => {
    const project = new Project();
    const action = (run) =>
      project.write({ '.cleveragents/actions/fix.toml': `[[workers]]\nrun = '${run}'\n` });
    action('false {file}');
    const plan = await project.json('run', 'Goal', '--action', 'fix');
    action(EDIT);
    expect(await project.json('plan', 'retry', plan.id)).toMatchObject({
      code: 0,
      files: { changed: 3 },
    });
  });

  test('reaches a plan that another process is running', async () => {
    const project = new Project(numbered(2));
    const worker = `${NOTE}; case {file} in f0*) [ -e "$SCRATCH/fixed" ] || exit 1;; *) ${GATE};; esac; ${EDIT}`;
    const { id, done } = await project.running(2, worker, '--keep-going');
    await until(async () => (await project.runtime.plans.show(id)).files.failed === 1);
    project.open('fixed');
    expect(await project.json('plan', 'retry', id)).toMatchObject({ code: 0, state: 'ACTIVE' });
    project.open();
    expect(await done).toMatchObject({ code: 0, files: { changed: 2 } });
  });
});

test('a pilot runs varied leaves, and waits for a resume', async () => {
  const project = new Project({ ...numbered(4, 'a/'), ...numbered(4, 'b/'), ...numbered(4, 'c/') });
  const plan = await project.run(`${NOTE}; ${EDIT}`, '--pilot', '3');
  expect(plan).toMatchObject({ code: 4, state: 'SUSPENDED', files: { changed: 3, pending: 9 } });
  expect(project.ran.map((path) => path[0])).toEqual(['a', 'b', 'c']);
  expect(project.head).toBe(project.base);
  expect(await project.json('plan', 'resume', plan.id)).toMatchObject({
    code: 0,
    files: { changed: 12 },
  });
  expect(project.ran).toHaveLength(12);
});
