import * as fs from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

import { stringify } from 'smol-toml';
import { describe, expect, inject, onTestFinished, test } from 'vitest';

import { mcpSchema } from '#dist/domain/settings/mcp.js';
import { exitCodeOf } from '#dist/index.js';
import { mcpConnector } from '#dist/services/mcp/connector.js';

import { loopbackOnly } from '../support/acp-loopback.js';
import { scripted } from '../support/acp-script.js';
import { modelServer } from '../support/model-server.js';
import { AGENTS, collect, numbered, Project, until } from '../support/project.js';
import { call, calls, factsOf, inTurn } from '../support/scripted.js';

const ARGUMENTS = ['run', 'The goal', '--files', '*.txt', '--agent'];

/** A project with the agent `own`. */
function projectWith(table, files = numbered(1)) {
  const project = new Project(files);
  fs.appendFileSync(join(project.home, 'config.toml'), stringify({ agents: { own: table } }));
  return project;
}

function run(project, settings) {
  const scope = { include: ['*.txt'], ...settings?.scope };
  return project.runtime.plans.run('The goal', {
    settings: { workers: [{ agent: 'own', attempts: 2 }], ...settings, scope },
  });
}

const logsOf = async (project, { id }) =>
  JSON.stringify(await collect(project.runtime.plans.logs(id)));

test('the gate allows and refuses, the logs show the progress, and a failure goes back', async () => {
  const project = projectWith(
    scripted(async ({ prompt, write, run, say, ask }) => {
      if (prompt.includes('it lacks 42')) return void (await write('f0.txt', '42'));
      const answers = [
        await write('f0.txt', 'draft'),
        await write('kept.md', 'changed'),
        await ask({ kind: 'edit', locations: [{ path: '/elsewhere/a' }] }),
        await run('true'),
      ];
      say(`Answers: ${answers}`);
    }),
    { ...numbered(1), 'kept.md': '' },
  );
  const validations = [{ run: 'grep -q 42 {file} || { echo it lacks $((6 * 7)); false; }' }];
  const plan = await run(project, { validations, scope: { protect: ['kept.md'], write: ['**'] } });
  expect([plan.outcome, project.changed(), project.read('f0.txt')]).toEqual([
    'applied',
    ['f0.txt'],
    '42',
  ]);
  expect(await factsOf(project, plan.id, 'WORKER_RAN')).toHaveLength(2);
  expect((await project.agents('plan', 'logs', plan.id)).stdout).toContain(
    'Answers: true,false,reject_once,true',
  );
});

test('a write that breaks an invariant is refused', async () => {
  const project = projectWith(
    scripted(
      async ({ write }) =>
        void ((await write('f0.txt', 'TODO')) || (await write('f0.txt', 'done'))),
    ),
  );
  const { findings } = await run(project, { invariants: [{ name: 'finished', forbid: 'TODO' }] });
  expect([findings.map(({ stage }) => stage), project.read('f0.txt')]).toEqual([['call'], 'done']);
});

describe('the tools of its workspace, over MCP', () => {
  const start = () => ({
    protocolVersion: 1,
    agentCapabilities: { mcpCapabilities: { http: true } },
  });

  /** The agent tells the test its servers, and ends its turn when the test says. */
  async function handedOver(settings, table) {
    const turn = async ({ fs, sh, heard }) => {
      fs.appendFileSync(
        `${process.env.SCRATCH}/servers`,
        `${JSON.stringify(heard['session/new'].mcpServers)}\n`,
      );
      while (sh('test -e "$SCRATCH/gate" || echo no'))
        await new Promise((wake) => setTimeout(wake, 20));
    };
    const project = projectWith(scripted(turn, { start, ...table }), {
      ...numbered(2),
      'kept.md': '',
    });
    const running = run(project, {
      ...settings,
      scope: { include: ['f0.txt'], write: ['f1.txt'] },
    });
    const serversOf = async (turn) => JSON.parse(await until(() => project.notes('servers')[turn]));
    return { project, running, serversOf };
  }

  /** The built-in agent's own client. */
  async function connect([{ url, headers }]) {
    const env = { TOKEN: headers[0].value.replace('Bearer ', '') };
    const settings = mcpSchema.parse({
      servers: { leaf: { url, token_env: 'TOKEN', trust_annotations: true } },
    });
    const { signal } = new AbortController();
    const servers = await mcpConnector(env)(settings, { cwd: '/', signal, onNotice: () => {} });
    onTestFinished(() => servers.close());
    const tools = Object.fromEntries(
      servers.tools().map((tool) => [tool.name.replace('mcp__leaf__', ''), tool]),
    );
    return {
      tools,
      use: async (name, input, stop = signal) => (await tools[name].prepare(input)).run(stop),
    };
  }

  test('pass the gate, are counted, and are gone with the turn', async () => {
    const { project, running, serversOf } = await handedOver({
      guards: { denylist: { tools: ['git_commit'] } },
    });
    const servers = await serversOf(0);
    const { tools, use } = await connect(servers);
    expect(tools).not.toHaveProperty('git_commit');
    expect([tools.file_read.traits.read_only, tools.file_write.traits.destructive]).toEqual([
      true,
      true,
    ]);
    expect((await use('file_read', { path: 'f0.txt' })).output).toContain('0');
    expect(await use('file_write', { path: 'kept.md', content: 'x' })).toMatchObject({
      failed: true,
      output: expect.stringContaining('Refused, and not run. kept.md is protected'),
    });
    await Promise.all([
      use('file_write', { path: 'f0.txt', content: 'by a tool\n' }),
      use('shell_exec', { command: 'echo by a command > f1.txt' }),
    ]);

    const [{ url, headers }] = servers;
    const statusOf = async (headers) => (await fetch(url, { method: 'POST', headers })).status;
    expect(await statusOf({})).toBe(401);
    expect(
      await statusOf({ Authorization: headers[0].value, Origin: 'https://example.invalid' }),
    ).toBe(403);

    project.open();
    expect(await running).toMatchObject({
      outcome: 'applied',
      execution_metrics: { tool_calls: 3 },
    });
    expect([project.read('f0.txt'), project.read('f1.txt')]).toEqual([
      'by a tool\n',
      'by a command\n',
    ]);
    await expect(statusOf({})).rejects.toThrow('fetch failed');
  });

  test('end the turn where a person has to be asked, and run once that is approved', async () => {
    const { project, running, serversOf } = await handedOver();
    const first = await connect(await serversOf(0));
    await first.use('file_write', { path: 'f0.txt', content: 'kept\n' });
    expect(await first.use('file_delete', { path: 'f1.txt' })).toMatchObject({ failed: true });
    const { id, pending_approvals } = await running;
    expect(pending_approvals).toMatchObject([{ summary: 'call file_delete f1.txt' }]);

    await project.runtime.plans.approve(id);
    const resumed = project.runtime.plans.resume(id);
    const second = await connect(await serversOf(1));
    expect(await second.use('file_delete', { path: 'f1.txt' })).toMatchObject({ failed: false });
    project.open();
    expect((await resumed).outcome).toBe('applied');
    expect([project.read('f0.txt'), project.has('f1.txt')]).toEqual(['kept\n', false]);
  });

  test('stop a command that the agent has given up on, and keep what it wrote', async () => {
    const { project, running, serversOf } = await handedOver();
    const { use } = await connect(await serversOf(0));
    const giveUp = new AbortController();
    const command = 'echo kept > f0.txt; echo yes > "$SCRATCH/begun"; sleep 600';
    const hanging = use('shell_exec', { command, timeout_seconds: 600 }, giveUp.signal);
    await until(() => project.notes('begun').length > 0);
    giveUp.abort();
    await hanging;
    expect((await use('file_read', { path: 'f0.txt' })).output).toBe('kept');
    project.open();
    expect(await running).toMatchObject({
      outcome: 'applied',
      execution_metrics: { tool_calls: 2 },
    });
  });

  test('can be kept from it', async () => {
    const { project, running, serversOf } = await handedOver({}, { workspace_tools: false });
    expect(await serversOf(0)).toEqual([]);
    project.open();
    await running;
  });
});

test('an agent that cannot start is one message, before any leaf', async () => {
  const open = () => Promise.reject({ code: -32000, message: 'Authentication required' });
  const project = projectWith(scripted(({ sh }) => void sh('echo >> "$SCRATCH/ran"'), { open }));
  const { code, stdout, stderr } = await project.agents(...ARGUMENTS, 'own');
  expect([code, project.ran]).toEqual([2, []]);
  expect(stdout + stderr).toContain('The agent own cannot use its account');
});

test('a question stops the turn, and after the approval a new session goes on', async () => {
  const project = projectWith(
    scripted(async ({ prompt, fs, sh, write, ask }) => {
      sh(`echo ${prompt.includes('<action>')} $(cat f0.txt) >> "$SCRATCH/ran"`);
      if (!prompt.includes('<checkpoint>')) await write('f0.txt', 'kept');
      for (const name of ['a.md', 'b.md']) {
        if (!fs.existsSync(name)) continue;
        const locations = [{ path: `${process.cwd()}/${name}` }];
        if ((await ask({ kind: 'delete', locations })) !== 'allow_once') return;
        fs.rmSync(name);
      }
    }),
    { ...numbered(1), 'a.md': 'a', 'b.md': 'b' },
  );
  const { plans } = project.runtime;
  let plan = await run(project, { scope: { write: ['*.md'] } });
  for (const name of ['a.md', 'b.md']) {
    expect([exitCodeOf(plan), project.changed()]).toEqual([4, []]);
    expect(plan.pending_approvals).toMatchObject([{ summary: `call file_delete ${name}` }]);
    await plans.approve(plan.id);
    plan = await plans.resume(plan.id);
  }
  expect([plan.pending_approvals, plan.outcome]).toEqual([[], 'applied']);
  expect(project.changed()).toEqual(['a.md', 'b.md', 'f0.txt']);
  expect(project.notes('ran')).toEqual(['false 0', 'true kept', 'true kept']);
});

test.for([
  [
    'denylist.commands',
    { denylist: { commands: ['touch'] } },
    ({ run }) => run('true && touch "$SCRATCH/done"').then(() => {}),
  ],
  [
    'tool_limits.max_tool_calls_per_plan',
    { tool_limits: { max_tool_calls_per_plan: 2 } },
    async ({ run }) => void (await Promise.all([1, 2, 3, 4].map(() => run('true')))),
  ],
  [
    'denylist.file_patterns',
    { denylist: { file_patterns: ['unasked'] } },
    ({ fs }) => fs.writeFileSync('unasked', ''),
  ],
])('the guard %s halts the plan', async ([guard, guards, turn]) => {
  const project = projectWith(scripted(turn));
  const plan = await run(project, { guards });
  expect([exitCodeOf(plan), plan.guard_violations]).toMatchObject([5, [{ guard }]]);
  expect([project.changed(), fs.existsSync(join(project.scratch, 'done'))]).toEqual([[], false]);
});

test('an empty account stops the plan once, and it can be resumed', async () => {
  const project = projectWith(
    scripted(async ({ fs, sh, write, prompt }) => {
      sh('echo turn >> "$SCRATCH/ran"');
      if (!fs.existsSync(`${process.env.SCRATCH}/gate`)) throw new Error('insufficient_quota');
      await write(/^Your part: (.*)$/m.exec(prompt)[1], 'edited');
    }),
    numbered(2),
  );
  const plan = await run(project, { execution: { max_parallel_subplans: 1, fail_fast: false } });
  expect([exitCodeOf(plan), plan.failures, project.ran.length]).toEqual([1, [], 1]);
  expect(JSON.stringify(plan)).toContain('cannot use its account: insufficient_quota');
  project.open();
  expect((await project.runtime.plans.resume(plan.id)).outcome).toBe('applied');
  expect(project.changed()).toEqual(['f0.txt', 'f1.txt']);
});

test('an agent that crashes fails its leaf, with what it printed', async () => {
  const project = projectWith(scripted(() => (console.error('Out of memory'), process.exit(3))));
  const plan = await run(project, { workers: [{ agent: 'own', attempts: 1 }] });
  expect(exitCodeOf(plan)).toBe(1);
  expect(await logsOf(project, plan)).toMatch(/exit code 3.*Out of memory/);
});

describe('an agent that never ends', () => {
  const endless = scripted(async ({ sh, cancelled }) => {
    sh(`sleep 600 >/dev/null 2>&1 & printf '%s\\n' $! ${process.pid} >> "$SCRATCH/pids"`);
    await cancelled;
    return 'cancelled';
  });

  test('is ended by the time-out of its leaf', async () => {
    const project = projectWith(endless);
    const plan = await run(project, {
      workers: [{ agent: 'own', attempts: 1 }],
      execution: { subplan_timeout_seconds: 1 },
    });
    expect(plan.failures[0].error).toContain('timed out after 1 s');
    await until(() => project.survivors.length === 0);
  });

  test('is ended by the wall time of its plan', async () => {
    const project = projectWith(endless);
    const plan = await run(project, { guards: { budget: { max_wall_time_seconds: 1 } } });
    expect(plan.guard_violations).toMatchObject([{ guard: 'budget.max_wall_time_seconds' }]);
    await until(() => project.survivors.length === 0);
  });

  test('goes with a host that is killed', async () => {
    const project = projectWith(endless);
    const { child } = project.start(...ARGUMENTS, 'own', { env: { TMPDIR: project.scratch } });
    await until(() => project.survivors.length === 2);
    child.kill('SIGKILL');
    await expect.poll(() => project.survivors, { timeout: 60_000 }).toEqual([]);
  });
});

test.skipIf(['agent', 'sandbox'].some((name) => inject('missing').includes(name)))(
  'the real Claude Code edits a file, is refused a command, and uses the tools of its workspace',
  async () => {
    const project = new Project({ 'a.txt': 'old\n' });
    const server = await modelServer(
      inTurn(
        calls(call('Read', { file_path: 'a.txt' })),
        calls(call('Edit', { file_path: 'a.txt', old_string: 'old', new_string: 'new' })),
        calls(call('Bash', { command: 'git reset --hard' })),
        calls(
          call('mcp__cleveragents__shell_exec', { command: 'echo "key: $ANTHROPIC_API_KEY."' }),
        ),
      ),
    );
    const { port, origin } = new URL(server.url);
    const programs = new URL('../support/acp-real/node_modules/.bin', import.meta.url);
    const env = {
      PATH: `${fileURLToPath(programs)}:${project.env.PATH}`,
      ANTHROPIC_API_KEY: server.env.SCRIPTED_API_KEY,
      ANTHROPIC_BASE_URL: origin,
      ANTHROPIC_MODEL: 'scripted',
    };
    const isolation = await loopbackOnly(port, join(project.scratch, 'model.sock'));
    const command = [process.execPath, AGENTS, ...ARGUMENTS, 'claude', '--profile', 'auto'];
    const result = await project.spawn('bwrap', [...isolation, ...command], { env }).done;
    expect(result.code, result.stdout + result.stderr).toBe(0);
    expect(project.read('a.txt')).toBe('new\n');
    const [plan] = await project.runtime.plans.list();
    expect(await factsOf(project, plan.id, 'CALL_REFUSED')).toMatchObject([
      { reason: expect.stringContaining('Safety Violation') },
    ]);
    expect(await logsOf(project, plan)).toContain('key: .');
    // Its request for leave to use the tool is no call of its own.
    const reserved = await factsOf(project, plan.id, 'BUDGET_RESERVED');
    expect(reserved.map(({ tool }) => tool)).toEqual(['file_read', 'file_edit', 'shell_exec']);
    expect(await logsOf(project, plan)).toMatch(/completed: Edit a.txt.*failed: git reset --hard/);
  },
);
