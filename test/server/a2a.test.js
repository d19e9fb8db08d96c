import { describe, expect, test } from 'vitest';

import { collect, numbered, until } from '../support/project.js';
import { artifactOf, message, reportOf, ServedProject, stateOf } from '../support/server.js';

const eventsIn = (updates) => updates.flatMap((one) => one.statusUpdate?.metadata.event ?? []);

describe.each([
  ['JSONRPC', 'SIGTERM'],
  ['HTTP+JSON', 'SIGKILL'],
])('the official client over %s', (binding, signal) => {
  test(`runs a plan from the card to the artifact, past an approval, a dropped stream and a ${signal}`, async () => {
    const project = await new ServedProject().serve('--allow', 'approve', '--drain-seconds', '0');
    const client = await project.client({ binding });
    const skill = (await client.sdk.getAgentCard()).skills.find(({ id }) => id === 'careful');
    expect(skill.description).toBe('Edits the text files');
    const { action } = JSON.parse(skill.examples[0]);
    const messageId = 'the first';

    const asking = await collect(client.stream(['Edit them', { action }], { messageId }));
    const taskId = asking[0].task.id;
    const { status } = asking.at(-1).statusUpdate ?? asking.at(-1).task;
    expect(stateOf({ status })).toBe('INPUT_REQUIRED');
    const [approval] = status.message.parts[1].data.pending_approvals;
    expect(status.message.parts[0].text).toContain(
      `Approval ${approval.id}: start work on 3 files`,
    );

    const dropping = new AbortController();
    const working = client.stream(`approve ${approval.id}`, { taskId }, dropping.signal);
    expect(stateOf((await working.next()).value.task)).toBe('WORKING');
    await until(() => project.ran.length === 3);
    dropping.abort();
    expect(stateOf(await client.get(taskId))).toBe('WORKING');

    await project.stop(signal);
    await project.serve('--allow', 'approve');
    const following = client.subscribe(taskId);
    const updates = [(await following.next()).value];
    expect(updates[0].task).toMatchObject({ id: taskId, contextId: asking[0].task.contextId });
    expect(stateOf(updates[0].task)).toBe('WORKING');
    project.open();
    for await (const update of following) {
      updates.push(update);
      if (update.statusUpdate?.metadata.event.type !== 'PLAN_SUSPENDED') continue;
      expect(project.head).toBe(project.base);
      for (let sent = 0; sent < 2; sent++)
        expect(stateOf(await client.send('Yes', { taskId, messageId: 'last' }))).toBe('COMPLETED');
      await expect(client.send('Yes', { taskId })).rejects.toMatchObject({
        name: 'UnsupportedOperationError',
      });
    }

    expect(stateOf(updates.at(-1).statusUpdate)).toBe('COMPLETED');
    const artifacts = updates.slice(-3, -1).map(({ artifactUpdate }) => artifactUpdate.artifact);
    expect(artifactOf({ artifacts }, 'diff').text.trimEnd()).toBe(
      project.git('diff', project.base),
    );
    expect(reportOf({ artifacts })).toMatchObject({
      outcome: 'applied',
      result_commit: project.head,
    });
    expect(eventsIn(updates).filter(({ type }) => type === 'SUBPLAN_COMPLETE')).toHaveLength(3);
    expect((await client.get(taskId)).artifacts).toEqual(artifacts);

    expect((await client.send(['Edit them', { action }], { messageId })).id).toBe(taskId);
    expect(await project.runtime.plans.list()).toHaveLength(1);
    expect(await project.stop()).toMatchObject({ code: 0 });
  });
});

test('typed data parts take a plan through each step, in a session that is its context', async () => {
  const project = await new ServedProject().serve();
  const client = await project.client();
  const { id: contextId } = await client.send({ operation: 'session.start' });
  const created = await client.send(
    { operation: 'plan.create', goal: 'Edit', action: 'edit' },
    { contextId },
  );
  const step = (data) => client.send(data, { taskId: created.id });
  expect(created.contextId).toBe(contextId);
  expect([stateOf(created), reportOf(created).state]).toEqual(['INPUT_REQUIRED', 'CREATE']);
  expect(created.status.message.parts[0].text).toContain('"execute"');

  expect(reportOf(await step({ operation: 'plan.start' })).reason_code).toBe('strategy_ready');
  const held = await step({ operation: 'plan.execute', apply: false });
  expect(reportOf(held).reason_code).toBe('ready_to_apply');
  expect(artifactOf(held, 'diff').text).toContain('+edited');
  const [only, ...others] = await collect(
    client.stream({ operation: 'plan.tree' }, { taskId: created.id }),
  );
  expect([only.message.parts[0].data.result.children.length, others]).toEqual([3, []]);

  const correction = ['Once more', { operation: 'plan.correct', target: 'f1.txt', mode: 'append' }];
  for (let sent = 0; sent < 2; sent++)
    await client.send(correction, { taskId: created.id, messageId: 'fix' });
  const applied = await step('apply');
  expect(reportOf(applied).corrections).toMatchObject([{ guidance: 'Once more' }]);
  expect(project.read('f1.txt')).toBe('1\nedited\nedited\n');

  // A task that has ended takes no message, so its correction is a task of its own.
  await expect(step('resume')).rejects.toMatchObject({ name: 'UnsupportedOperationError' });
  const again = {
    operation: 'plan.correct',
    plan: created.id,
    target: 'f0.txt',
    mode: 'append',
    guidance: 'More',
  };
  const followUp = await client.send(again, { messageId: 'later' });
  expect(reportOf(followUp)).toMatchObject({
    follows: created.id,
    outcome: 'applied',
    owner: 'local',
  });
  expect((await client.send(again, { messageId: 'later' })).id).toBe(followUp.id);

  const session = await client.send({ operation: 'session.stop' }, { contextId });
  expect([session.state, session.plans.length]).toEqual(['TERMINATED', 2]);
});

test('a failure asks for input, a retry completes it, and its context takes another task', async () => {
  const project = await new ServedProject(numbered(1)).serve('--action', 'failing');
  const client = await project.client();
  const failed = await client.send('Edit');
  expect([stateOf(failed), reportOf(failed).reason_code]).toEqual([
    'INPUT_REQUIRED',
    'leaf_failed',
  ]);
  project.open();
  expect(stateOf(await client.send('retry', { taskId: failed.id }))).toBe('COMPLETED');
  const next = await client.send(['Edit again', { settings: { scope: { exclude: ['none'] } } }], {
    contextId: failed.contextId,
  });
  expect([stateOf(next), next.contextId]).toEqual(['COMPLETED', failed.contextId]);
});

test('a repeated message makes no second plan, and answers no second approval', async () => {
  const project = await new ServedProject(numbered(1)).serve('--allow', 'approve');
  const client = await project.client();
  project.open();
  const send = () => client.send(['Edit', { action: 'careful' }], { messageId: 'same' });
  const [{ id: taskId }, ...repeats] = await Promise.all([send(), send(), send()]);
  expect(repeats.map(({ id }) => id)).toEqual([taskId, taskId]);
  expect(await project.runtime.sessions.list()).toHaveLength(1);

  for (const text of ['yes, but not f0.txt', 'No problem'])
    await expect(client.send(text, { taskId })).rejects.toThrow('no answer');
  await expect(
    client.send(['but not f0.txt', { operation: 'plan.approve' }], { taskId }),
  ).rejects.toThrow('takes no text');
  for (let sent = 0; sent < 2; sent++) {
    const task = await client.send('approve', { taskId, messageId: 'answer' });
    expect(reportOf(task).pending_approvals).toMatchObject([{ kind: 'apply' }]);
  }
  const rejected = await client.send('No: not today', { taskId });
  expect(reportOf(rejected).reason).toContain(
    'rejected the request to apply the result to main: not today',
  );

  const other = await project.client({ token: await project.tokenFor('ada') });
  const theirs = await other.send(['Edit', { action: 'careful' }], { messageId: 'same' });
  expect(theirs.id).not.toBe(taskId);
});

test('tasks are listed in pages by their last change, filtered, and cancelled', async () => {
  const project = await new ServedProject(numbered(1)).serve();
  const client = await project.client({ binding: 'HTTP+JSON' });
  const tasks = [];
  for (const goal of 'abcde')
    tasks.push(await client.send({ operation: 'plan.create', goal, action: 'edit' }));
  const running = await client.begin(['f', { action: 'gated' }]);
  await until(() => project.ran.length === 1);
  expect(stateOf(await client.cancel(running.id))).toBe('CANCELED');
  const cancelled = await client.cancel(tasks[1].id);
  await expect(client.cancel(running.id)).rejects.toMatchObject({ name: 'TaskNotCancelableError' });

  const goalsOf = (page) => page.tasks.map(({ metadata }) => metadata.goal).join('');
  const first = await client.sdk.listTasks({ pageSize: 4, status: 0 });
  const second = await client.sdk.listTasks({
    pageSize: 4,
    status: 0,
    pageToken: first.nextPageToken,
  });
  expect([goalsOf(first), goalsOf(second), second.nextPageToken, second.totalSize]).toEqual([
    'bfed',
    'ca',
    '',
    6,
  ]);

  const list = async (params) => (await project.rpc('ListTasks', params)).result;
  expect(goalsOf(await list({ status: 'TASK_STATE_CANCELED' }))).toBe('bf');
  expect(goalsOf(await list({ contextId: tasks[2].contextId }))).toBe('c');
  expect(goalsOf(await list({ statusTimestampAfter: cancelled.status.timestamp }))).toBe('b');
  expect((await list({})).tasks[0]).not.toHaveProperty('artifacts');
  expect((await list({ includeArtifacts: true })).tasks[0].artifacts).toHaveLength(1);
  expect(await list({ contextId: 'none' })).toEqual({
    tasks: [],
    nextPageToken: '',
    pageSize: 50,
    totalSize: 0,
  });
});

test('a diff keeps bytes that are no UTF-8, and a large one is fetched by its URL', async () => {
  const writing = (run) => ({ scope: { include: ['*.txt'] }, workers: [{ run }] });
  const actions = {
    latin: writing(`printf 'caf\\351\\n' > {file}`),
    large: writing('seq 200000 > {file}'),
  };
  const project = await new ServedProject(numbered(1), actions).serve();
  const client = await project.client();

  const latin = await client.send(['Edit', { action: 'latin' }]);
  expect(Buffer.from(artifactOf(latin, 'diff').raw, 'base64').toString('latin1')).toContain(
    '+café',
  );
  const large = await client.send(['Edit', { action: 'large' }]);
  const { pathname } = new URL(artifactOf(large, 'diff').url);
  expect((await project.http(pathname, { method: 'GET' })).text).toContain('\n+200000\n');

  await client.send({ operation: 'plan.prune' });
  expect(stateOf(await client.get(large.id))).toBe('COMPLETED');
});

test("each mistake gets the spec's code in both bindings, with the typed error", async () => {
  const project = await new ServedProject(numbered(1)).serve();
  const client = await project.client();
  const open = await client.send({ operation: 'plan.create', goal: 'Edit', action: 'edit' });
  const ended = await client.cancel(
    (await client.send({ operation: 'plan.create', goal: 'Edit' })).id,
  );
  const sending = (...args) => ['SendMessage', 'POST /message:send', { message: message(...args) }];
  const listing = (key, value) => ['ListTasks', `GET /tasks?${key}=${value}`, { [key]: value }];
  const on = (id, method, route) => [method, route.replace('ID', id), { id }];
  const push = {
    message: message('Edit'),
    configuration: { taskPushNotificationConfig: { url: 'x' } },
  };
  const cases = {
    'TASK_NOT_FOUND -32001 404': [
      on('0123', 'GetTask', 'GET /tasks/ID'),
      on(open.id.slice(0, 8), 'GetTask', 'GET /tasks/ID'),
      on('0123', 'CancelTask', 'POST /tasks/ID:cancel'),
      on('0123', 'SubscribeToTask', 'GET /tasks/ID:subscribe'),
      sending('resume', { taskId: '0123' }),
      sending({ operation: 'plan.tree', plan: 'nothing' }),
    ],
    'TASK_NOT_CANCELABLE -32002 400': [on(ended.id, 'CancelTask', 'POST /tasks/ID:cancel')],
    'PUSH_NOTIFICATION_NOT_SUPPORTED -32003 400': [
      on(open.id, 'CreateTaskPushNotificationConfig', 'POST /tasks/ID/pushNotificationConfigs'),
      on(open.id, 'DeleteTaskPushNotificationConfig', 'DELETE /tasks/ID/pushNotificationConfigs/1'),
      ['SendMessage', 'POST /message:send', push],
    ],
    'UNSUPPORTED_OPERATION -32004 400': [
      on(ended.id, 'SubscribeToTask', 'POST /tasks/ID:subscribe'),
      [
        'SendStreamingMessage',
        'POST /message:stream',
        { message: message('resume', { taskId: ended.id }) },
      ],
      ['GetExtendedAgentCard', 'GET /extendedAgentCard', {}],
      sending({ operation: 'plan.undo' }, { taskId: open.id }),
    ],
    'CONTENT_TYPE_NOT_SUPPORTED -32005 400': [
      sending('', { parts: [{ url: 'https://example.invalid/a.png' }] }),
      sending('', { parts: [{ text: '<p>', mediaType: 'text/html' }] }),
    ],
    'METHOD_NOT_FOUND -32601 404': [['toString', 'GET /nothing', {}]],
    'INVALID_PARAMS -32602 400': [
      ['SendMessage', 'POST /message:send', {}],
      ['SendMessage', 'POST /message:send', [1]],
      ['GetTask', `GET /tasks/${open.id}?historyLength=-1`, { id: open.id, historyLength: -1 }],
      sending('Edit', { messageId: '' }),
      sending('Edit', { role: 'ROLE_AGENT' }),
      sending('', { parts: [] }),
      sending('', { parts: [null] }),
      sending([{ action: 'edit' }, { action: 'edit' }]),
      sending({ operation: 'plan.explode' }),
      sending(['Edit', { acton: 'edit' }]),
      sending(['Edit', { action: 'missing' }]),
      sending({ action: 'edit' }),
      sending(['Edit', { action: 'edit' }], { contextId: 'my own' }),
      sending('execute', { taskId: open.id, contextId: ended.contextId }),
      sending({ operation: 'plan.cancel', plan: ended.id }, { taskId: open.id }),
      sending('', { parts: [{ text: { a: 1 } }] }),
      sending('', { parts: [{ text: 'Edit', data: { action: 'edit' } }] }),
      listing('includeArtifacts', 'banana'),
      listing('pageSize', 1.5),
      listing('pageSize', 0),
      listing('pageSize', 101),
      listing('pageToken', 'made-up'),
      listing('status', 'BUSY'),
      listing('statusTimestampAfter', 'yesterday'),
    ],
  };
  for (const [expected, requests] of Object.entries(cases)) {
    for (const [method, route, params] of requests) {
      const { id, error } = await project.rpc(method, params);
      const [verb, path] = route.split(' ');
      const rest = await project.http(`/a2a/rest${path}`, {
        method: verb,
        body: verb === 'POST' ? params : undefined,
      });
      const [info] = rest.json().error.details;
      expect([id, `${info.reason} ${error?.code} ${rest.status}`], JSON.stringify(params)).toEqual([
        7,
        expected,
      ]);
      expect(error.data[0]).toMatchObject({ reason: info.reason, domain: 'a2a-protocol.org' });
      expect(Object.keys(info.metadata)).toEqual(['code', 'message', 'hint']);
    }
  }
  expect(await project.runtime.plans.list()).toHaveLength(2);

  for (const type of ['application/json', 'application/a2a+json']) {
    const { headers } = await project.http('/a2a/rest/message:send', {
      body: {},
      headers: { 'Content-Type': type },
    });
    expect(headers.get('Content-Type')).toBe(type);
  }
  const codeOf = async (options) => (await project.http('/a2a/jsonrpc', options)).json().error.code;
  const body = { jsonrpc: '2.0', id: 1, method: 'ListTasks' };
  expect(await codeOf({ body: '{"jsonrpc"' })).toBe(-32700);
  expect(await project.rpc(undefined, {})).toMatchObject({ id: 7, error: { code: -32600 } });
  expect(await codeOf({ body: [body] })).toBe(-32600);
  expect(await codeOf({ body, headers: { 'Content-Type': 'text/plain' } })).toBe(-32005);
  expect(await codeOf({ body, headers: { 'A2A-Version': '2.0' } })).toBe(-32009);
  expect(
    await codeOf({ body: { ...body, method: 'message/send' }, headers: { 'A2A-Version': null } }),
  ).toBe(-32009);
});
