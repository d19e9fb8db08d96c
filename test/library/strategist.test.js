import { describe, expect, test } from 'vitest';

import { areasOf, surveyOf } from '#dist/domain/strategy/survey.js';

import { leavesOf, NOTE, numbered, Project } from '../support/project.js';
import {
  addModel,
  call,
  calls,
  DONE,
  EDITS,
  factsOf,
  inTurn,
  isStrategist,
  leafOf,
  propose,
  runModel,
  shell,
  turnOf,
  WHY,
  withStrategist,
  write,
} from '../support/scripted.js';

const runOpen = (project, settings, options) =>
  runModel(project, { ...settings, scope: { include: [], ...settings?.scope } }, options);

const SOURCES = {
  'README.md': 'readme\n',
  'src/a.js': 'export const a = 1;\n',
  'src/b.js': "import { a } from './a.js';\n",
};

test('the strategist reads, proposes, hears what is wrong, and its plan is carried out', async () => {
  const project = new Project(SOURCES);
  const good = {
    commands: [
      { run: 'test -e README.md' },
      { run: 'test -e src/b.ts', when: 'final', baseline: 'fail' },
    ],
    split: { outputs: ['{dir}/{stem}.ts'] },
    instructions: 'Use strict types.',
  };
  const ports = inTurn((request) => {
    const path = leafOf(request);
    return calls(write(path.replace('.js', '.ts')), call('file_delete', { path }));
  });
  const strategist = inTurn(
    calls(call('file_read', { path: 'README.md' }), write('README.md')),
    propose({ scope: { include: ['lib/**'] } }),
    propose({ commands: [{ run: 'echo it is red; false' }] }),
    calls(call('file_list', {})),
    propose({ commands: [{ run: 'git push --force' }] }),
    propose(good),
  );
  const server = await addModel(project, withStrategist(strategist, ports));
  const plan = await runOpen(project);

  const asked = server.requests.filter(isStrategist);
  expect(asked[0].tools).toEqual(['file_read', 'file_list', 'file_search', 'propose_strategy']);
  expect(asked[0].last.text).toMatch(/src\/b.js[^]*Most imported: src\/a.js \(1\)/);
  expect(asked.at(-1).text).toMatch(
    /no tool "file_write"[^]*matches "lib\/\*\*"[^]*it is red[^]*do not allow `git push/,
  );
  expect(plan.strategy).toMatchObject([
    { question: 'scope', choice: 'src/**', ...WHY },
    {
      question: 'validations',
      choice: '`test -e README.md` at merge, `test -e src/b.ts` at final',
      ...WHY,
    },
    {
      question: 'split',
      choice: 'a leaf for each file, in import order, with the outputs {dir}/{stem}.ts',
      ...WHY,
    },
  ]);
  expect(plan).toMatchObject({ outcome: 'applied', checked: true });
  expect(project.git('ls-files').split('\n')).toEqual(['README.md', 'src/a.ts', 'src/b.ts']);
  const starts = server.requests.filter((request) => leafOf(request) && turnOf(request) === 0);
  expect(starts.map(leafOf)).toEqual(['src/a.js', 'src/b.js']);
  expect(starts[0].last.text).toContain('Use strict types.');
});

test('a goal that needs one leaf gets one, and so does a strategist that proposes nothing', async () => {
  for (const strategist of [() => propose({ split: { into: 'one_leaf' } }), () => DONE]) {
    const project = new Project(SOURCES);
    await addModel(project, withStrategist(strategist, inTurn(calls(write('src/new.js')))));
    const plan = await runOpen(project);
    expect(plan).toMatchObject({ outcome: 'applied', leaves: { total: 1 } });
    expect(project.changed()).toEqual(['src/new.js']);
  }
});

test('the user has the last word on a proposal, which is paid for once', async () => {
  const project = new Project(SOURCES);
  const proposal = propose({
    commands: [{ run: 'touch "$SCRATCH/tried"; false' }],
    split: { files_per_leaf: 5, order: 'none' },
  });
  const server = await addModel(
    project,
    withStrategist(() => proposal),
  );
  const { plans } = project.runtime;
  const { id, pending_approvals } = await runOpen(
    project,
    { scope: { files_per_leaf: 1 } },
    { profile: 'manual' },
  );
  expect(pending_approvals[0].command).toContain('touch');
  expect(project.has('../tried')).toBe(false);

  expect((await plans.resume(id, { profile: 'auto' })).reason_code).toBe('baseline_failed');
  project.commit();
  const plan = await plans.resume(id, { settings: { validations: [{ run: 'true' }] } });
  expect(plan).toMatchObject({ outcome: 'applied', leaves: { total: 2 } });
  expect(server.requests.filter(isStrategist)).toHaveLength(1);
});

test('a guard or a blocked model stops the strategist, and a call that would ask is refused', async () => {
  const project = new Project(SOURCES);
  project.write({
    '.cleveragents/profiles/wary.toml':
      '[profile.overrides]\nrequire_approval_for = ["file_read"]\n',
  });
  const server = await addModel(
    project,
    inTurn(calls(call('file_read', { path: 'README.md' })), { status: 403 }),
  );
  const denied = await runOpen(project, { guards: { denylist: { file_patterns: ['*.md'] } } });
  expect(denied.guard_violations).toMatchObject([{ observed: 'README.md', subplan_id: null }]);
  const blocked = await runOpen(project, {}, { profile: 'wary' });
  expect(blocked).toMatchObject({ reason_code: 'worker_blocked', pending_approvals: [] });
  expect(server.requests.at(-1).last.text).toMatch(/Refused.*approval/);
});

test('a large scope is seen in summary, and refined area by area', async () => {
  const project = new Project({ ...numbered(110, 'src/app/'), ...numbered(110, 'src/generated/') });
  const refine = (input) => calls(call('refine_area', { ...WHY, ...input }));
  const server = await addModel(project, (request) => {
    if (isStrategist(request)) return propose({});
    if (leafOf(request)) return DONE;
    return request.text.includes('of it, src/app/.')
      ? inTurn(
          refine({ exclude: ['**/f1.txt'] }),
          refine({ instructions: 'Mind the app.' }),
        )(request)
      : refine({ exclude: ['src/generated/**'] });
  });
  const plan = await runOpen(project, {}, { pilot: 1 });

  expect(server.requests[0].text).toContain('src/generated/: 110 files (110 .txt)');
  expect(server.requests[0].text).not.toContain('f109.txt');
  expect(server.requests.some(({ last }) => last.text.includes('outside this area'))).toBe(true);
  expect(plan.files.total).toBe(110);
  expect(plan.strategy.filter(({ question }) => question === 'area')).toHaveLength(2);
  expect(server.requests.at(-1).last.text).toContain('Mind the app.');
});

test.each([
  ['deep', (n) => `src/p${n % 50}/m${n % 1000}/f${n}.js`],
  ['wide', (n) => `packages/p${n % 5000}/f${n}.js`],
  ['lopsided', (n) => (n < 100 ? `docs/f${n}.md` : `src/lib/m${n % 40}/f${n}.js`)],
])('the survey of 50,000 files in a %s tree is short, and a few areas cover them', (_, pathOf) => {
  const files = Array.from({ length: 50_000 }, (_, n) => ({ path: pathOf(n), bytes: 100 }));
  expect(surveyOf(files, new Map()).length).toBeLessThan(8000);
  const areas = areasOf(files);
  expect(areas).toHaveLength(8);
  expect(new Set(areas.flatMap((area) => area.files)).size).toBe(50_000);
});

describe('a leaf that splits itself', () => {
  const split = (parts, more) =>
    calls(call('split_leaf', { reason: 'Too large.', parts, ...more }));

  test('hands its files to parts, and what needs it waits for them all', async () => {
    const project = new Project(numbered(5));
    project.write({
      'tasks.jsonl': [
        { id: 'big', inputs: ['f0.txt', 'f1.txt', 'f2.txt', 'f3.txt'], group: 'g' },
        { id: 'next', inputs: ['f4.txt'], needs: ['big'], group: 'g' },
      ]
        .map((task) => JSON.stringify(task))
        .join('\n'),
    });
    const parts = [
      { files: ['f0.txt'], instructions: 'Go first.' },
      { files: ['f1.*'] },
      { files: ['f2.txt'] },
    ];
    const server = await addModel(project, (request) => {
      if (leafOf(request) === 'big')
        return inTurn(
          split([{ files: ['*'] }, { files: ['*'] }]),
          split(parts, { in_order: true }),
        )(request);
      const own = [...request.messages[0].text.matchAll(/^- (f\d.txt)$/gm)].map(([, path]) =>
        write(path),
      );
      return inTurn(calls(...own))(request);
    });
    const plan = await runModel(project, { scope: { include: [], tasks: 'tasks.jsonl' } });

    expect(server.requests[1].last.text).toContain('no file of its own');
    const starts = server.requests.filter((request) => turnOf(request) === 0);
    expect(starts.map(leafOf)).toEqual(['big', 'f0.txt', 'f1.txt', 'f2.txt and 1 more', 'next']);
    expect(starts[1].last.text).toContain('Go first.');
    expect(plan).toMatchObject({
      outcome: 'applied',
      files: { total: 5, changed: 5 },
      leaves: { total: 4 },
    });
    expect(
      leavesOf(await project.runtime.plans.tree(plan.id)).flatMap(({ files }) => files),
    ).toHaveLength(5);
  });

  test('can let a part create files only if it could itself', async () => {
    const project = new Project(numbered(2));
    const parts = [{ files: ['f0.txt'], outputs: ['new.md'] }, { files: ['f1.txt'] }];
    await addModel(project, (request) =>
      request.tools.includes('split_leaf') ? split(parts) : inTurn(calls(write('new.md')))(request),
    );
    expect((await runModel(project, { scope: { files_per_leaf: 2 } })).outcome).toBe('unchanged');
    expect((await runModel(project, { scope: { one_leaf: true } })).outcome).toBe('applied');
  });
});

describe('a failed final validation', () => {
  const validations = [
    {
      when: 'final',
      baseline: 'skip',
      run: 'grep -q mended f1.txt || { echo f1 is broken; false; }',
    },
  ];
  const isRepair = ({ messages }) => messages[0].text.includes('fails a validation');

  test('goes to a repair leaf, which may write the files of the plan and hears if it is not enough', async () => {
    const project = new Project({ ...numbered(2), 'test.sh': 'false\n' });
    const server = await addModel(project, (request) => {
      if (!isRepair(request)) return EDITS(request);
      const isSecond = request.messages[0].text.includes('Your work so far');
      return inTurn(
        isSecond
          ? calls(shell('echo mended >> f1.txt'))
          : calls(write('test.sh'), write('after.md', 'x\n')),
      )(request);
    });
    const plan = await runModel(project, { validations, steps: { after: 'touch after.md' } });

    expect(server.requests.find(isRepair).last.text).toContain('f1 is broken');
    expect(plan).toMatchObject({ outcome: 'applied', files: { total: 2, changed: 2 } });
    expect(project.changed()).toEqual(['after.md', 'f0.txt', 'f1.txt']);
    expect([project.read('f1.txt'), project.read('after.md')]).toEqual(['edited\nmended\n', 'x\n']);
  });

  test('stands if the repair fails, and a leaf can then be redone', async () => {
    const project = new Project(numbered(2));
    let script = (request) => (isRepair(request) ? DONE : EDITS(request));
    const server = await addModel(project, (request) => script(request));
    const plan = await runModel(project, { validations });
    expect(plan).toMatchObject({ reason_code: 'final_failed', leaves: { failed: 0 } });
    expect(server.requests.filter(isRepair)).toHaveLength(3);
    expect(await factsOf(project, plan.id, 'RESULT_REJECTED')).toHaveLength(2);
    script = inTurn(calls(write('f1.txt', 'mended\n')));
    expect((await project.runtime.plans.retry(plan.id, { subplans: ['f1.txt'] })).outcome).toBe(
      'applied',
    );
  });

  test('is repaired under the guards and checks of the files, and not in those of a failed leaf', async () => {
    const project = new Project(numbered(2));
    const repair = inTurn(
      calls(write('f0.txt'), write('after.md'), write('f1.txt', 'mended\n')),
      DONE,
    );
    const server = await addModel(project, (request) => {
      if (isRepair(request)) return repair(request);
      return leafOf(request) === 'f0.txt' ? { status: 400 } : EDITS(request);
    });
    const plan = await runModel(project, {
      validations: [...validations, { when: 'leaf', run: NOTE }],
      execution: { fail_fast: false },
      guards: { by_path: [{ paths: ['f1.txt'], denylist: { tools: ['shell_exec'] } }] },
    });
    expect(server.requests.find(isRepair).tools).not.toContain('shell_exec');
    expect([plan.outcome, project.changed(), project.ran]).toEqual([
      'partial',
      ['f1.txt'],
      ['f1.txt', 'f1.txt'],
    ]);
  });
});

test('a strategist that fails stops the plan, and one cannot share what the user has excluded', async () => {
  const project = new Project({ ...SOURCES, 'vendor/v.js': '' });
  const script = inTurn(propose({ split: { shared: ['**/*.js'] } }), { status: 400 });
  const server = await addModel(project, withStrategist(script));
  const plan = await runOpen(project, { scope: { exclude: ['vendor'] } });
  expect(server.requests[1].last.text).toContain('excluded vendor/v.js');
  expect(plan).toMatchObject({ state: 'ERRORED', leaves: { total: 0 } });
  expect(plan.next_step).toContain('--files');
  const settings = { scope: { include: ['src/a.js'] } };
  expect((await project.runtime.plans.execute(plan.id, { settings })).files.changed).toBe(1);
});
