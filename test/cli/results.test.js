import { describe, expect, test } from 'vitest';

import { EDIT, GATE, NOTE, numbered, Project } from '../support/project.js';

const config = (project, toml) => project.write({ '.cleveragents/config.toml': toml });

test('only the diff counts, and every file ends in exactly one column', async () => {
  const project = new Project(numbered(4));
  const worker = `echo done; case {file} in f0*) ${EDIT};; f1*) ${EDIT}; exit 1;; f2*) touch {file};; esac`;
  const plan = await project.run(worker, '--keep-going');
  expect(plan.files).toEqual({
    total: 4,
    changed: 1,
    unchanged: 2,
    failed: 1,
    cancelled: 0,
    pending: 0,
  });
  expect(project.changed()).toEqual(['f0.txt']);
});

test.each([
  ['a protected file is changed', 'echo > test/a.js', 'protected paths: test/a.js'],
  ['a protected file is deleted', 'rm test/a.js', 'protected paths: test/a.js'],
  ['a protected folder gets a file', 'echo > test/new.js', 'protected paths: test/new.js'],
  [
    'the settings are changed',
    'mkdir .cleveragents; echo > .cleveragents/config.toml',
    'protected paths: .cleveragents/config.toml',
  ],
  ['a file of no leaf is changed', 'echo > other.md', "outside the leaf's write scope: other.md"],
])('a change fails when %s', async (_, command, error) => {
  const project = new Project({ 'a.txt': '', 'test/a.js': 'assert()', 'other.md': '' });
  const plan = await project.run(`${EDIT}; ${command}`, '--protect', 'test');
  expect(plan).toMatchObject({ code: 1, failures: [{ error: expect.stringContaining(error) }] });
  expect(project.head).toBe(project.base);
});

test('a write scope of everything opens no protected path, however that is changed', async () => {
  const project = new Project({ ...numbered(5), 'test/a.js': 'assert()' });
  const worker = `case {file} in f0*) mv test/a.js a.js;; f1*) chmod +x test/a.js;;
    f2*) rm -r test; ln -s . test;; f3*) ln -s . .cleveragents;; *) ln -sf ../f4.txt test/a.js;; esac`;
  const plan = await project.run(
    worker,
    '--protect',
    'test',
    '--set',
    'scope.write=**',
    '--keep-going',
  );
  expect(plan.failures).toMatchObject(
    Array(5).fill({ error: expect.stringContaining('changed protected paths') }),
  );
  expect(project.head).toBe(project.base);
});

test('a red baseline stops the plan before any worker runs, and a resume picks up the fix', async () => {
  const project = new Project();
  const plan = await project.run(`${NOTE}; ${EDIT}`, '--validate', 'cat fix.md');
  expect(plan).toMatchObject({ code: 1, state: 'ERRORED', files: { pending: 3 } });
  expect(plan.reason).toMatch(/^The baseline is red.*\n.*fix\.md/);
  expect(project.ran).toEqual([]);
  const fix = project.commit({ 'fix.md': '' });
  expect(await project.json('plan', 'resume', plan.id)).toMatchObject({
    code: 0,
    base_commit: fix,
  });
});

describe('two changes that pass alone and fail together', () => {
  const TOGETHER = `${NOTE}; until [ "$(wc -l < "$SCRATCH/ran")" -ge 2 ]; do sleep 0.05; done`;
  const UNIQUE = '[ -z "$(cat *.txt | grep port | sort | uniq -d)" ]';

  test('are found, and the later one is redone on the new head', async () => {
    const project = new Project(numbered(2));
    const worker = `${TOGETHER}; n=$(cat *.txt | grep -c port); echo "port $n" >> {file}`;
    const plan = await project.run(worker, '--validate', UNIQUE);
    expect(plan).toMatchObject({
      code: 0,
      files: { changed: 2 },
      execution_metrics: { worker_runs: 3 },
    });
    expect(plan.stderr).toMatch(/Redoing f\d\.txt: it passes alone/);
    expect([project.read('f0.txt').slice(2), project.read('f1.txt').slice(2)].sort()).toEqual([
      'port 0\n',
      'port 1\n',
    ]);
  });

  test('are never both applied, when the redo is no better', async () => {
    const project = new Project(numbered(2));
    const plan = await project.run(
      `${TOGETHER}; echo port >> {file}`,
      '--validate',
      UNIQUE,
      '--keep-going',
    );
    expect(plan).toMatchObject({ code: 3, files: { changed: 1, failed: 1 } });
    expect(project.changed()).toHaveLength(1);
  });
});

test('leaves that all rewrite one shared file run in turn, and none of their lines is lost', async () => {
  const project = new Project({ ...numbered(6), 'deps.lock': '' });
  const plan = await project.run(
    `${EDIT}; echo {file} >> deps.lock`,
    '--set',
    'scope.write=deps.lock',
  );
  expect(plan).toMatchObject({ code: 0, files: { changed: 6 } });
  expect(project.read('deps.lock').trim().split('\n').sort()).toEqual(Object.keys(numbered(6)));
  expect(plan.execution_metrics.worker_runs).toBeLessThanOrEqual(12);
});

test('changes to different lines of a shared file merge without a redo', async () => {
  const project = new Project({ ...numbered(2), shared: `f0.txt${'\n'.repeat(9)}f1.txt\n` });
  const worker = 'sed s/{file}/done/ shared > "$SCRATCH"/{file}; cp "$SCRATCH"/{file} shared';
  const plan = await project.run(worker, '--set', 'scope.write=shared');
  expect(plan.execution_metrics.worker_runs).toBe(2);
  expect(project.read('shared')).toBe(`done${'\n'.repeat(9)}done\n`);
});

test('a flaky validation does not blame a good change, and is reported', async () => {
  const project = new Project(numbered(1));
  config(
    project,
    `[[validations]]\nname = "tests"\nretries = 1\nrun = '! grep -q edited f0.txt || ! mkdir "$SCRATCH/once"'`,
  );
  const { code, stdout } = await project.agents('run', 'Goal', '--command', EDIT);
  expect(code).toBe(0);
  expect(stdout).toContain('Ran `tests` 3 times; flaky: 1 pass only on a retry.');
});

test('a validation that is not required is reported, and blocks nothing', async () => {
  const project = new Project(numbered(1));
  config(project, '[[validations]]\nname = "lint"\nrun = "echo untidy; false"\nrequired = false');
  const { code, stdout } = await project.agents('run', 'Goal', '--command', EDIT);
  expect(code).toBe(0);
  expect(stdout).toContain('failed 2 times, and is not required');
});

test('a validation that hangs fails at its time-out', async () => {
  const project = new Project(numbered(1));
  config(
    project,
    '[[validations]]\nrun = "sleep 300; cat {file}"\nname = "tests"\ntimeout_seconds = 0.2',
  );
  expect((await project.run(EDIT)).failures[0].error).toBe('`tests` timed out after 0.2 s');
});

test('a leaf check judges the change, not what else the worker left behind', async () => {
  const project = new Project({ ...numbered(2), '.gitignore': 'cheat\n' });
  const plan = await project.run(
    `${EDIT}; touch cheat`,
    '--keep-going',
    '--check',
    '[ -e cheat ] || grep 1 {file}',
  );
  expect(plan).toMatchObject({ code: 3, failures: [{ title: 'f0.txt' }] });
  expect((await project.agents('plan', 'diff', plan.id, 'f0.txt')).stdout).toContain('+edited');
});

test('a failed final validation applies nothing and keeps the work', async () => {
  const project = new Project();
  const plan = await project.run(
    `${NOTE}; ${EDIT}`,
    '--final',
    '[ -e allowed ] || ! grep edited *.txt',
  );
  expect(plan).toMatchObject({
    code: 1,
    state: 'ERRORED',
    reason_code: 'final_failed',
    files: { changed: 3 },
  });
  expect(project.head).toBe(project.base);
  project.commit({ allowed: '' });
  expect(await project.json('plan', 'resume', plan.id)).toMatchObject({
    code: 0,
    outcome: 'applied',
  });
  expect(project.ran).toHaveLength(3);
});

test('final validations start with empty caches, which the others keep', async () => {
  const project = new Project({ 'a.txt': '', '.gitignore': 'target\n' });
  const build = 'mkdir -p target; echo >> target/runs; wc -l < target/runs';
  await project.run(
    EDIT,
    '--check',
    `cat {file}; ${build} >> "$SCRATCH/leaf"`,
    '--final',
    `${build} >> "$SCRATCH/final"`,
  );
  expect(project.notes('final').map(Number)).toEqual([1, 1]);
  const sequential = new Project({ ...numbered(3), '.gitignore': 'target\n' });
  await sequential.run(`${build} >> "$SCRATCH/ran"`, '--parallel', '1');
  expect(sequential.ran.map(Number)).toEqual([1, 2, 3]);
});

test('work that is merged is validated again when the validations change', async () => {
  const project = new Project();
  const plan = await project.run(EDIT, '--no-apply', '--keep-going');
  const stricter = await project.json(
    'plan',
    'resume',
    plan.id,
    '--validate',
    '! grep edited f1.txt',
  );
  expect(stricter).toMatchObject({
    code: 3,
    reason_code: 'ready_to_apply',
    files: { changed: 2, failed: 1 },
  });
});

test('the late result of a host that was replaced is fenced out', async () => {
  const project = new Project(numbered(1));
  const worker = `${NOTE}; if mkdir "$SCRATCH/first"; then ${GATE}; echo late; else echo fresh; fi >> {file}`;
  const { id, child, done } = await project.running(1, worker);
  child.kill('SIGSTOP');
  await project.expireLeases();
  expect(await project.json('plan', 'resume', id, '--no-apply')).toMatchObject({ code: 0 });
  project.open();
  child.kill('SIGCONT');
  expect(await done).toMatchObject({
    code: 1,
    error: { message: expect.stringContaining('taken over') },
  });
  expect((await project.json('plan', 'apply', id)).code).toBe(0);
  expect(project.read('f0.txt')).toBe('0\nfresh\n');
});

test('a culprit is found through the imports of the test that fails, with no halving', async () => {
  const modules = Array.from({ length: 16 }, (_, n) => [`src/m${n}.js`, '']);
  const project = new Project({
    ...Object.fromEntries(modules),
    'test/x.js': "require('../src/m11');",
  });
  const plan = await project.json(
    ...['run', 'Goal', '--files', 'src', '--keep-going', '--parallel', '16'],
    ...['--command', 'echo // >> {file}'],
    ...['--validate', '[ ! -s src/m11.js ] || { echo FAIL test/x.js; false; }'],
  );
  expect(plan).toMatchObject({ code: 3, failures: [{ title: 'src/m11.js' }] });
  // The baseline, the batch, the culprit alone, the rest and the second chance. A slow machine adds a batch.
  expect(plan.validations[0].runs).toBeLessThanOrEqual(6);
});

test('two validations of one name are refused', async () => {
  const twins = 'validations=[{name="t", run="true"}, {name="t", run="false"}]';
  expect((await new Project().run(EDIT, '--set', twins)).error.message).toContain('are named "t"');
});

test('in a leaf of several files, those that the worker skips count as unchanged', async () => {
  const project = new Project();
  const worker = 'echo edited >> f0.txt; touch f1.md';
  const plan = await project.run(
    worker,
    '--set',
    'scope.files_per_leaf=3',
    '--output',
    '{stem}.md',
  );
  expect(plan.files).toMatchObject({ total: 3, changed: 2, unchanged: 1 });
  expect(project.git('log', '-1', '--format=%b')).toContain('2 files done.');
});

test('a validation that had no file to run on is not said to have passed', async () => {
  const project = new Project(numbered(1));
  const plan = await project.run('rm {file}', '--check', 'false {file}', '--profile', 'auto');
  expect([plan.code, plan.checked]).toEqual([0, false]);
  expect(project.git('log', '-1', '--format=%b')).toContain('Not validated.');
});
