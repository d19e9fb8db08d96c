import { expect, test } from 'vitest';

import { EDIT, numbered, Project } from '../support/project.js';
import { addModel, EDITS, isStrategist, leafOf, propose, turnOf } from '../support/scripted.js';

test('a plan without a model records its decisions, and explains any of them', async () => {
  const project = new Project({
    'lib/a.js': "import './b.js';\n",
    'lib/b.js': '',
    'app/c.js': '',
    'app/old.js': '',
    'README.md': '',
  });
  const { id } = await project.json(
    ...['run', 'The goal', '--files', '**/*.js', '--exclude', 'app/old.js'],
    ...['--set', 'scope.order=dependencies', '--set', 'scope.write=["NOTES"]'],
    ...['--invariant', 'forbid=TODO', '--fixup', 'ls lib > index'],
    ...['--command', `[ {file} != lib/a.js ] && ${EDIT}`, '--command', `${EDIT}; echo a > NOTES`],
  );
  const decisions = await project.json('plan', 'decisions', id);

  expect(new Set(decisions.map(({ kind }) => kind))).toEqual(
    new Set(['resource', 'scope', 'invariant_enforced', 'split', 'order', 'worker']),
  );
  for (const [at, decision] of decisions.entries()) {
    const some = expect.stringMatching(/\w/);
    expect(decision).toMatchObject({ question: some, choice: some, reason: some, confidence: 1 });
    expect(at === 0 ? [null] : decisions.slice(0, at).map(({ id }) => id)).toContain(
      decision.parent,
    );
  }
  const { stdout: tree } = await project.agents('plan', 'decisions', id);
  for (const decision of decisions) expect(tree).toContain(decision.id);

  const explain = (target) => project.json('plan', 'explain', id, target);
  const file = await explain('./lib/a.js');
  expect(file.decision).toMatchObject({ kind: 'worker', choice: expect.stringContaining('NOTES') });
  expect(file.decision.reason).toContain('exit code 1');
  expect([...file.ancestors, ...file.related]).toContainEqual(
    expect.objectContaining({ kind: 'order', choice: expect.stringContaining('lib/b.js') }),
  );
  for (const name of [file.decision.id, file.decision.subplan_id, 'NOTES'])
    expect((await explain(name)).decision).toEqual(file.decision);
  expect(await explain('lib')).toMatchObject({ decision: { kind: 'split' }, leaves: 2 });
  expect((await explain('app/old.js')).note).toContain('"app/old.js" excludes it');
  expect((await explain('index')).note).toContain('The fixup has');
  expect((await explain('README.md')).note).toContain('the scope does not take it in');
  expect((await explain('absent.js')).error.hint).toContain(`agents plan decisions ${id}`);
  const { stdout } = await project.agents('plan', 'explain', id, 'lib/a.js');
  expect(stdout).toContain(file.decision.reason);
  expect(stdout).toContain(`agents plan correct ${id}`);
});

test('those of the strategist and the agent have their own grounds, and guidance goes to who chose', async () => {
  const project = new Project({ ...numbered(2, 'src/'), 'doc/d.txt': '' });
  const text =
    '**Approach:** rewrite\nReason: It is short.\nAlternatives: edit; wrap\nConfidence: 90%';
  const server = await addModel(project, (request) => {
    if (!isStrategist(request))
      return { ...EDITS(request), ...(turnOf(request) === 0 && { text }) };
    const include = request.text.includes('The docs too') ? ['src/**', 'doc/**'] : ['src/**'];
    return propose({ scope: { include, alternatives: ['everything'] } });
  });
  const { id } = await project.json(
    'run',
    'The goal',
    '--model',
    'local',
    '--validate',
    'true',
    '--no-apply',
  );
  const decisions = await project.json('plan', 'decisions', id);
  const [scope, approach] = ['scope', 'approach'].map((kind) =>
    decisions.findLast((one) => one.kind === kind),
  );
  expect(scope).toMatchObject({ by: 'strategist', confidence: 0.8, alternatives: ['everything'] });
  expect(approach).toMatchObject({
    ...{ by: 'agent', choice: 'rewrite', reason: 'It is short.' },
    ...{ alternatives: ['edit', 'wrap'], confidence: 0.9 },
  });

  const startsAfter = async (target, guidance) => {
    const known = server.requests.length;
    expect((await project.json('plan', 'correct', id, target, '--guidance', guidance)).code).toBe(
      0,
    );
    return server.requests
      .slice(known)
      .filter((request) => leafOf(request) && turnOf(request) === 0);
  };
  const again = await startsAfter(approach.id, 'Edit it instead');
  expect(again).toHaveLength(1);
  expect(again[0].text).toContain('Edit it instead');
  expect(again[0].text).toMatch(/<diff>[^]*\+edited/);

  const preview = await project.agents(
    'plan',
    'correct',
    id,
    scope.id,
    '--guidance',
    'More',
    '--dry-run',
  );
  expect(preview.stdout + preview.stderr).toContain('The strategist will choose again');
  expect((await startsAfter(scope.id, 'The docs too')).map(leafOf)).toEqual(['doc/d.txt']);
  await project.agents('plan', 'apply', id);
  expect(project.changed()).toEqual(['doc/d.txt', 'src/f0.txt', 'src/f1.txt']);
});
