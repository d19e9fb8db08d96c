import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { describe, expect, onTestFinished, test } from 'vitest';

import { paged } from '#dist/server/mcp/results.js';

import { AGENTS, numbered, until } from '../support/project.js';
import { addModel, call, calls, inTurn, runModel } from '../support/scripted.js';
import { ServedProject } from '../support/server.js';

const TRANSPORTS = {
  stdio: (project, args) =>
    new StdioClientTransport({
      command: process.execPath,
      args: [AGENTS, 'mcp', ...args],
      cwd: project.root,
      env: project.env,
    }),
  async http(project, args, token) {
    if (!token) await project.serve(...args);
    const headers = { Authorization: `Bearer ${token ?? project.token}` };
    return new StreamableHTTPClientTransport(new URL('/mcp', project.url), {
      requestInit: { headers },
    });
  },
};

async function connect(transport, mode = 'auto') {
  const client = new Client({ name: 'test', version: '1' }, { versionNegotiation: { mode } });
  await client.connect(await transport);
  onTestFinished(() => client.close());
  const raw = (name, input, options) => client.callTool({ name, arguments: input }, options);
  return { client, raw, use: async (...args) => (await raw(...args)).structuredContent };
}

describe.each([
  ['stdio', 'legacy'],
  ['stdio', 'auto'],
  ['http', 'legacy'],
  ['http', 'auto'],
])('the official client over %s, opening as %s', (name, mode) => {
  test('runs a plan from the list of tools to its diff, past an approval, a dropped call and a restart', async () => {
    const project = new ServedProject();
    const open = () => connect(TRANSPORTS[name](project, ['--allow', 'approve']), mode);
    const first = await open();
    expect(first.client.getNegotiatedProtocolVersion()).toBe(
      mode === 'auto' ? '2026-07-28' : '2025-11-25',
    );
    expect((await first.use('action_list')).actions.map(({ name }) => name)).toContain('careful');
    const { id: plan } = await first.use('plan_create', { goal: 'Edit them', action: 'careful' });
    const asking = await first.use('plan_execute', { plan, wait_seconds: 60 });
    const [{ id: approval }] = asking.pending_approvals;
    expect((await first.use('plan_review', { plan })).command).toContain('echo edited');

    const dropping = new AbortController();
    const approving = first.use(
      'plan_approve',
      { plan, approval, wait_seconds: 60 },
      { signal: dropping.signal },
    );
    await until(() => project.ran.length === 3);
    dropping.abort();
    await expect(approving).rejects.toThrow();
    expect((await first.use('plan_show', { plan, wait_seconds: 0.1 })).state).toBe('ACTIVE');
    await first.client.close();
    if (name === 'http') await project.stop('SIGKILL');

    const { client, use } = await open();
    const progress = [];
    const onprogress = (told) => progress.push(told) && project.open();
    const ready = await use('plan_show', { plan, wait_seconds: 60 }, { onprogress });
    expect(ready.pending_approvals).toMatchObject([{ kind: 'apply' }]);
    expect(progress[0]).toEqual({ progress: 0, total: 3, message: 'Files: 3 pending.' });
    expect(new Set(progress.map((told) => told.progress)).size).toBe(progress.length);
    expect((await use('plan_approve', { plan, wait_seconds: 60 })).outcome).toBe('applied');

    const { resources } = await client.listResources();
    const texts = [];
    for (const { uri } of resources)
      texts.push((await client.readResource({ uri })).contents[0].text);
    const [list, report, tree, diff, decisions] = texts;
    expect(JSON.parse(list)).toMatchObject([{ id: plan, goal: 'Edit them' }]);
    expect(JSON.parse(report).result_commit).toBe(project.head);
    expect(JSON.parse(tree).children).toHaveLength(3);
    expect(diff.trimEnd()).toBe(project.git('diff', project.base));
    expect(JSON.parse(decisions).map(({ kind }) => kind)).toContain('worker');
  });
});

test('tools say what they do, page long results, and give typed errors', async () => {
  const large = { scope: { include: ['*.txt'] }, workers: [{ run: 'seq 9000 > {file}' }] };
  const project = new ServedProject(numbered(1), { large });
  const { client, use, raw } = await connect(TRANSPORTS.http(project, []));
  const { tools } = await client.listTools();
  const named = (hint) =>
    tools
      .filter(({ annotations }) => annotations[hint])
      .map(({ name }) => name.replace('plan_', ''));
  expect(named('readOnlyHint')).toEqual([
    'action_list',
    'list',
    'show',
    'tree',
    'diff',
    'logs',
    'decisions',
    'explain',
    'review',
  ]);
  expect(named('destructiveHint')).toEqual([
    'run',
    'execute',
    'reject',
    'correct',
    'retry',
    'resume',
    'apply',
    'cancel',
    'undo',
  ]);

  const { id: plan } = await use('plan_run', {
    goal: 'Count',
    action: 'large',
    apply: false,
    wait_seconds: 60,
  });
  const [start, note] = (await raw('plan_diff', { plan })).content.map(({ text }) => text);
  const [rest] = (await raw('plan_diff', { plan, offset: Number(/offset (\d+)/.exec(note)[1]) }))
    .content;
  expect(start + rest.text).toBe((await project.runtime.plans.diff(plan)).toString());
  const corrected = await use('plan_correct', {
    plan,
    target: 'f0.txt',
    guidance: 'Again',
    wait_seconds: 60,
  });
  expect(corrected).toMatchObject({
    reason_code: 'ready_to_apply',
    corrections: [{ guidance: 'Again' }],
  });

  for (const [name, input, code] of [
    ['plan_run', { goal: 'Edit', settings: { workers: [{ run: 'true' }] } }, 'forbidden'],
    ['plan_approve', { plan }, 'forbidden'],
    ['plan_show', { plan, wait_seconds: -1 }, 'bad_input'],
    ['plan_show', { id: plan }, 'bad_input'],
    ['plan_undo', { plan }, 'wrong_state'],
  ])
    expect(await raw(name, input)).toMatchObject({
      isError: true,
      structuredContent: { error: { code } },
    });
  await expect(raw('plan_explode')).rejects.toMatchObject({ code: -32602 });
  await expect(client.listResources({ cursor: 'made up' })).rejects.toMatchObject({ code: -32602 });
  await expect(client.readResource({ uri: `agents://plans/${plan}/secrets` })).rejects.toThrow(
    'not found',
  );
  expect((await client.listResourceTemplates()).resourceTemplates).toHaveLength(4);

  const other = await connect(TRANSPORTS.http(project, [], await project.tokenFor('ada')));
  expect((await other.raw('plan_list')).content[0].text).toBe('[]');
  expect((await other.use('plan_cancel', { plan })).error.code).toBe('not_found');
  await expect(other.client.readResource({ uri: `agents://plans/${plan}/diff` })).rejects.toThrow(
    'not found',
  );
  expect((await use('plan_cancel', { plan })).outcome).toBe('cancelled');
});

test('the built-in agent can call a server, with the token that its own commands do not get', async () => {
  const project = await new ServedProject(numbered(1)).serve();
  project.env.CLEVERAGENTS_TOKEN = project.token;
  const model = await addModel(project, inTurn(calls(call('mcp__plans__action_list', {}))));
  const plans = {
    url: `${project.url}/mcp`,
    token_env: 'CLEVERAGENTS_TOKEN',
    read_only: ['action_list'],
  };
  await runModel(project, { mcp: { servers: { plans } } });
  expect(JSON.stringify(model.requests.at(-1).messages)).toContain('Edits the text files');
});

test('a page does not end within a character', () => {
  const patch = Buffer.from(`+${'😀'.repeat(30_000)}`);
  const [start, note] = paged(patch, 0).content.map(({ text }) => text);
  const [rest] = paged(patch, Number(/offset (\d+)/.exec(note)[1])).content;
  expect(start + rest.text).toBe(patch.toString());
});
