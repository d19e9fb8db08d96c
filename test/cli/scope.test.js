import { describe, expect, test } from 'vitest';

import { tallyText } from '#dist/server/standing.js';

import { EDIT, leavesOf, NOTE, numbered, Project } from '../support/project.js';

const lines = (...tasks) => tasks.map((task) => `${JSON.stringify(task)}\n`).join('');
const run = (project, ...args) => project.json('run', 'The goal', ...args);

describe('--select', () => {
  const ODD = ['café "x".txt', 'sub/two words.txt', 'tab\t.txt'];
  const FILES = { ...Object.fromEntries(ODD.map((path) => [path, 'old\n'])), 'other.txt': 'new\n' };

  test.each([
    'git grep -l old',
    'git grep -lz old',
    'echo a warning >&2; grep -rl old .  --exclude-dir=.git; exit 1',
    'grep -rl old "$PWD" --exclude-dir=.git | sed "s/$/\\r/"',
  ])('takes the files that `%s` prints', async (select) => {
    const project = new Project(FILES);
    const plan = await run(project, '--select', select, '--command', EDIT);
    expect(plan).toMatchObject({ code: 0, files: { total: 3, changed: 3 } });
    expect(project.changed()).toEqual(ODD);
  });

  test('is narrowed by --files and --exclude, and names what is not committed', async () => {
    const project = new Project({ 'a.js': '', 'b.js': '', 'c.md': '', 'd.js': '' });
    const narrowing = ['--files', '*.js', '--exclude', 'b.js', '--command', EDIT];
    const plan = await run(project, '--select', 'ls a.js b.js c.md; echo gone.js', ...narrowing);
    expect(project.changed()).toEqual(['a.js']);
    expect(plan.stderr).toContain('no committed files: "gone.js"');
  });

  test.each([
    ['git grep -l absent', 'printed no file'],
    ['git grep -n 1', 'no committed file, only "f1.txt:1:1"'],
    ['git grep --nonsense', 'exit code 129'],
    ['echo no such rule >&2; exit 1', 'no such rule'],
    ['nosuchprogram', 'Command not found'],
    ['yes', 'limit of 64 MiB'],
    ['ls {file}', 'takes no placeholder'],
  ])('`%s` gets a clear error', async (select, message) => {
    const project = new Project();
    const { code, stderr } = await project.agents(
      'run',
      'Goal',
      '--select',
      select,
      '--command',
      NOTE,
    );
    expect([code, stderr, project.ran]).toEqual([2, expect.stringContaining(message), []]);
  });
});

describe('outputs', () => {
  const PORT = ['--files', '**/*.js', '--output', '{dir}/{stem}.ts'];

  test('a rewritten file is followed to its output, and its original is at hand', async () => {
    const project = new Project({ 'a b.js': 'one\n', 'src/[id].js': 'two\n' });
    const tell = (stage) =>
      `echo "${stage} {file} {output} $(cat {original}) $(cat {file})" >> "$SCRATCH/ran"`;
    const plan = await run(
      project,
      ...PORT,
      ...['--command', 'tr a-z A-Z < {file} > {output}; rm {file}'],
      ...['--check', tell('leaf'), '--validate', tell('merge'), '--final', tell('final')],
    );
    expect(plan).toMatchObject({ code: 0, files: { changed: 2 } });
    expect(project.git('ls-files').split('\n')).toEqual(['a b.ts', 'src/[id].ts']);
    expect(project.ran).toEqual(
      ['final', 'leaf', 'merge'].flatMap((stage) => [
        `${stage} a b.ts a b.ts one ONE`,
        `${stage} src/[id].ts src/[id].ts two TWO`,
      ]),
    );
    expect((await project.agents('plan', 'diff', plan.id, 'a b.ts')).stdout).toContain('+ONE');
  });

  test("a leaf may not write another's output, and one that it never wrote fails its check", async () => {
    const project = new Project({ 'a.js': '', 'b.js': '', 'c.js': '' });
    const worker =
      'case {file} in a.js) touch b.ts;; b.js) echo x > b.js;; *) touch {output};; esac';
    const plan = await run(
      project,
      ...PORT,
      '--command',
      worker,
      '--check',
      'ls {output}',
      '--keep-going',
    );
    expect(await project.leaves(plan.id)).toMatchObject({
      'a.js': { error: expect.stringContaining("outside the leaf's write scope: b.ts") },
      'b.js': { error: expect.stringContaining('b.ts') },
      'c.js': { outcome: 'completed', outputs: ['c.ts'] },
    });
  });

  test.each([
    ['cat {file} >> {output}', 'a.c and a.h share the output a.rs'],
    ['touch {dir}/{stem}.rs', '{dir} is filled in only in --output'],
  ])('the worker `%s` gets a warning', async (worker, warning) => {
    const project = new Project({ 'a.c': '', 'a.h': '' });
    const plan = await run(project, '--output', '{stem}.rs', '--command', worker);
    expect(plan.stderr).toContain(warning);
  });

  test('an output may be a folder or hold a star', async () => {
    const project = new Project({ '(a).js': '' });
    const plan = await run(
      project,
      ...['--files', '*.js', '--output', '{stem}.*x', '--output', 'snaps/{name}/'],
      ...['--command', 'mkdir -p {output}; touch {output}/1 "(a).tsx"'],
      ...['--check', 'echo {output} {outputs} >> "$SCRATCH/ran"'],
    );
    expect([plan.code, project.ran]).toEqual([0, ['(a).tsx (a).tsx snaps/(a).js/1']]);
  });

  test('a C file and its header are one leaf, which waits for what either includes', async () => {
    const project = new Project({
      'src/list.c': '#include "list.h"\n',
      'include/list.h': '#include "../src/alloc.h"\n',
      'src/alloc.c': '',
      'src/alloc.h': '',
    });
    const options = [
      '--output',
      'rust/{stem}.rs',
      '--set',
      'scope.order=dependencies',
      '--dry-run',
    ];
    const [alloc, list] = leavesOf(await run(project, ...options));
    expect(alloc).toMatchObject({
      files: ['src/alloc.c', 'src/alloc.h'],
      outputs: ['rust/alloc.rs'],
    });
    expect(list).toMatchObject({ files: ['src/list.c', 'include/list.h'], needs: [alloc.id] });
  });

  test.each([
    [
      ['--output', 'out/{stem}.ts'],
      'out/a.ts has two owners: the leaf of a.js and the leaf of b/a.js',
    ],
    [['--output', '{base}.ts'], 'unknown part, {base}'],
    [['--output', '../{name}'], 'not a path inside the repository'],
    [['--output', '.git/{file}'], 'not a path inside the repository'],
    [['--output', 'test/{file}', '--protect', 'test'], 'is protected'],
    [['--check', 'ls {output}'], 'the plan has none'],
    [
      ['--files', '*.js', '--output', 'built/{stem}.ts'],
      'Git ignores these outputs, so they would be lost: built/a.ts',
    ],
  ])('%j is refused', async (options, message) => {
    const project = new Project({ 'a.js': '', 'b/a.js': '', '.gitignore': 'built/\n' });
    const { code, stderr } = await project.agents('run', 'Goal', '--command', EDIT, ...options);
    expect([code, stderr]).toEqual([2, expect.stringContaining(message)]);
  });
});

describe('--done-when', () => {
  test('skips what meets the goal, and fails what still does not, changed or not', async () => {
    const project = new Project({
      'met.txt': 'new\n',
      'good.txt': 'old\n',
      'lazy.txt': 'old\n',
      'half.txt': 'old\n',
    });
    const worker = `${NOTE}; case {file} in good*) echo new > {file};; half*) ${EDIT};; esac`;
    const goal = 'touch litter; ! grep old {file}';
    const plan = await project.run(
      worker,
      '--done-when',
      goal,
      '--validate',
      'true',
      '--keep-going',
    );
    expect(plan).toMatchObject({ code: 3, files: { changed: 1, unchanged: 1, failed: 2 } });
    expect(plan.execution_metrics.worker_runs).toBe(3);
    expect([project.ran, project.changed()]).toEqual([
      ['good.txt', 'half.txt', 'lazy.txt'],
      ['good.txt'],
    ]);
    expect(await project.leaves(plan.id)).toMatchObject({
      'lazy.txt': {
        error: expect.stringMatching(/^the worker changed nothing, and the goal is not met.*\nold/),
      },
      'half.txt': { error: expect.stringMatching(/^the goal is not met/) },
    });
  });

  test.each([
    ['true', '{stem}.md*', 'test -f {output}'],
    ['rm {file}', '{stem}.md*', 'ls {outputs}'],
    ['rm {file}', '{stem}.md', 'cmp {file} {output}'],
  ])('is missed when `%s` writes no %s for `%s`', async (worker, output, goal) => {
    const plan = await new Project(numbered(1)).run(
      worker,
      '--output',
      output,
      '--done-when',
      goal,
    );
    expect(plan).toMatchObject({
      code: 1,
      failures: [{ error: expect.stringContaining('none was written') }],
    });
  });

  test('gives the worker only the files that miss it, and moves on to the next worker', async () => {
    const project = new Project({ 'a.txt': 'new\n', 'b.txt': 'old\n' });
    const plan = await project.run(
      'true',
      ...['--command', 'echo {files} >> "$SCRATCH/ran"; sed -i s/old/new/ {files}'],
      ...['--done-when', '! grep old {file}', '--set', 'scope.files_per_leaf=2'],
    );
    expect([plan.code, plan.checked, project.ran]).toEqual([0, true, ['b.txt']]);
  });
});

describe('--tasks', () => {
  const WORKER =
    'mkdir -p out; { echo "$CLEVERAGENTS_TASK $CLEVERAGENTS_GROUP $CLEVERAGENTS_PROMPT"; ls out; } > "$SCRATCH/$CLEVERAGENTS_SUBPLAN_ID"; mv "$SCRATCH/$CLEVERAGENTS_SUBPLAN_ID" {output}';
  const TASKS = [
    { id: 'last', inputs: ['out/second'], outputs: ['out/last'], group: 'top', prompt: null },
    { id: 2, inputs: ['src/*'], outputs: 'out/second', needs: ['out/first'], group: 'core' },
    { outputs: ['./out/first'], prompt: 'say "$HOME"; `hi`' },
  ];
  const TOML = `[[tasks]]\nid = "last"\ninputs = "out/second"\noutputs = "out/last"\ngroup = "top"
[[tasks]]\nid = "2"\ninputs = ["src/"]\noutputs = ["out/second"]\nneeds = ["out/first"]\ngroup = "core"
[[tasks]]\noutputs = ["out/first"]\nprompt = 'say "$HOME"; \`hi\`'\n`;

  test.each([
    ['tasks.jsonl', lines(...TASKS)],
    ['saved.jsonl', `\uFEFF${lines(...TASKS).replaceAll('\n', '\r\n\r\n')}`],
    ['tasks.TOML', TOML],
  ])('%s gives the leaves, their order, groups and prompts', async (name, text) => {
    const project = new Project({ 'src/a.c': '', 'src/a.h': '' });
    project.write({ [`src/${name}`]: text });
    const plan = await run(project, '--tasks', name, '--command', WORKER, {
      cwd: project.path('src'),
    });
    expect(plan).toMatchObject({ code: 0, outcome: 'applied', leaves: { changed: 3 } });
    expect(['first', 'second', 'last'].map((output) => project.read(`out/${output}`))).toEqual([
      'out/first out say "$HOME"; `hi`\n',
      '2 core \nfirst\n',
      'last top \nfirst\nsecond\n',
    ]);
    const { children } = await project.runtime.plans.tree(plan.id);
    expect(children.map(({ title }) => title)).toEqual(['core', 'out/', 'top']);
  });

  test('people are told of the tasks, and not of inputs that those only read', async () => {
    const project = new Project();
    project.write({
      tasks: lines(...['a', 'b'].map((outputs) => ({ inputs: '*.txt', outputs, id: outputs }))),
    });
    const plan = await run(project, '--tasks', 'tasks', '--command', 'touch {output}');
    expect(plan).toMatchObject({ from_task_list: true, files: { total: 6 } });
    expect(plan.stderr).toContain('2 leaves in ');
    expect((await project.agents('plan', 'show', plan.id)).stdout).toContain('2 leaves: 2 changed');
    expect((await project.agents('plan', 'list')).stdout).toMatch(/applied +2\/2 /);
    expect(project.git('log', '-1', '--format=%b')).toContain('2 changes made.');
    expect(tallyText(plan)).toBe('Leaves: 2 changed.');
  });

  test("an input among another task's outputs is a need, and --exclude narrows a folder", async () => {
    const project = new Project({ 'src/a.c': '', 'src/old/b.c': '' });
    project.write({
      tasks: lines(
        { id: 'user', inputs: ['gen/a.rs', 'lib/x1.rs'] },
        { id: 'folder', inputs: 'src/', outputs: 'gen/' },
        { id: 'star', outputs: 'lib/x*.rs' },
      ),
    });
    const tree = await run(
      project,
      '--tasks',
      'tasks',
      '--exclude',
      'src/old',
      '--command',
      'true',
      '--dry-run',
    );
    const { user, folder, star } = Object.fromEntries(
      leavesOf(tree).map((leaf) => [leaf.title, leaf]),
    );
    expect([user.needs.toSorted(), folder.files]).toEqual([
      [folder.id, star.id].sort(),
      ['src/a.c'],
    ]);
  });

  test('a follow-up plan takes the tasks that are left', async () => {
    const project = new Project();
    project.write({
      '../tasks': lines(
        { outputs: 'a' },
        { outputs: 'b', needs: 'a' },
        { outputs: 'c', needs: 'b' },
      ),
    });
    const worker = 'echo {output} >> "$SCRATCH/ran"; touch {output}';
    const plan = await run(
      project,
      '--tasks',
      '../tasks',
      '--command',
      `[ {output} != b ] && ${worker} || exit; [ {output} != b ]`,
      '--keep-going',
    );
    expect(plan).toMatchObject({ code: 3, leaves: { changed: 1, failed: 1, pending: 1 } });
    expect((await project.agents('plan', 'show', plan.id)).stdout).toContain('3 leaves: 1 changed');
    expect((await project.json('plan', 'retry', plan.id, '--command', worker)).code).toBe(0);
    expect([project.ran, project.changed()]).toEqual([
      ['a', 'b', 'c'],
      ['a', 'b', 'c'],
    ]);
  });

  test('a worker with a placeholder that the task cannot fill has failed', async () => {
    const project = new Project();
    project.write({ tasks: lines({ outputs: 'a' }) });
    const plan = await run(
      project,
      '--tasks',
      'tasks',
      '--command',
      EDIT,
      '--done-when',
      'ls {file}',
    );
    expect(plan).toMatchObject({
      code: 1,
      failures: [{ error: expect.stringContaining('no path for') }],
    });
  });

  test.each([
    [
      lines({ id: 'alpha' }, { id: 'b', needs: 'alpah' }),
      /task "b" \(.*line 2\) needs "alpah".*\n.*"alpha"/,
    ],
    [
      lines({ id: 'a', needs: 'b' }, { id: 'c' }, { id: 'b', needs: 'a' }),
      /cycle, through task "a" .*line 1\), task "b" .*line 3/,
    ],
    [lines({ id: 'a', needs: 'a' }), /cycle, through task "a"/],
    [
      lines({ id: 'a', outputs: 'x' }, { id: 'b', outputs: './x' }),
      /x has two owners: task "a" .* and task "b"/,
    ],
    [lines({ id: 'a', outputs: 'x/' }, { id: 'b', outputs: 'x/y' }), /x\/y has two owners/],
    [
      lines({ id: 'a', outputs: 'x/*.rs' }, { id: 'b', outputs: 'x/y.rs' }),
      /x\/y.rs has two owners/,
    ],
    [lines({ inputs: 'f0.txt' }, { inputs: 'f0.txt' }), /Two tasks have one id.*line 1.*line 2/],
    [lines({ inputs: 'missing/*' }), /input "missing\/\*", which is not committed/],
    [lines({ id: 'a', input: 'x' }), /Unknown key "input" in .*line 1.*\n.*"inputs"/],
    [lines({ id: 'a', outputs: [true] }), /Bad value for "outputs" in .*line 1/],
    [lines({ outputs: '/etc/x' }), /"\/etc\/x" in .*line 1 is not a path inside/],
    [lines({ prompt: 'x' }), /line 1 has no id, inputs or outputs/],
    ['{"id": "a"}\n{"id":\n', /Bad JSON in .*line 2/],
    ['[{"id": "a"}]', /line 1: it is not an object.*\n.*one JSON object on each line/],
    ['\n', /lists no task/],
    [null, /There is no task list/],
  ])('%j is refused, by its entry', async (text, message) => {
    const project = new Project();
    if (text !== null) project.write({ tasks: text });
    const settings = { scope: { tasks: 'tasks' }, workers: [{ run: 'true' }] };
    const problem = await project.runtime.plans.run('Goal', { settings }).catch((error) => error);
    expect([problem.code, `${problem.message}\n${problem.hint}`]).toEqual([
      'bad_input',
      expect.stringMatching(message),
    ]);
    expect(await project.runtime.plans.list()).toEqual([]);
  });

  test('cannot be mixed with --files', async () => {
    expect((await new Project().run(EDIT, '--tasks', 'tasks')).error.message).toContain(
      'task list',
    );
  });
});
