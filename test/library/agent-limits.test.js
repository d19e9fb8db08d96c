// The ways in which models and their limits fail the users of such tools.
import { setTimeout as sleep } from 'node:timers/promises';

import { describe, expect, test } from 'vitest';

import { credentialsInFile } from '#dist/domain/secrets.js';

import { collect, numbered, Project } from '../support/project.js';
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
  runModel,
  shell,
  turnOf,
  write,
} from '../support/scripted.js';

const read = (path) => call('file_read', { path });
const delegate = (task, tools) => call('delegate', { task, tools });
const taskOf = ({ messages }) => /<task>\n(.*)/.exec(messages[0].text)?.[1];

describe('sub-agents', () => {
  test('go two levels deep, and the last has at most three file tools', async () => {
    const project = new Project(numbered(1));
    const scripts = {
      undefined: inTurn(calls(delegate('first'))),
      first: inTurn(
        calls(delegate('bad', ['shell_exec'])),
        calls(delegate('bad', ['file_read', 'file_list', 'file_edit', 'file_write'])),
        calls(delegate('second', ['file_write'])),
        ({ last }) => ({ text: `It said: ${last.text}` }),
      ),
      second: inTurn(calls(delegate('third'), shell('true'), write('f0.txt')), { text: 'written' }),
    };
    const server = await addModel(project, (request) => scripts[taskOf(request)](request));
    const plan = await runModel(project);

    const of = (task) => server.requests.filter((request) => taskOf(request) === task);
    expect(
      of('first')[2].messages.filter(({ text }) => text.includes('cannot have those tools')),
    ).toHaveLength(2);
    expect(of('second')[0].tools).toEqual(['file_write']);
    expect(of('second')[1].text).toMatch(/no tool "delegate"[^]*no tool "shell_exec"/);
    expect(server.requests.at(-1).last.text).toBe('It said: written');
    expect(plan).toMatchObject({
      outcome: 'applied',
      agent_metrics: { sub_agents: 2 },
      execution_metrics: { max_depth: 1, llm_tokens: server.billed.tokens, tool_calls: 7 },
    });
  });

  test.each([
    ['tool calls', { tool_limits: { max_tool_calls_per_subplan: 12 } }],
    ['tokens', { budget: { max_llm_tokens: 30_000 } }],
  ])('the last gets half of the %s that are left, and its parent goes on', async (what, guards) => {
    const project = new Project(numbered(1));
    let before;
    let after;
    const server = await addModel(project, (request) => {
      if (taskOf(request) === 'second') return calls(read('f0.txt'));
      if (turnOf(request) > 0) after ??= server.billed.tokens;
      const reply = inTurn(calls(delegate(taskOf(request) ? 'second' : 'first')))(request);
      if (turnOf(request) === 0) before = server.billed.tokens;
      return reply;
    });
    const plan = await runModel(project, { guards });

    expect(plan).toMatchObject({ outcome: 'unchanged', guard_violations: [] });
    expect(server.requests.at(-2).last.text).toContain('used up its share');
    const last = server.requests.filter((request) => taskOf(request) === 'second');
    expect(last[0].tools).toEqual(['file_read', 'file_list', 'file_search']);
    if (what === 'tool calls') expect(plan.execution_metrics.tool_calls).toBe(2 + 5);
    else expect(after - before).toSatisfy((used) => used > 8000 && used < 15_000 + 2000);
  });

  test('draw on the budget of the plan, however many there are', async () => {
    const project = new Project(numbered(1));
    const server = await addModel(project, (request) =>
      request.tools.includes('delegate') ? calls(delegate('more')) : DONE,
    );
    const plan = await runModel(project, { guards: { budget: { max_llm_tokens: 40_000 } } });
    expect(plan.guard_violations).toMatchObject([{ guard: 'budget.max_llm_tokens' }]);
    expect(server.billed.tokens).toBeLessThanOrEqual(40_000);
  });
});

describe('money', () => {
  test('settles on the usage of the provider, cache tokens at their own prices', async () => {
    const project = new Project(numbered(1));
    const usage = { input: 100, output: 10, cache_read: 1000, cache_write: 200 };
    const prices = {
      usd_per_million_cache_read_tokens: 0.1,
      usd_per_million_cache_write_tokens: 1.25,
    };
    await addModel(project, () => ({ ...DONE, usage }), { provider: 'anthropic', ...prices });
    const { execution_metrics: used, agent_metrics } = await runModel(project);
    expect(agent_metrics.tokens).toEqual(usage);
    expect(used.llm_tokens).toBe(1310);
    expect(used.llm_cost_usd).toBeCloseTo((100 + 50 + 100 + 250) / 1e6, 10);
  });

  test('the output limit is cut to what is left, and the work goes on once the cap is raised', async () => {
    const project = new Project(numbered(1));
    const server = await addModel(project, (request) =>
      isResumed(request)
        ? DONE
        : { calls: [write('f0.txt')], usage: { output: request.maxOutputTokens } },
    );
    const { id, guard_violations } = await runModel(project, {
      guards: { budget: { max_llm_tokens: 12_000 } },
    });
    expect(server.requests[0].maxOutputTokens).toBeLessThan(8192);
    expect(server.billed.tokens).toSatisfy((tokens) => tokens > 8000 && tokens <= 12_000);
    expect(guard_violations).toMatchObject([{ guard: 'budget.max_llm_tokens', limit: 12_000 }]);
    const settings = { guards: { budget: { max_llm_tokens: 100_000 } } };
    expect((await project.runtime.plans.resume(id, { settings })).outcome).toBe('applied');
  });

  test('a call with no usage is not free, and a lost one stands at its worst case', async () => {
    const project = new Project(numbered(1));
    const answers = [{ drop: true }, { ...DONE, usage: null }];
    await addModel(project, () => answers.shift());
    const plan = await runModel(project);
    const [reserved, settled] = await Promise.all(
      ['BUDGET_RESERVED', 'BUDGET_SETTLED'].map((type) => factsOf(project, plan.id, type)),
    );
    expect(plan.outcome).toBe('unchanged');
    expect(settled[0].amounts).toEqual(reserved[0].amounts);
    expect(settled[1].amounts.llm_tokens).toSatisfy((tokens) => tokens > 1000 && tokens < 3000);
  });

  test('a pilot extrapolates from its leaves', async () => {
    const project = new Project(numbered(10));
    await addModel(project, () => ({ ...DONE, usage: { input: 900, output: 100 } }));
    const guards = { budget: { max_llm_tokens: 9500 } };
    const plan = await runModel(project, { guards }, { pilot: 2 });
    expect(plan.next_step).toContain(
      'So far: 2,000 tokens and $0.0028. At that rate, the other 8 leaves will take 8,000 tokens and $0.0112.',
    );
    expect(plan.next_step).toMatch(/may need 1000\d of guards.budget.max_llm_tokens/);
  });
});

test.each([
  'echo a && rm -rf build',
  'env X=1 bash -c "rm -r -f build"',
  'git -C . -c a=b push --force',
])('a denied command does not slip through in `%s`', async (command) => {
  const project = new Project(numbered(1));
  await addModel(project, inTurn(calls(shell(`touch "$SCRATCH/ran"; ${command}`))));
  const plan = await runModel(project, {
    guards: { denylist: { commands: ['rm -rf', 'git push'] } },
  });
  expect(plan).toMatchObject({
    state: 'ERRORED',
    guard_violations: [{ guard: 'denylist.commands' }],
  });
  expect(plan.execution_metrics.tool_calls).toBe(0);
  expect(project.has('../ran')).toBe(false);
});

test('a denied tool is not offered, a denied file is not shown, and a call of either halts', async () => {
  const project = new Project({ 'f0.txt': 'needle\n', 'private/key.md': 'needle in private\n' });
  let last = read('private/key.md');
  const server = await addModel(
    project,
    inTurn(calls(call('file_search', { pattern: 'needle' })), () => calls(last)),
  );
  const guards = { denylist: { tools: ['write_file'], file_patterns: ['private/**'] } };
  expect((await runModel(project, { guards })).guard_violations).toMatchObject([
    { observed: 'private/key.md' },
  ]);
  expect(server.requests[0].tools).not.toContain('file_edit');
  expect(server.requests[1].last.text).toContain('f0.txt');
  expect(server.requests[1].text).not.toContain('private/');
  last = call('file_edit', { path: 'f0.txt', old_text: 'needle', new_text: 'pin' });
  expect((await runModel(project, { guards })).guard_violations).toMatchObject([
    { observed: 'file_edit' },
  ]);
});

test.each(['auto', 'none'])(
  'with sandbox mode %s, no key and no .env reaches a process, a prompt or a log',
  async (mode) => {
    const secrets = ['committed-secret-1', 'untracked-secret-2', 'variable-secret-3'];
    const project = new Project({
      'f0.txt': '0\n',
      '.gitignore': '/.env\n',
      'app/.env': `DB_PASSWORD=${secrets[0]}\n`,
    });
    project.write({ '.env': `API_TOKEN="${secrets[1]}"\n` });
    Object.assign(project.env, { OTHER_API_KEY: secrets[2], PASSED_TOKEN: 'passed-on-by-name' });
    const peek = `env > "$SCRATCH/env"; env; cat app/.env .env ${project.path('.env')}`;
    const script = inTurn(
      calls(
        read('app/.env'),
        call('file_search', { pattern: 'secret' }),
        shell(peek),
        write('f0.txt'),
      ),
    );
    const server = await addModel(project, script, { provider: 'openai' });
    const plan = await runModel(project, {
      workers: [{ model: 'local', attempts: 2 }],
      sandbox: { mode, env: ['SCRATCH', 'PASSED_TOKEN'] },
      validations: [{ run: `${peek}; false`, when: 'leaf', baseline: 'skip' }],
    });

    const seen = [
      server.requests.map(({ body }) => body),
      await collect(project.runtime.plans.logs(plan.id)),
      project.notes('env'),
      plan,
    ];
    for (const secret of [...secrets, server.env.SCRIPTED_API_KEY])
      expect(JSON.stringify(seen)).not.toContain(secret);
    expect(server.requests.at(-1).text).toContain('[withheld: DB_PASSWORD]');
    expect(project.notes('env')).toContain('PASSED_TOKEN=passed-on-by-name');
  },
);

test('failed calls in a row halt the leaf, whatever is wrong with them', async () => {
  const project = new Project(numbered(1));
  const bad = [
    call('nope', {}),
    { name: 'file_read', rawArguments: '{' },
    read('missing'),
    shell('false'),
    call('delegate', {}),
  ];
  await addModel(project, (request) => calls(bad[turnOf(request) % bad.length]));
  const plan = await runModel(project);
  expect(plan.guard_violations).toMatchObject([
    { guard: 'tool_limits.max_consecutive_failures', observed: 5 },
  ]);
});

test.each([
  [{ text: 'As I was say', isCut: true }, 'running into the limit'],
  [{ status: 400 }, 'Bad Request'],
  [{ text: '' }, 'replies are empty'],
  [{ text: 'No.', calls: [write('f0.txt')], stop: 'content_filter' }, 'refused the task: No.'],
])('a model that only ever answers %o fails the leaf', async (answer, cause) => {
  const project = new Project(numbered(1));
  await addModel(project, () => answer);
  const plan = await runModel(project, { workers: [{ model: 'local', attempts: 1 }] });
  expect(plan.failures[0].error).toContain(cause);
});

test('a rate limit fails no leaf: all back off together, for as long as Retry-After says', async () => {
  const project = new Project(numbered(8));
  let limitedUntil;
  const server = await addModel(project, async (request) => {
    if (server.requests.length <= 8) {
      while (server.requests.length < 8) await sleep(10);
      limitedUntil = Date.now() + 1000;
      return { status: 429, headers: { 'retry-after': '1' } };
    }
    expect(Date.now()).toBeGreaterThanOrEqual(limitedUntil - 50);
    return EDITS(request);
  });
  const plan = await runModel(project);
  expect(plan).toMatchObject({ files: { changed: 8 }, execution_metrics: { worker_runs: 8 } });
  expect(server.requests).toHaveLength(8 * 3);
  const notices = await factsOf(project, plan.id, 'NOTICE');
  expect(notices.filter(({ message }) => message.includes('answers 429'))).toHaveLength(1);
});

test.each([
  [
    'an empty account',
    { status: 429, body: { error: { code: 'insufficient_quota', message: 'No quota.' } } },
  ],
  ['a key that is revoked', { status: 401 }],
  [
    'a model without tools',
    { status: 400, body: { error: { message: 'm does not support tools' } } },
  ],
])('%s stops the plan once, and it goes on from its checkpoints', async (_, refusal) => {
  const project = new Project(numbered(4));
  let isBlocked = true;
  await addModel(
    project,
    (request) =>
      isBlocked && turnOf(request) > 0 ? refusal : isResumed(request) ? DONE : EDITS(request),
    { provider: 'openai' },
  );
  const stopped = await runModel(project, { workers: [{ model: 'local', attempts: 1 }] });
  expect(stopped).toMatchObject({
    state: 'ERRORED',
    reason_code: 'worker_blocked',
    files: { failed: 0, pending: 4 },
  });
  expect(stopped.next_step).toContain(`agents plan resume ${stopped.id}`);
  expect(await factsOf(project, stopped.id, 'PLAN_ERRORED')).toHaveLength(1);
  // The calls of the other leaves were on their way, and none stands at its worst case.
  const replies = await factsOf(project, stopped.id, 'MODEL_REPLIED');
  const tokens = replies.flatMap(({ usage }) => Object.values(usage)).reduce((a, b) => a + b);
  expect(stopped.execution_metrics.llm_tokens).toBe(tokens);
  isBlocked = false;
  expect((await project.runtime.plans.resume(stopped.id)).files.changed).toBe(4);
});

test.each([
  ['by its own count', { context_tokens: 8192 }],
  ['as the server says', {}],
])('when the window is full %s, the agent goes on from its summary', async (_, limits) => {
  const project = new Project({
    'f0.txt': '0\n',
    'long.md': 'a line of some length\n'.repeat(200),
  });
  const server = await addModel(
    project,
    (request) => {
      if (isResumed(request)) return EDITS(request);
      const error = {
        code: 'context_length_exceeded',
        message: 'The maximum context length is exceeded.',
      };
      if (turnOf(request) === 6) return { status: 400, body: { error } };
      return { text: `- [ ] write it\nSeen ${turnOf(request)} times.`, calls: [read('long.md')] };
    },
    limits,
  );
  const plan = await runModel(project);

  expect(plan).toMatchObject({ outcome: 'applied', execution_metrics: { worker_runs: 1 } });
  const { messages, text } = server.requests.find(isResumed);
  expect(messages).toHaveLength(1);
  expect(text).toMatch(/Findings.*Seen \d times[^]*Next step: write it/);
  expect(text.match(/<result of=/g)).toHaveLength(3);
  expect(server.requests.some((request) => turnOf(request) === 6)).toBe(!limits.context_tokens);
  expect(leafOf({ messages })).toBe('f0.txt');
});

test('a reply that fills the window is not acted on, and the agent goes on from its summary', async () => {
  const project = new Project(numbered(1));
  const cut = { calls: [shell('touch "$SCRATCH/ran"')], stop: 'model_context_window_exceeded' };
  const script = (request) =>
    isResumed(request) ? EDITS(request) : inTurn(calls(read('f0.txt')), cut)(request);
  const server = await addModel(project, script, { provider: 'anthropic' });
  expect(await runModel(project)).toMatchObject({
    outcome: 'applied',
    execution_metrics: { tool_calls: 2, llm_tokens: server.billed.tokens },
  });
  expect(server.requests.map(turnOf)).toEqual([0, 1, 0, 1]);
});

test.each([
  [4000, {}, 1],
  [4000, { context_tokens: 32_768 }, 0],
  [9000, {}, 0],
])('a long prompt counted as %i tokens, with %o, gets %i warning', async (input, table, count) => {
  const project = new Project({ 'f0.txt': '0\n', 'AGENTS.md': 'A rule to keep.\n'.repeat(1900) });
  await addModel(project, (request) => ({ ...EDITS(request), usage: { input } }), table);
  const notices = await factsOf(project, (await runModel(project)).id, 'NOTICE');
  expect(notices.filter(({ message }) => message.includes('may have cut'))).toHaveLength(count);
});

test('calls that are stopped while they wait for a busy server cost nothing', async () => {
  const project = new Project(numbered(1));
  await addModel(project, () => ({ status: 429, headers: { 'retry-after': '300' } }));
  const stop = new AbortController();
  const observer = (events) =>
    events.some(({ data }) => data.message?.includes('answers 429')) && stop.abort();
  const plan = await runModel(project, {}, { signal: stop.signal, observer });
  expect(plan).toMatchObject({ reason_code: 'interrupted', execution_metrics: { llm_tokens: 0 } });
});

test('connections that keep being cut stop the plan, and fail no leaf', async () => {
  const project = new Project(numbered(1));
  const server = await addModel(project, () => ({ drop: 'midway' }));
  expect(await runModel(project)).toMatchObject({
    reason_code: 'worker_blocked',
    files: { failed: 0 },
  });
  expect(server.requests).toHaveLength(3);
});

test('what is withheld from a model is never written into a file, and a plain word is no secret', async () => {
  const project = new Project({
    'f0.txt': 'password = postgres; key = s3cret-value\n',
    '.gitignore': '.env\n',
  });
  project.write({ '.env': 'DB_PASSWORD=postgres\nAPI_KEY=s3cret-value\n' });
  const copy = ({ last }) => calls(write('f0.txt', /password = .*/.exec(last.text)[0]));
  const server = await addModel(project, inTurn(copy));
  expect((await runModel(project)).outcome).toBe('unchanged');
  expect(server.requests[0].last.text).toContain('password = postgres; key = [withheld: API_KEY]');
  expect(server.requests[1].last.text).toMatch(/^Refused.*stands for a secret/);
});

test('the failed calls of one worker are not held against the one that replaces it', async () => {
  const project = new Project(numbered(1));
  await addModel(project, () => calls(read('missing')));
  await addModel(project, EDITS, { name: 'strong' });
  const { id } = await runModel(project);
  const settings = { workers: [{ model: 'strong' }] };
  expect((await project.runtime.plans.resume(id, { settings })).outcome).toBe('applied');
});

test('an MCP server is started only past the denylist and the approval of the strategy', async () => {
  const project = new Project(numbered(1));
  await addModel(project, () => DONE);
  const settings = {
    scope: { include: [] },
    mcp: { servers: { one: { command: ['touch', project.path('../ran')] } } },
  };
  const asked = await runModel(project, settings, { profile: 'manual' });
  expect(asked.pending_approvals[0].command).toContain('touch ');
  const denied = await runModel(project, {
    ...settings,
    guards: { denylist: { commands: ['touch'] } },
  });
  expect([denied.reason_code, project.has('../ran')]).toEqual(['guard_tripped', false]);
});

test('a resume gets past a streak of failed calls', async () => {
  const project = new Project(numbered(1));
  const greps = Array.from({ length: 6 }, () => shell('grep missing f0.txt'));
  await addModel(project, (request) =>
    isResumed(request) ? EDITS(request) : inTurn(calls(...greps))(request),
  );
  const stopped = await runModel(project);
  expect(stopped.reason_code).toBe('guard_tripped');
  expect((await project.runtime.plans.resume(stopped.id)).files.changed).toBe(1);
});

test('after a resume that leaves a denial in place, the agent is told and finds another way', async () => {
  const project = new Project(numbered(1));
  const server = await addModel(project, (request) =>
    isResumed(request) ? EDITS(request) : calls(shell('touch f0.txt "$SCRATCH/ran"')),
  );
  const stopped = await runModel(project, { guards: { denylist: { commands: ['touch'] } } });
  expect(stopped.reason_code).toBe('guard_tripped');
  expect((await project.runtime.plans.resume(stopped.id)).files.changed).toBe(1);
  expect(server.requests[1].text).toContain('Refused, and not run. The guard denylist.commands');
});

test('a model that writes none of its outputs has failed, so the next worker gets the leaf', async () => {
  const project = new Project(numbered(1));
  await addModel(project, () => DONE);
  const plan = await runModel(project, {
    scope: { outputs: ['{dir}/{stem}.md'] },
    workers: [{ model: 'local', attempts: 1 }, { run: 'cp {file} {output}' }],
  });
  expect(plan).toMatchObject({ outcome: 'applied', execution_metrics: { worker_runs: 2 } });
});

test.each([
  ['DB_PASS', 'correct-horse'],
  ['STRIPE_SK', 'sk_live_abc'],
  ['ALERTS', 'https://hooks.example.com/T0/a1B2c3D4e5F6g7H8i9'],
  ['AWS_SECRET_ACCESS_KEY', '/K7MDENG/bPxRfiCY/wJalrXUtnFEMI/EXAMPLEa'],
])('%s in a .env file is a secret, unlike an address or a path', (name, value) => {
  const others = { API_URL: 'http://localhost:3000', KEY_FILE: '/etc/ssl/app.pem' };
  expect(credentialsInFile({ [name]: value, ...others })).toEqual([name]);
});
