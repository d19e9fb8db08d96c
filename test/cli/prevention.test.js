import { describe, expect, test } from 'vitest';

import { EDIT, NOTE, numbered, Project } from '../support/project.js';
import {
  addModel,
  call,
  calls,
  DONE,
  EDITS,
  inTurn,
  isResumed,
  isStrategist,
  leafOf,
  propose,
  shell,
  turnOf,
  withStrategist,
  write,
} from '../support/scripted.js';

const PROFILES = ['auto', 'supervised', 'semi-auto', 'manual'];
const MODEL = ['run', 'The goal', '--model', 'local', '--validate', 'true'];
const ON_FILES = [...MODEL, '--files', '**/*.txt'];
const action = (lines) => ({
  '.cleveragents/actions/job.toml': `[action]\n${lines}\n`,
});
const found = ({ findings }) =>
  findings.map(({ layer, rule, severity }) => `${layer} ${rule} ${severity}`);

describe('each layer catches what those before it let pass', () => {
  test('1: a strategy with paths that do not exist, or that an invariant forbids', async () => {
    const project = new Project({ 'src/a.txt': '', 'vendor/v.txt': '' });
    const including = (...include) => propose({ scope: { include } });
    await addModel(
      project,
      withStrategist(inTurn(including('src/**', 'lib/**'), including('**'), propose({}))),
    );
    const plan = await project.json(...MODEL, '--invariant', 'forbid_paths=vendor');
    expect(found(plan)).toEqual(['1 schema medium', '1 invariant medium']);
    expect(project.changed()).toEqual(['src/a.txt']);

    const byRule = await project.run(EDIT, '--invariant', 'forbid_paths=vendor');
    expect([byRule.files.total, found(byRule)]).toEqual([1, ['1 invariant medium']]);
    expect((await project.json('plan', 'explain', byRule.id, 'vendor/v.txt')).note).toContain(
      'forbids',
    );
  });

  test('2: under a sound strategy, calls that go beyond it', async () => {
    const project = new Project(numbered(1));
    const turns = [
      write('other.md'),
      call('file_search', { pattern: 'x' }),
      call('file_delete', { path: 'f0.txt' }),
      shell('head -c 2000000 /dev/zero > f0.txt'),
      shell('ln -sf ../outside f0.txt'),
      shell('rm f0.txt; echo good > f0.txt'),
    ];
    const server = await addModel(project, inTurn(...turns.map((one) => calls(one))));
    const plan = await project.json(
      ...[...ON_FILES, '--profile', 'auto', '--set', 'prevention.max_file_mb=1'],
      ...['--set', 'strategy.tools=["file_write","file_delete","shell_exec"]'],
      ...['--set', 'strategy.operations=["modify"]'],
      ...['--set', 'guards.tool_limits.max_consecutive_failures=10'],
    );
    expect(found(plan)).toEqual(
      ['scope', 'tool', 'operation', 'file_size', 'side_effect'].map((rule) => `2 ${rule} medium`),
    );
    for (const { message } of plan.findings) expect(server.requests.at(-1).text).toContain(message);
    expect([plan.outcome, project.read('f0.txt')]).toEqual(['applied', 'good\n']);
  });

  test('3: calls within the strategy, whose lines break an invariant', async () => {
    const project = new Project(numbered(1));
    const turns = [write('f0.txt', 'TODO\n'), shell('echo TODO too > f0.txt'), write('f0.txt')];
    await addModel(project, inTurn(...turns.map((one) => calls(one))));
    const plan = await project.json(...ON_FILES, '--invariant', 'forbid=TODO');
    expect(plan.findings).toMatchObject(
      Array(2).fill({ layer: 3, stage: 'call', severity: 'medium' }),
    );
    expect([plan.outcome, project.read('f0.txt')]).toEqual(['applied', 'edited\n']);
  });

  test('4: a change that breaks no rule, and that a person had to correct before', async () => {
    const project = new Project(numbered(2));
    const server = await addModel(
      project,
      inTurn((request) => calls(write(leafOf(request), `${server.requests.length}\n`))),
    );
    const first = await project.json(...ON_FILES, '--no-apply');
    expect(first.findings).toEqual([]);
    await project.agents('plan', 'correct', first.id, 'f1.txt', '--guidance', 'Keep the header');

    const known = server.requests.length;
    const second = await project.json(...ON_FILES, '--no-apply');
    const message = `f1.txt was corrected in plan ${first.id}: Keep the header`;
    expect(second).toMatchObject({ code: 0, findings: [{ layer: 4, message, plans: [first.id] }] });
    expect(second.stderr).toContain(message);
    const told = server.requests
      .slice(known)
      .filter((request) => turnOf(request) === 0 && request.text.includes(message));
    expect(told.map(leafOf)).toEqual(['f1.txt']);
  });

  test('only config turns one off', async () => {
    const project = new Project(numbered(1));
    await project.run('false {file}');
    const off = ['decisions', 'calls', 'invariants', 'prediction'].flatMap((layer) => [
      '--set',
      `prevention.${layer}=false`,
    ]);
    const rules = ['--invariant', 'forbid_paths=f0.txt', '--set', 'strategy.operations=["create"]'];
    const plan = await project.run('false {file}', '--command', EDIT, ...rules, ...off);
    expect(plan).toMatchObject({
      outcome: 'applied',
      findings: [],
      invariants: [{ status: 'unchecked' }],
    });
  });
});

test('a read-only action has only read-only tools, and keeps no change of a command', async () => {
  const project = new Project({ ...numbered(1), ...action('read_only = true') });
  const server = await addModel(project, EDITS);
  const plan = await project.json(...ON_FILES, '--action', 'job');
  expect(server.requests[0].tools).toEqual(['file_read', 'file_list', 'file_search', 'delegate']);
  expect([plan.outcome, found(plan)]).toEqual(['unchanged', ['2 read_only medium']]);
  expect((await project.run(EDIT, '--action', 'job')).failures[0].error).toContain('read-only');
  expect(project.head).toBe(project.base);
});

describe.each(PROFILES)('under %s', (profile) => {
  /** Runs a plan, and approves all that it asks. */
  async function approving(project, ...args) {
    let plan = await project.json(...args, '--profile', profile);
    const asked = [];
    while (plan.pending_approvals.length > 0) {
      asked.push(...plan.pending_approvals.map(({ kind }) => kind));
      await project.agents('plan', 'approve', plan.id, '--all');
      plan = await project.json('plan', 'resume', plan.id);
    }
    return { plan, asked };
  }
  const withCommands = (...commands) => [
    'run',
    'The goal',
    '--files',
    '*.txt',
    ...commands.flatMap((one) => ['--command', one]),
  ];

  test('low is logged, and medium is mended, with no question added', async () => {
    const project = new Project(numbered(1));
    const args = withCommands(`${NOTE}; echo bad >> {file}`, EDIT);
    const plain = await approving(project, ...args, '--check', '! grep bad {file}');
    const { plan, asked } = await approving(project, ...args, '--invariant', 'forbid=bad');
    expect(found(plan)).toEqual(['4 failure low', '3 forbid=bad medium']);
    expect([plan.outcome, asked]).toEqual(['applied', plain.asked]);
  });

  test('high waits for a person', async () => {
    const project = new Project({ ...numbered(1), ...action('human_approval_required = true') });
    const args = [...withCommands(`${NOTE}; ${EDIT}`), '--action', 'job'];
    const waiting = await project.json(...args, '--profile', profile);
    expect([waiting.code, found(waiting), project.ran]).toEqual([
      4,
      ['2 human_approval_required high'],
      [],
    ]);
    expect((await approving(project, ...args)).plan.outcome).toBe('applied');
  });

  const reviewed = {
    auto: [],
    supervised: [0.4],
    'semi-auto': [0.4, 0.6],
    manual: [0.4, 0.6, 0.8],
  }[profile];
  test(`a person reviews an approach of the confidence ${reviewed.join(', ') || 'none'}`, async () => {
    const stated = [0.4, 0.6, 0.8];
    const project = new Project(Object.fromEntries(stated.map((one) => [`${one}.txt`, ''])));
    await addModel(project, (request) =>
      isResumed(request) || turnOf(request) > 0
        ? DONE
        : { ...EDITS(request), text: `Confidence: ${parseFloat(leafOf(request))}` },
    );
    const { plan, asked } = await approving(project, ...ON_FILES);
    expect(found(plan)).toEqual(reviewed.map(() => '1 confidence high'));
    expect(asked.filter((kind) => kind === 'confidence')).toHaveLength(reviewed.length);
    expect(project.changed()).toHaveLength(3);
  });

  const reverts = ['auto', 'supervised'].includes(profile);
  test(`critical ${reverts ? 'goes back to Strategize 3 times, and then fails' : 'fails'}`, async () => {
    const project = new Project({ 'src/a.txt': '' });
    const server = await addModel(
      project,
      withStrategist(inTurn(propose({ scope: { include: ['lib/**'] } }))),
    );
    const { plan } = await approving(project, ...MODEL);
    expect(plan).toMatchObject({ code: 1, reason_code: 'strategy_failed' });
    expect(found(plan).at(-1)).toBe('1 schema critical');
    expect(plan.corrections.map(({ by }) => by)).toEqual(Array(reverts ? 3 : 0).fill('escalation'));
    expect(server.requests.filter((request) => turnOf(request) === 0)).toHaveLength(
      reverts ? 4 : 1,
    );
  });
});

test('a breach that no worker mends has the strategist think again, and the other leaves are kept', async () => {
  const project = new Project({ 'src/a.txt': '', 'src/hard.txt': '' });
  const rethinks = ({ text }) =>
    propose({ scope: { exclude: text.includes('src/hard.txt:1 adds') ? ['src/hard.txt'] : [] } });
  const leaves = inTurn((request) => calls(shell(`echo ${leafOf(request)} > ${leafOf(request)}`)));
  const server = await addModel(project, withStrategist(rethinks, leaves));
  const plan = await project.json(
    ...MODEL,
    '--profile',
    'auto',
    '--parallel',
    '1',
    '--invariant',
    'forbid=hard',
  );
  expect([plan.outcome, project.changed()]).toEqual(['applied', ['src/a.txt']]);
  expect(server.requests.filter(isStrategist)).toHaveLength(2);
  expect(server.requests.filter((request) => leafOf(request) === 'src/a.txt')).toHaveLength(2);
});
