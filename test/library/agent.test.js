import * as fs from 'node:fs';
import { join } from 'node:path';

import { describe, expect, onTestFinished, test, vi } from 'vitest';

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
const trace = async (project, id) =>
  (await factsOf(project, id, 'AGENT_TRANSITIONED')).map(({ to }) => to).join(' ');

test('plans, acts and observes, and each transition and revision of the steps is a fact', async () => {
  const project = new Project(numbered(1));
  await addModel(
    project,
    inTurn(
      { text: '- [ ] read\n- [ ] edit', calls: [read('f0.txt')] },
      {
        text: 'It holds a zero.\n- [x] read\n- [ ] edit\n- [ ] save',
        calls: [
          call('file_edit', { path: 'f0.txt', old_text: '0', new_text: 'zero' }),
          call('git_commit', { message: 'a save point' }),
          shell('git log -1 --format=%s; echo {file}'),
        ],
      },
    ),
  );
  const plan = await runModel(project);

  expect(plan).toMatchObject({ outcome: 'applied', execution_metrics: { tool_calls: 4 } });
  expect(project.read('f0.txt')).toBe('zero\n');
  expect(await trace(project, plan.id)).toBe('plan act observe act observe end');
  expect(plan.agent_metrics.transitions).toEqual({ plan: 1, act: 2, observe: 2, reflect: 0 });
  const steps = await factsOf(project, plan.id, 'AGENT_PLANNED');
  expect(steps.map(({ steps }) => steps.map(({ done }) => done))).toEqual([
    [false, false],
    [true, false, false],
  ]);
  const logs = await collect(project.runtime.plans.logs(plan.id, 'f0.txt'));
  expect(logs.findLast(({ type }) => type === 'TOOL_RAN').output).toContain('a save point\n{file}');
  expect(logs.filter(({ type }) => type === 'AGENT_CHECKPOINTED')[1].output).toMatch(
    /^Goal: f0.txt: The goal\nProgress:\n- \[x\] read[^]*Findings.*It holds a zero.\nNext step: git_commit/,
  );
});

test('the prompt has a stable part that all leaves share, and then the part of the leaf', async () => {
  const project = new Project({
    'AGENTS.md': 'Use tabs {{here}} & <there>.',
    'lib/AGENTS.md': 'No classes in lib.',
    'lib/a.js': 'export const a = 1;\n',
    'lib/b.js': "import { a } from './a.js';\n",
  });
  project.write({
    'guide.md': '\uFEFFPrefer const.\r\n',
    '.cleveragents/actions/port.toml':
      '[action]\nguide = "guide.md"\n[[invariants]]\nname = "no-eval"\ntext = "No new use of eval"\n',
  });
  const script = (request) => (leafOf(request) ? EDITS(request) : { text: 'RULE 1: holds' });
  const server = await addModel(project, script, { provider: 'anthropic' });
  const plan = await runModel(project, { scope: { include: ['lib/*.js'] } }, { action: 'port' });

  expect(plan.outcome).toBe('applied');
  const [a, b] = server.requests.filter((request) => leafOf(request) && turnOf(request) === 0);
  expect([leafOf(a), leafOf(b)]).toEqual(['lib/a.js', 'lib/b.js']);
  expect(b.system).toBe(a.system);
  expect(b.body.system.at(-1).cache_control).toEqual({ type: 'ephemeral' });
  for (const part of [
    'The goal',
    '>\nPrefer const.\n',
    'Use tabs {{here}} & <there>.',
    'No new use of eval',
  ])
    expect(b.system).toContain(part);
  for (const part of [
    'No classes in lib.',
    "import { a } from './a.js';",
    '-export const a = 1;\n+edited',
  ])
    expect(b.last.text).toContain(part);
  expect(b.tools).toEqual([
    ...['file_read', 'file_list', 'file_search', 'file_write', 'file_edit', 'file_delete'],
    ...['shell_exec', 'git_commit', 'delegate', 'remember'],
  ]);
});

test.each([
  ['missing.md', 'does not exist'],
  ['../outside.md', 'not a path inside the repository'],
])('the guide %s is refused', async (guide, cause) => {
  const project = new Project();
  project.write({ '.cleveragents/actions/port.toml': `[action]\nguide = "${guide}"\n` });
  await expect(runModel(project, {}, { action: 'port' })).rejects.toThrow(cause);
});

test.each(['leaf', 'merge'])(
  'a failed %s validation goes back to the agent with its own work, and then to the next worker',
  async (when) => {
    const project = new Project(numbered(1));
    const weak = await addModel(project, inTurn(calls(shell('echo bad >> f0.txt'))));
    const strong = await addModel(project, EDITS, { name: 'strong' });
    const plan = await runModel(project, {
      workers: [{ model: 'local', attempts: 2 }, { model: 'strong' }],
      validations: [
        { when, run: '! grep -c bad f0.txt | sed -n "s/^[1-9]/bad lines: &/p" | grep .' },
      ],
    });

    expect(plan).toMatchObject({ outcome: 'applied', execution_metrics: { worker_runs: 3 } });
    const [first, second, ...more] = weak.requests.filter((request) => turnOf(request) === 0);
    expect([isResumed(first), isResumed(second), more]).toEqual([false, true, []]);
    expect(second.last.text).toMatch(/Your work so far is in the workspace[^]*bad lines: 1/);
    expect(strong.requests[0].last.text).toMatch(/bad lines: 2[^]* 0\n\+bad\n\+bad/);
    expect(isResumed(strong.requests[0])).toBe(false);
    expect(project.read('f0.txt')).toBe('edited\n');
  },
);

test('a model can start from the failed change of the worker before it', async () => {
  const project = new Project(numbered(1));
  const adopt = ({ last }) =>
    calls(shell(`${/run: (.*)/.exec(last.text)[1]} && sed -i /bad/d f0.txt`));
  await addModel(project, inTurn(adopt));
  await runModel(project, {
    workers: [{ run: 'printf "good\\nbad\\n" >> {file}' }, { model: 'local' }],
    validations: [{ run: '! grep bad f0.txt' }],
  });
  expect(project.read('f0.txt')).toBe('0\ngood\n');
});

test('a write outside the leaf is refused, and a command that strays is told at once', async () => {
  const project = new Project({ 'f0.txt': '0\n', 'other.md': 'other\n' });
  const server = await addModel(project, (request) =>
    request.text.includes('was not accepted')
      ? EDITS(request)
      : inTurn(calls(write('other.md')), calls(shell('echo x >> other.md')))(request),
  );
  const plan = await runModel(project);

  expect(server.requests[1].last.text).toMatch(/^Refused.*other.md/);
  expect(server.requests[2].last.text).toMatch(/Undo this.*other.md/);
  expect(await trace(project, plan.id)).toMatch(/^plan act plan act observe end plan/);
  // What it wrote there is not carried into its next attempt.
  expect(isResumed(server.requests[3])).toBe(false);
  expect(project.changed()).toEqual(['f0.txt']);
});

describe('approvals', () => {
  const DELETES = (request) =>
    isResumed(request) ? DONE : calls(write('f0.txt'), call('file_delete', { path: 'f1.txt' }));
  const PAIR = { scope: { files_per_leaf: 2 } };

  test('a destructive call waits with no slot, runs once approved, and is not asked about twice', async () => {
    const project = new Project(numbered(2));
    const server = await addModel(project, DELETES);
    const { plans } = project.runtime;
    const waiting = await runModel(project, PAIR);
    expect(waiting).toMatchObject({ reason_code: 'awaiting_approval', leaves: { running: 0 } });
    expect(waiting.pending_approvals).toMatchObject([{ summary: 'call file_delete f1.txt' }]);

    // A checkpoint does not age while its plan waits for a person.
    await later(48);
    await plans.approve(waiting.id, { all: true });
    expect((await plans.resume(waiting.id)).outcome).toBe('applied');
    expect([project.read('f0.txt'), project.has('f1.txt')]).toEqual(['edited\n', false]);
    expect(server.requests).toHaveLength(2);
  });

  test('a rejection and its reason go to the agent', async () => {
    const project = new Project(numbered(2));
    const server = await addModel(project, DELETES);
    const {
      id,
      pending_approvals: [approval],
    } = await runModel(project, PAIR);
    await project.runtime.plans.reject(id, approval.id, 'it is still used');
    expect((await project.runtime.plans.resume(id)).outcome).toBe('applied');
    expect(server.requests.at(-1).last.text).toMatch(/Refused.*it is still used/);
    expect(project.changed()).toEqual(['f0.txt']);
  });

  test('deleting what was ported, or what the agent made, asks nobody', async () => {
    const project = new Project(numbered(1));
    const remove = (path) => call('file_delete', { path });
    await addModel(
      project,
      inTurn(calls(write('f0.md'), write('tmp/x'), remove('tmp/x'), remove('f0.txt'))),
    );
    const plan = await runModel(project, { scope: { outputs: ['{stem}.md'], write: ['tmp/**'] } });
    expect(plan.outcome).toBe('applied');
    expect(project.git('ls-files')).toBe('f0.md');
  });

  test('the call of a sub-agent waits too, and that sub-agent goes on', async () => {
    const project = new Project(numbered(1));
    const server = await addModel(project, (request) => {
      if (leafOf(request))
        return isResumed(request) ? DONE : calls(call('delegate', { task: 'Remove it' }));
      return isResumed(request)
        ? { text: 'It is gone.' }
        : calls(call('file_delete', { path: 'f0.txt' }));
    });
    const { id, reason_code } = await runModel(project);
    expect(reason_code).toBe('awaiting_approval');
    await project.runtime.plans.approve(id, { all: true });
    const plan = await project.runtime.plans.resume(id);
    expect(plan).toMatchObject({ outcome: 'applied', execution_metrics: { tool_calls: 2 } });
    expect(server.requests.at(-1).last.text).toContain('It is gone.');
    expect(project.has('f0.txt')).toBe(false);
  });
});

function later(hours) {
  vi.useFakeTimers({
    toFake: ['Date'],
    now: Date.now() + hours * 3_600_000,
    shouldAdvanceTime: true,
  });
  onTestFinished(() => vi.useRealTimers());
}

test.each([
  [23, true],
  [25, false],
])('%i hours after an interruption, going on from the checkpoint is %s', async (hours, goesOn) => {
  const project = new Project(numbered(1));
  const stop = new AbortController();
  const server = await addModel(project, (request) => {
    if (stop.signal.aborted) return DONE;
    if (turnOf(request) === 0) return calls(write('f0.txt'));
    stop.abort();
    return new Promise(() => {});
  });
  const { id, reason_code } = await runModel(project, {}, { signal: stop.signal });
  expect(reason_code).toBe('interrupted');
  later(hours);
  expect((await project.runtime.plans.resume(id)).outcome).toBe(goesOn ? 'applied' : 'unchanged');
  expect(isResumed(server.requests.at(-1))).toBe(goesOn);
});

test('a checkpoint is carried onto a head that has moved, and dropped if it conflicts there', async () => {
  const project = new Project({ ...numbered(2), 'shared.md': 'shared\n' });
  const server = await addModel(project, (request) => {
    const own = leafOf(request);
    if (isResumed(request) || turnOf(request) > 0) return DONE;
    return calls(write(own), shell(`echo ${own} >> shared.md`));
  });
  const plan = await runModel(project, { scope: { write: ['shared.md'] } });
  expect(plan.outcome).toBe('applied');
  expect(project.read('shared.md').split('\n').sort()).toEqual(['', 'f0.txt', 'f1.txt', 'shared']);
  expect(server.requests.filter(({ last }) => last.text.includes('no longer merges'))).toHaveLength(
    1,
  );
});

test('a leaf that runs out of time in a call goes on from there in its next attempt', async () => {
  const project = new Project(numbered(1));
  await addModel(project, (request) =>
    isResumed(request) ? DONE : calls(write('f0.txt'), shell('sleep 600')),
  );
  const plan = await runModel(project, { execution: { subplan_timeout_seconds: 3 } });
  expect(await factsOf(project, plan.id, 'ATTEMPT_FAILED')).toMatchObject([
    { failure: { kind: 'timeout' } },
  ]);
  expect(project.read('f0.txt')).toBe('edited\n');
});

describe('reflection', () => {
  const reflecting = (request) => {
    const own = leafOf(request);
    if (request.tools.length === 0)
      return { text: own === 'f0.txt' ? 'It lacks a line.\nVERDICT: revise' : '**VERDICT: keep**' };
    return request.last.text.includes('It lacks a line.')
      ? calls(write(own, 'edited\nmore\n'))
      : EDITS(request);
  };

  test('with no validation a draft is criticised once, and what that changed is recorded', async () => {
    const project = new Project(numbered(2));
    const server = await addModel(project, reflecting);
    const plan = await runModel(project, { reflection: {} });

    expect([project.read('f0.txt'), project.read('f1.txt')]).toEqual([
      'edited\nmore\n',
      'edited\n',
    ]);
    expect(plan.agent_metrics.reflections).toEqual({ total: 2, changed: 1 });
    const critiques = server.requests.filter(({ tools }) => tools.length === 0);
    expect(critiques).toHaveLength(2);
    expect(critiques[0].text).toMatch(/The goal[^]*\+edited[^]*Accuracy[^]*Completeness[^]*Safety/);
    const logs = await collect(project.runtime.plans.logs(plan.id, 'f0.txt'));
    expect(logs.find(({ type }) => type === 'AGENT_REFLECTED').output).toMatch(/ edited\n\+more$/);
  });

  test.each([
    [{}, 0],
    [{ rounds: 2 }, 2],
  ])('with a validation and %o there are %i critiques', async (reflection, critiques) => {
    const project = new Project(numbered(1));
    await addModel(project, reflecting);
    const plan = await runModel(project, { reflection, validations: [{ run: 'true' }] });
    expect(plan.agent_metrics.transitions.reflect).toBe(critiques);
  });
});

describe('MCP', () => {
  const program = (name) =>
    fs.realpathSync(join(import.meta.dirname, '../../node_modules/.bin', name));
  const filesystem = (folder, more) => ({
    command: [process.execPath, program('mcp-server-filesystem'), folder],
    ...more,
  });

  test('a tool of server-filesystem is destructive until its annotations are trusted', async () => {
    const project = new Project(numbered(1));
    const path = join(project.scratch, 'notes.md');
    fs.writeFileSync(path, 'from the server');
    await addModel(
      project,
      inTurn(calls(call('mcp__fs__read_text_file', { path })), ({ last }) =>
        calls(write('f0.txt', last.text)),
      ),
    );

    const doubted = await runModel(project, {
      mcp: { servers: { fs: filesystem(project.scratch) } },
    });
    expect(doubted.pending_approvals).toMatchObject([
      { kind: 'destructive mcp__fs__read_text_file' },
    ]);
    const servers = { fs: filesystem(project.scratch, { trust_annotations: true }) };
    expect((await runModel(project, { mcp: { servers } })).outcome).toBe('applied');
    expect(project.read('f0.txt')).toContain('from the server');

    const denied = await runModel(project, {
      mcp: { servers },
      guards: { denylist: { tools: ['mcp__fs__*'] } },
    });
    expect(denied.guard_violations).toMatchObject([{ observed: 'mcp__fs__read_text_file' }]);
  });

  test('many tools are searched for, one may always ask, and an interrupted call is not repeated', async () => {
    const project = new Project(numbered(1));
    const slow = 'mcp__all__trigger-long-running-operation';
    const searches = inTurn(
      calls(call('tool_search', { query: 'sum of two numbers' })),
      calls(call('mcp__all__get-sum', { a: 20, b: 22 })),
    );
    const server = await addModel(project, (request) => {
      if (request.text.includes('was interrupted')) return DONE;
      return isResumed(request)
        ? calls(call(slow, { duration: 600, steps: 1 }))
        : searches(request);
    });
    const all = {
      command: [process.execPath, program('mcp-server-everything')],
      human_approval_required: ['get-sum'],
    };
    const mcp = { servers: { all, fs: filesystem(project.scratch) } };
    const { id, pending_approvals } = await runModel(project, { mcp }, { profile: 'auto' });

    const served = ({ tools }) => tools.filter((name) => name.startsWith('mcp__'));
    expect(served(server.requests[0])).toEqual([]);
    expect(served(server.requests[1])).toContain('mcp__all__get-sum');
    expect(served(server.requests[1]).length).toBeLessThanOrEqual(5);
    expect(pending_approvals).toMatchObject([{ kind: 'always mcp__all__get-sum' }]);

    await project.runtime.plans.approve(id, { all: true });
    const stop = new AbortController();
    let isReserved = false;
    const observer = (events) => {
      for (const { type, data } of events) {
        if (isReserved && type === 'AGENT_CHECKPOINTED') stop.abort();
        isReserved ||= type === 'BUDGET_RESERVED' && data.tool === slow;
      }
    };
    await project.runtime.plans.resume(id, { signal: stop.signal, observer });
    expect(server.requests.at(-1).last.text).toContain('42');
    const plan = await project.runtime.plans.resume(id);
    expect(server.requests.at(-1).last.text).toContain('may or may not have taken effect');
    expect(plan).toMatchObject({ outcome: 'unchanged', execution_metrics: { tool_calls: 3 } });
  });
});

test('a model that leaves a broken file as it was has failed, and a plan with no call is no end', async () => {
  const project = new Project(numbered(1));
  const server = await addModel(project, () => ({ text: '- [ ] think about it' }));
  const plan = await runModel(project, {
    workers: [{ run: 'echo bad >> {file}' }, { model: 'local', attempts: 2 }],
    validations: [{ name: 'tests', run: '! grep bad f0.txt' }],
  });
  expect(plan.failures).toMatchObject([
    {
      error: 'the worker changed nothing, though `tests` failed with exit code 1 before it',
      output: 'bad',
    },
  ]);
  expect(server.requests.map(turnOf)).toEqual([0, 1, 0]);
  expect(server.requests[2].last.text).toMatch(/changed nothing[^]*\+bad/);
});

test('a model that fails with no change does not hide the broken change from the next', async () => {
  const project = new Project(numbered(1));
  await addModel(project, () => ({ status: 400 }), { name: 'refusing' });
  const idle = await addModel(project, () => DONE);
  const plan = await runModel(project, {
    workers: [
      { run: 'echo bad >> {file}' },
      { model: 'refusing', attempts: 1 },
      { model: 'local', attempts: 1 },
    ],
    validations: [{ name: 'tests', run: '! grep bad f0.txt' }],
  });
  expect(idle.requests[0].last.text).toMatch(/`tests` failed[^]*\+bad/);
  expect(plan.failures).toMatchObject([{ error: expect.stringContaining('changed nothing') }]);
});

test('a resume does not give the agent its time back', async () => {
  const project = new Project(numbered(1));
  const remove = call('file_delete', { path: 'f0.txt' });
  await addModel(project, (request) =>
    isResumed(request) ? calls(shell('sleep 5.1')) : calls(shell('sleep 3'), remove),
  );
  const settings = {
    workers: [{ model: 'local', attempts: 1 }],
    execution: { subplan_timeout_seconds: 8 },
  };
  const { id, pending_approvals } = await runModel(project, settings);
  expect(pending_approvals).toMatchObject([{ arguments: '{"path":"f0.txt"}' }]);
  await project.runtime.plans.approve(id, { all: true });
  expect((await project.runtime.plans.resume(id)).failures[0].error).toContain('ran out of time');
  expect((await factsOf(project, id, 'TOOL_RAN')).map(({ failed }) => failed)).toEqual([
    false,
    false,
    true,
  ]);
});
