import { describe, expect, test } from 'vitest';

import { EDIT, NOTE, numbered, Project } from '../support/project.js';
import { addModel, factsOf } from '../support/scripted.js';

const CONFIG = '.cleveragents/config.toml';
const statusesOf = ({ invariants }) =>
  Object.fromEntries(invariants.map(({ name, status }) => [name, status]));

describe('a change that breaks one goes to the next worker', () => {
  const FILES = { 'a.js': 'eval(old); // TODO\n', 'lock.json': '' };
  test.each([
    ['forbid_paths=*.json', 'echo x > lock.json', 'it changes lock.json'],
    ['forbid=TODO', 'echo "// TODO: more" >> a.js', 'a.js:2 adds: // TODO: more'],
    [
      'forbid_code=eval($X)',
      'echo "run(eval( text ));" >> a.js',
      'a.js:2 adds: run(eval( text ));',
    ],
    ['check=! grep nasty a.js', 'echo "// nasty" >> a.js', '// nasty'],
  ])('%s', async (invariant, bad, words) => {
    const project = new Project(FILES);
    const plan = await project.json(
      ...['run', 'The goal', '--invariant', invariant],
      ...['--command', bad, '--command', 'echo "// eval(x) in a comment" >> a.js'],
    );
    expect(plan).toMatchObject({ outcome: 'applied', invariants: [{ status: 'passed' }] });
    expect(project.read('a.js')).toBe(`${FILES['a.js']}// eval(x) in a comment\n`);
    expect(await factsOf(project, plan.id, 'INVARIANT_VIOLATED')).toMatchObject([
      { stage: 'change', severity: 'medium', message: expect.stringContaining(words) },
    ]);
  });
});

test('text is judged by a model, and is unchecked without one', async () => {
  const project = new Project(numbered(2));
  const server = await addModel(project, ({ last }) => ({
    text: last.text.includes('+rude') ? '**RULE 1:** broken: it is rude' : 'RULE 1: holds',
  }));
  const run = (...more) =>
    project.run(
      'echo rude >> {file}',
      '--command',
      EDIT,
      '--invariant',
      'Be polite',
      '--no-apply',
      ...more,
    );

  const unjudged = await run();
  expect([statusesOf(unjudged), server.requests]).toEqual([{ 'Be polite': 'unchecked' }, []]);
  expect((await project.agents('plan', 'show', unjudged.id)).stdout).toMatch(/Be polite.*no model/);

  const judged = await project.json(
    'plan',
    'apply',
    (await run('--set', 'prevention.model=local')).id,
  );
  expect([statusesOf(judged), project.read('f0.txt')]).toEqual([
    { 'Be polite': 'passed' },
    '0\nedited\n',
  ]);
  expect(judged.findings[0].message).toContain('it is rude');
  // A model that reasons needs its whole output limit.
  expect(server.requests[0].maxOutputTokens).toBe(8192);
});

test('the narrowest scope wins by name, unless a wider one is non-overridable', async () => {
  const project = new Project({
    ...numbered(1),
    '.cleveragents/actions/tidy.toml': '# Mine.\n[action]\n',
  });
  const add = (name, word, ...more) =>
    project.json('invariant', 'add', name, '--forbid', word, ...more);
  for (const name of ['one', 'two', 'three']) await add(name, `global-${name}`, '--global');
  await add('fixed', 'global-fixed', '--global', '--non-overridable');
  for (const name of ['two', 'three', 'fixed']) await add(name, `project-${name}`);
  await add('three', 'action-three', '--action', 'tidy');
  expect((await add('two', 'again')).error.message).toContain('already');
  expect((await add('bad', '(')).code).toBe(2);
  expect(project.read('.cleveragents/actions/tidy.toml')).toContain('# Mine.');
  project.commit();

  const listed = await project.json('invariant', 'list', '--action', 'tidy');
  expect(listed.filter(({ enforced }) => enforced).map(({ forbid }) => forbid)).toEqual([
    ...['global-one', 'project-two', 'action-three', 'global-fixed'],
  ]);
  expect((await project.agents('invariant', 'list')).stdout).toMatch(/fixed +project +overridden/);

  const own = 'invariants=[{name="three",forbid="plan-three"},{name="fixed",forbid="plan-fixed"}]';
  const displaced = 'echo global-two project-three action-three plan-fixed >> {file}';
  const plan = await project.run(
    'echo global-fixed plan-three >> {file}',
    '--command',
    displaced,
    '--action',
    'tidy',
    '--set',
    own,
  );
  expect([plan.outcome, plan.findings.map(({ rule }) => rule)]).toEqual([
    'applied',
    ['three', 'fixed'],
  ]);
  const decisions = await project.json('plan', 'decisions', plan.id);
  expect(decisions.filter(({ kind }) => kind === 'invariant_enforced')).toHaveLength(4);

  await project.agents('invariant', 'remove', 'two');
  expect(project.read(CONFIG)).not.toContain('project-two');
  expect((await project.json('invariant', 'remove', 'two')).error.hint).toContain('--global');
});

test('a whole change that breaks one ends constrained, with its work kept for a follow-up', async () => {
  const project = new Project({
    ...numbered(3),
    [CONFIG]: `[[invariants]]\nname = "all done"\nwhen = "apply"\ncheck = 'test -z "$(grep -L edited *.txt)"'\n`,
  });
  const plan = await project.run(`${NOTE}; [ {file} = f1.txt ] || ${EDIT}`);
  expect(plan).toMatchObject({ code: 6, state: 'TERMINATED', outcome: 'constrained' });
  expect([statusesOf(plan), project.head]).toEqual([{ 'all done': 'violated' }, project.base]);
  expect((await project.json('plan', 'diff', plan.id)).patch).toContain('+edited');

  const again = await project.json('plan', 'retry', plan.id);
  expect(again).toMatchObject({ code: 6, follows: plan.id });
  const last = await project.json(
    'plan',
    'correct',
    again.id,
    'f1.txt',
    '--command',
    `${NOTE}; ${EDIT}`,
  );
  expect([last.outcome, statusesOf(last)]).toEqual(['applied', { 'all done': 'passed' }]);
  expect(project.ran).toEqual(['f0.txt', 'f1.txt', 'f1.txt', 'f2.txt']);
});

test('a person can waive a breach, unless it is non-overridable, and can call it a false positive', async () => {
  const project = new Project(numbered(1));
  const { id, code, pending_approvals } = await project.run(EDIT, '--invariant', 'forbid=edited');
  expect([code, pending_approvals.length]).toEqual([4, 1]);
  await project.agents('plan', 'approve', id, '--all');
  expect(Object.values(statusesOf(await project.json('plan', 'resume', id)))).toEqual(['waived']);

  const rateOf = async () =>
    (await project.json('plan', 'show', id)).prevention_metrics[2].false_positive_rate;
  expect(await rateOf()).toBe(0);
  expect((await project.json('plan', 'dismiss', id, 'finding-9')).code).toBe(2);
  await project.agents('plan', 'dismiss', id, 'finding-1', '--reason', 'It is fine');
  expect(await rateOf()).toBe(1);
  expect((await project.agents('plan', 'findings', id)).stdout).toMatch(/finding-1.*dismissed/);

  await project.agents(
    'invariant',
    'add',
    'firm',
    '--forbid',
    'edited',
    '--global',
    '--non-overridable',
  );
  const firm = await project.run(EDIT, '--set', 'prevention.invariants=false');
  expect(firm).toMatchObject({ code: 1, pending_approvals: [], failures: [{ title: 'f0.txt' }] });
});

test('what a fixup adds is found at Apply, and keeps a piece back too', async () => {
  const project = new Project(numbered(2));
  const flags = ['--fixup', 'echo TODO >> f0.txt', '--invariant', 'forbid=TODO', '--pilot', '1'];
  const { id } = await project.run(EDIT, ...flags, '--set', 'scope.write=["f0.txt"]');
  expect((await project.json('plan', 'apply', id, '--ready')).error.message).toContain(
    'adds: TODO',
  );
  expect(project.head).toBe(project.base);
});

test('Apply waits for the verdict of a judge, also of one that is named late', async () => {
  const project = new Project(numbered(1));
  let text = 'This clearly breaks the rule.';
  await addModel(project, () => ({ text }));
  const { id } = await project.run(EDIT, '--invariant', 'Be polite', '--profile', 'supervised');
  await project.agents('plan', 'approve', id, '--all');
  await project.agents('plan', 'resume', id);
  await project.agents('plan', 'approve', id, '--all');
  const unsure = await project.json('plan', 'resume', id, '--set', 'prevention.model=local');
  expect([unsure.code, unsure.reason]).toEqual([1, expect.stringContaining('gave no verdict')]);
  text = 'RULE 1: broken: it is rude';
  expect([(await project.json('plan', 'resume', id)).code, project.head]).toEqual([
    6,
    project.base,
  ]);
});

test.each(['forbid=bad', 'check=! grep bad {files}', 'Nothing bad'])(
  'a waiver of %s covers only its own change',
  async (invariant) => {
    const project = new Project(numbered(2));
    await addModel(project, ({ last }) => ({
      text: `RULE 1: ${last.text.includes('+bad') ? 'broken' : 'holds'}`,
    }));
    const outcomeWith = async (...more) => {
      const command = `if [ {file} = f0.txt ]; then echo bad; else echo good; fi >> {file}`;
      const { id } = await project.run(
        command,
        '--invariant',
        invariant,
        '--set',
        'prevention.model=local',
        ...more,
      );
      await project.agents('plan', 'approve', id, '--all');
      return (await project.json('plan', 'resume', id)).outcome;
    };
    expect(await outcomeWith('--fixup', 'echo bad > f1.txt')).toBe('constrained');
    expect(await outcomeWith()).toBe('applied');
  },
);

test('nothing passes that was not looked at', async () => {
  const project = new Project({ 'a.js': '', 'b.py': '' });
  const run = (command, ...more) => project.json('run', 'The goal', '--command', command, ...more);
  const mixed = await run('echo "f(x)" | tee a.js b.py', '--invariant', 'forbid_code=eval($X)');
  expect(mixed.invariants).toMatchObject([
    { status: 'unchecked', message: expect.stringContaining('b.py') },
  ]);
  const goal = 'invariants=[{name="done", when="apply", check="false", paths=["lib"]}]';
  for (const command of ['true', 'echo more >> a.js'])
    expect((await run(command, '--set', goal)).code).toBe(6);
});
