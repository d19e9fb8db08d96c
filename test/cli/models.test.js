import { describe, expect, test } from 'vitest';

import { PROVIDERS } from '../support/model-server.js';
import { EDIT, NOTE, numbered, Project, until } from '../support/project.js';
import {
  addModel,
  call,
  calls,
  DONE,
  EDITS,
  factsOf,
  inTurn,
  isResumed,
  leafOf,
  shell,
  turnOf,
  write,
} from '../support/scripted.js';

const RUN = ['run', 'The goal', '--files', '**/*.txt'];
const MODEL = ['--model', 'local', '--validate', 'true'];

describe.each(PROVIDERS)('over the wire format of %s', (provider) => {
  test('a destructive call is refused, a broken one is explained, and the agent plans again', async () => {
    const project = new Project(numbered(1));
    const script = inTurn(
      calls(shell('touch "$SCRATCH/ran"; git reset --hard')),
      { calls: [{ name: 'file_write', rawArguments: '{"path": "f0.txt", "cont' }], isCut: true },
      calls({ ...write('f0.txt'), id: 'same' }, { ...shell('cat f0.txt'), id: 'same' }),
    );
    const server = await addModel(project, script, { provider });
    const plan = await project.json(...RUN, ...MODEL, '--profile', 'auto');

    expect([plan.code, project.read('f0.txt'), project.has('../ran')]).toEqual([
      0,
      'edited\n',
      false,
    ]);
    expect(server.requests[1].last.text).toContain('Safety Violation');
    expect(server.requests[2].last.text).toContain('Nothing was done');
    const { stdout } = await project.agents('plan', 'logs', plan.id, 'f0.txt');
    expect(stdout).toMatch(
      /start → plan[^]*plan → act[^]*Safety Violation[^]*act → plan[^]*act → observe[^]*observe → end/,
    );
  });

  test.each([
    ['budget.max_llm_tokens', 120_000, ({ tokens }) => tokens],
    ['budget.max_llm_cost_usd', 0.3, ({ input, output }) => (input + 5 * output) / 1e6],
    ['tool_limits.max_tool_calls_per_plan', 50, null],
  ])('20 parallel leaves never pass %s', async (guard, cap, billed) => {
    const project = new Project(numbered(20));
    const script = ({ maxOutputTokens }) => ({
      calls: [call('file_list', {})],
      usage: billed ? { output: maxOutputTokens } : {},
    });
    const server = await addModel(project, script, { provider, max_output_tokens: 1000 });
    const limits = ['--set', `guards.${guard}=${cap}`, '--set', 'execution.memory_per_leaf_mb=0'];
    const plan = await project.json(...RUN, ...MODEL, '--parallel', '20', ...limits);

    expect([
      plan.code,
      plan.guard_violations[0].guard,
      plan.execution_metrics.peak_parallel,
    ]).toEqual([5, guard, 20]);
    const used = billed
      ? billed(server.billed)
      : (await factsOf(project, plan.id, 'TOOL_RAN')).length;
    expect(used).toBeLessThanOrEqual(cap);
    // It trips only once nothing is in flight and too little is left.
    expect(used).toBeGreaterThan(0.85 * cap);
  });

  test('a kill in the middle of a leaf resumes from its checkpoint', async () => {
    const project = new Project(numbered(1));
    const step = (n) => ({
      text: `- [x] ${n} lines\n- [ ] the last line`,
      calls: [shell(`echo ${n} >> f0.txt; echo wrote-${n}`)],
    });
    const before = inTurn(...[1, 2, 3, 4].map(step), () => new Promise(() => {}));
    const after = inTurn(calls(shell('echo last >> f0.txt')));
    const server = await addModel(
      project,
      (request) => (isResumed(request) ? after : before)(request),
      { provider },
    );
    const host = project.start(...RUN, ...MODEL);
    await until(() => server.requests.length === 5);
    host.child.kill('SIGKILL');
    await host.done;
    const [{ id }] = await project.runtime.plans.list();
    const plan = await project.json('plan', 'resume', id);

    expect([plan.code, project.read('f0.txt')]).toEqual([0, '0\n1\n2\n3\n4\nlast\n']);
    const [{ text }, ...replayed] = server.requests[5].messages;
    expect(replayed).toEqual([]);
    expect(text).toContain('Next step: the last line');
    expect(text.match(/^wrote-\d/gm)).toEqual(['wrote-2', 'wrote-3', 'wrote-4']);
    // The call that the kill cut short may have been billed.
    expect(plan.execution_metrics.llm_tokens).toBeGreaterThan(server.billed.tokens);
  });
});

test('workers are tried in the order of their flags, and the report says what the model took', async () => {
  const project = new Project(numbered(3));
  const server = await addModel(project, (request) =>
    leafOf(request) === 'f1.txt' ? EDITS(request) : { status: 400 },
  );
  const failsMost = `${NOTE}; test {file} = f0.txt && ${EDIT}`;
  const { code, stdout } = await project.agents(
    ...RUN,
    '--command',
    failsMost,
    '--model',
    'local',
    '--command',
    EDIT,
  );
  expect([code, project.ran.length, project.changed().length]).toEqual([0, 3, 3]);
  expect(new Set(server.requests.map(leafOf))).toEqual(new Set(['f1.txt', 'f2.txt']));
  expect(stdout).toMatch(
    /3 calls of models and 1 of tools took [\d,]+ tokens and \$0\.\d+\.\nReflection changed 0 of 1 draft/,
  );
});

describe('before any leaf starts', () => {
  test.each([
    ['a missing key', (project) => delete project.env.SCRIPTED_API_KEY, /SCRIPTED_API_KEY/],
    ['a bad key', (project) => (project.env.SCRIPTED_API_KEY = 'wrong-key-1234'), /key/],
    ['a wrong model name', () => ['--set', 'models.local.model=scriptde'], /scriptde/],
    ['a name with no table', () => ['--model', 'locla'], /locla/],
    ['a server that is down', (_, server) => server.close(), /127\.0\.0\.1/],
    [
      'a model with no price',
      (_, { url }) => [
        '--model',
        'free',
        '--set',
        'models.free.provider=openai-compatible',
        '--set',
        `models.free.base_url=${url}`,
      ],
      /agents config set models.free.usd_per_million_input_tokens/,
    ],
  ])('%s is one clear message', async (_, spoil, cause) => {
    const project = new Project();
    const server = await addModel(project, EDITS, { provider: 'anthropic' });
    const spoilt = await spoil(project, server);
    const flags = Array.isArray(spoilt) ? spoilt : [];
    const { code, stdout, stderr } = await project.agents(
      ...RUN,
      '--command',
      NOTE,
      ...MODEL,
      ...flags,
    );
    expect([code, project.ran]).toEqual([2, []]);
    expect([stdout, stderr].filter((text) => cause.test(text))).toHaveLength(1);
    expect(stdout + stderr).not.toMatch(/\n\s+at |wrong-key-1234/);
  });
});

test('a dry run estimates the cost, and needs no key and calls no model', async () => {
  const project = new Project({ 'a/small.txt': 'x\n', 'b/large.txt': 'some words\n'.repeat(5000) });
  const server = await addModel(project, EDITS, { provider: 'openai' });
  delete project.env.SCRIPTED_API_KEY;
  const estimateFor = async (...include) =>
    (
      await project.runtime.plans.dryRun('The goal', {
        settings: { workers: [{ model: 'local' }], scope: { include } },
      })
    ).estimate;
  const [small, large] = [await estimateFor('a'), await estimateFor('b')];
  expect(large.llm_cost_usd).toBeGreaterThan(3 * small.llm_cost_usd);
  expect(small.llm_cost_usd / small.llm_tokens).toSatisfy((rate) => rate > 1e-6 && rate < 5e-6);
  expect(await estimateFor()).toBeNull();

  const { stdout } = await project.agents(
    ...RUN,
    ...MODEL,
    '--dry-run',
    '--set',
    'guards.budget.max_llm_tokens=1000',
  );
  expect(stdout).toMatch(
    /estimate of the cost of local: [\d,]+ tokens and \$0\.\d+[^]*may need \d+ of guards.budget.max_llm_tokens/,
  );
  expect(server.requests).toEqual([]);
});

test('a plan that names no worker uses the default model, whose table can be set key by key', async () => {
  const project = new Project(numbered(1));
  const server = await addModel(project, (request) =>
    turnOf(request) === 0 && request.tools.length > 0 ? calls(write('f0.txt')) : DONE,
  );
  expect(await project.agents(...RUN)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('automation.default_model'),
  });
  const { config } = project.runtime;
  const name = 'my/model-4.1';
  for (const [key, value] of Object.entries(server.settings()))
    await config.set(`models.${name}.${key}`, String(value));
  await config.set('automation.default_model', name);
  expect(await config.show(`models.${name}.model`)).toMatchObject([
    { value: 'scripted', source: 'project' },
  ]);
  await expect(config.set('models.local.baseurl', 'x')).rejects.toMatchObject({
    hint: expect.stringContaining('"models.local.base_url"'),
  });
  expect((await project.json(...RUN)).outcome).toBe('applied');
});

test.each([
  [{ kind: 'model' }, 'workers.model'],
  [{ run: 'true', model: 'local' }, 'workers.model'],
  [{ run: 'true', attempts: 2 }, 'workers.attempts'],
])('the worker %o is refused', async (worker, key) => {
  const { plans } = new Project().runtime;
  await expect(plans.create('The goal', { settings: { workers: [worker] } })).rejects.toThrow(key);
});
