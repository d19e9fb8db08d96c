import { once } from 'node:events';
import { get } from 'node:http';
import { fileURLToPath } from 'node:url';

import { createBrowserReceiver } from '@statelyai/inspect';
import ts from 'typescript';
import { expect, inject, onTestFinished, test } from 'vitest';
import { assign, createActor, createMachine } from 'xstate';

import { machines } from '#dist/index.js';
import { abridged } from '#dist/server/inspector/abridging.js';
import { openInspector } from '#dist/server/inspector/inspector.js';
import { STATELY_URL } from '#dist/server/inspector/page.js';

import { launchBrowser } from '../support/browser.js';
import { EDIT, GATE, NOTE, numbered, Project, until } from '../support/project.js';

async function opened() {
  const inspector = await openInspector();
  onTestFinished(() => inspector.close());
  return inspector;
}

const ask = async (url, headers) => (await once(get(url, { headers }), 'response'))[0];

/** Reads the stream through the library's own receiver, which drops what is not its own. */
async function receive(url) {
  const [response, events] = [await ask(`${url}events`), []];
  let [deliver, rest] = [undefined, ''];
  const window = { addEventListener: (_, listener) => (deliver = listener) };
  createBrowserReceiver({ window }).subscribe((event) => events.push(event));
  response.setEncoding('utf8').on('data', (text) => {
    const messages = (rest + text).split('\n\n');
    rest = messages.pop();
    for (const message of messages.filter((one) => one.startsWith('data: ')))
      deliver({ data: JSON.parse(message.slice(6)) });
  });
  return { events, ended: once(response, 'end') };
}

/** What the compiler says against taking `events` for the library's. JSON leaves out what is undefined. */
function typeErrorsOf(events) {
  const path = fileURLToPath(new URL('received.ts', import.meta.url));
  const source = `import type { StatelyInspectionEvent } from '@statelyai/inspect';
    type Absent<T> = { [K in keyof T]-?: undefined extends T[K] ? K : never }[keyof T];
    type Sent<T> = T extends object ? Omit<T, Absent<T>> & Partial<T> : T;
    type Received<T> = T extends { snapshot: infer S } ? Sent<Omit<T, 'snapshot'>> & { snapshot: Sent<S> } : Sent<T>;
    const literally = <const T>(value: T): T => value;
    ${events.map((event, n) => `export const e${n}: Received<StatelyInspectionEvent> = literally(${JSON.stringify(event)});`).join('\n')}`;
  const options = {
    strict: true,
    module: ts.ModuleKind.NodeNext,
    lib: ['lib.es5.d.ts'],
    types: [],
  };
  const host = ts.createCompilerHost(options);
  const { readFile } = host;
  host.readFile = (name) => (name === path ? source : readFile(name));
  const program = ts.createProgram([path], options, host);
  return program
    .getSemanticDiagnostics(program.getSourceFile(path))
    .map(({ messageText }) => ts.flattenDiagnosticMessageText(messageText, '\n'));
}

test("a plan's actors, events and snapshots arrive as the library's own, without secrets", async () => {
  const secrets = ['env-0123456789"abcdef', 'file-0123456789abcdef', 'hunter2', 'b3ar3r-t0k3n'];
  const project = new Project({
    ...numbered(2, 'a/'),
    'b.txt': '',
    '.env': `DB_PASSWORD=${secrets[1]}\n`,
  });
  const inspector = await opened();
  const { events, ended } = await receive(inspector.url);
  const env = { ...project.env, SOME_API_KEY: secrets[0] };
  const said = `${secrets[0]} ${secrets[1]} db://me:${secrets[2]}@host Bearer ${secrets[3]}`;
  const run = `[ {file} != b.txt ] || { echo '${said}'; exit 1; }; ${EDIT}`;
  await project.newRuntime({ ...inspector.options, env }).plans.run('Goal', {
    settings: {
      scope: { include: ['**/*.txt'] },
      workers: [{ kind: 'command', run }],
      execution: { fail_fast: false },
    },
  });
  await inspector.close();
  await ended;

  const actors = new Map();
  for (const event of events) {
    if (event.type === '@xstate.actor') {
      expect(event.parentId === undefined || actors.has(event.parentId)).toBe(true);
      actors.set(event.sessionId, { ...event, chart: createMachine(JSON.parse(event.definition)) });
    }
    const actor = actors.get(event.sessionId);
    expect(actors.get(event.rootId).name).toBe('session');
    if (event.sourceId) expect(actors.has(event.sourceId)).toBe(true);
    if (event.snapshot) actor.last = actor.chart.resolveState(event.snapshot).value;
    else expect(actor).toBeDefined();
  }
  const lineOf = (actor) =>
    actor ? `${lineOf(actors.get(actor.parentId))}/${actor.chart.id}` : '';
  const below = [
    'scheduler',
    'mergeQueue',
    'group',
    'group/leaf',
    'group/leaf/attempt',
    'leaf',
    'leaf/attempt',
  ];
  expect(new Set([...actors.values()].map(lineOf))).toEqual(
    new Set(['/session', '/session/plan', ...below.map((path) => `/session/plan/${path}`)]),
  );
  const [plan] = [...actors.values()].filter(({ chart }) => chart.id === 'plan');
  expect([...plan.chart.idMap.keys()].sort()).toEqual([...machines.plan.idMap.keys()].sort());
  expect(plan.last).toBe('TERMINATED');
  expect(new Set(events.map(({ id }) => id)).size).toBe(events.length);

  // One of each shape, and two that have to be refused.
  const shapeOf = ({ type, event, snapshot }) => [type, event?.type, snapshot?.status].join();
  const shapes = [...new Map(events.map((event) => [shapeOf(event), event])).values()];
  const snapshot = events.find(({ type }) => type === '@xstate.snapshot');
  const wrong = [{ id: null }, { snapshot: { status: 'asleep' } }];
  expect(typeErrorsOf([...shapes, ...wrong.map((part) => ({ ...snapshot, ...part }))])).toEqual([
    expect.stringContaining("'null' is not assignable to type 'string'"),
    expect.stringContaining('asleep'),
  ]);

  const text = JSON.stringify(events);
  for (const secret of secrets) expect(text).not.toContain(secret.slice(0, 12));
  expect(text).toContain('[withheld: SOME_API_KEY] [withheld: DB_PASSWORD] db://me:[withheld]@');
});

test('a context of any size or shape becomes a small one', () => {
  const leaves = Array.from({ length: 50_000 }, (_, n) => ({ id: n, title: 'x'.repeat(400) }));
  const loop = { big: 1n, error: new Error('no'), call() {}, settings: { any: 'thing' } };
  loop.loop = loop;
  const huge = { byId: new Map(leaves.entries()), agenda: new (class Agenda {})(), loop };
  const shown = abridged(
    { ...huge, log: 'x'.repeat(1e6), leaves, rest: { ...leaves } },
    (text) => text,
  );
  expect(shown).toMatchObject({ byId: '[Map of 50000]', agenda: '[Agenda]' });
  expect(shown.loop).toMatchObject({ error: { message: 'no' }, settings: '[left out]' });
  expect(JSON.stringify(shown).length).toBeLessThan(20_000);
});

test('it answers only with its token, to its own name and page, and to eight readers', async () => {
  const { url } = await opened();
  const { origin, hostname, port } = new URL(url);
  const statusOf = async (...request) => (await ask(...request)).resume().statusCode;
  expect(hostname).toBe('127.0.0.1');
  expect(await statusOf(url, { origin })).toBe(200);
  expect(await statusOf(`${origin}/events`)).toBe(404);
  expect(await statusOf(`${origin}/${'a'.repeat(32)}/events`)).toBe(404);
  expect(await statusOf(`${url}events`, { origin: 'https://example.invalid' })).toBe(403);
  expect(await statusOf(`${url}events`, { host: `example.invalid:${port}` })).toBe(403);
  for (let n = 0; n < 8; n++) expect(await statusOf(`${url}events`)).toBe(200);
  expect(await statusOf(`${url}events`)).toBe(429);
});

const counter = createMachine({
  id: 'counter',
  context: { count: 0 },
  on: { ADD: { actions: assign({ count: ({ context }) => context.count + 1 }) } },
});

test('a reader that falls behind is cut off, and a late one gets the living actors alone', async () => {
  const { url, options } = await opened();
  for (let n = 0; n < 300; n++) createActor(counter, options).start().stop();
  const actor = createActor(counter, options).start();
  const slow = await ask(`${url}events`);
  const load = Array(20).fill(['x'.repeat(300), 'y'.repeat(300)]);
  for (let n = 0; n < 1500; n++) actor.send({ type: 'ADD', load });
  await expect(once(slow.resume(), 'end')).rejects.toThrow('aborted');

  const { events } = await receive(url);
  await until(() => events.length >= 2);
  expect(events).toMatchObject([
    { type: '@xstate.actor', name: 'counter' },
    { type: '@xstate.snapshot', snapshot: { context: { count: 1500 } } },
  ]);
});

test('--inspect says where its page comes from, and refuses a plan that runs elsewhere', async () => {
  const project = new Project(numbered(1));
  const args = ['run', 'Goal', '--command', `${NOTE}; ${GATE}; ${EDIT}`, '--inspect'];
  for (const [more, why] of [
    [['--detach'], '--detach hands the plan to another'],
    [['--dry-run'], '--dry-run runs no plan'],
    [['--server', 'http://127.0.0.1:9'], 'agents serve --inspect'],
  ]) {
    const stderr = expect.stringContaining(why);
    expect(await project.agents(...args, ...more)).toMatchObject({ code: 2, stderr });
  }

  // At a terminal, the plan waits for its page.
  project.write({ '../terminal.cjs': 'process.stdin.isTTY = process.stderr.isTTY = true;' });
  const env = { NODE_OPTIONS: `--require ${project.scratch}/terminal.cjs`, TERM: 'dumb' };
  const run = project.start(...args, { env });
  await until(() => run.result.stderr.includes('The plan starts when'));
  expect(run.result.stderr).toContain('from stately.ai');
  expect(await project.runtime.plans.list()).toEqual([]);
  const { events, ended } = await receive(/^Inspector: (.*)/m.exec(run.result.stderr)[1]);
  project.open();
  await ended;
  expect(await run.done).toMatchObject({ code: 0 });
  expect(events[0]).toMatchObject({ name: 'session', snapshot: { value: { ACTIVE: 'open' } } });
  expect(events.map(({ name }) => name)).toContainEqual(expect.stringMatching(/^leaf \w{8}$/));
});

test.skipIf(inject('missing').includes('browser'))(
  "the page hands the stream to Stately's, and never its token",
  async () => {
    const [inspector, browser] = [await opened(), await launchBrowser()];
    onTestFinished(() => browser.close());
    const [page, outside, errors] = [await browser.newPage(), [], []];
    page.setDefaultTimeout(90_000);
    page.on('console', (message) => message.type() === 'error' && errors.push(message.text()));
    page.on('pageerror', (error) => errors.push(error.message));
    const standIn = `<body><script>
      addEventListener('message', ({ data }) => document.body.append(data.type + ' ' + (data.event?.type ?? data.name) + ';'));
      parent.postMessage({ type: '@statelyai.connected' }, '*');
    </script>`;
    await page.route(
      ({ hostname }) => hostname !== '127.0.0.1',
      async (route) => {
        outside.push([route.request().url(), (await route.request().allHeaders()).referer]);
        await route.fulfill({ contentType: 'text/html', body: standIn });
      },
    );
    const actor = createActor(counter, inspector.options).start();
    await page.goto(inspector.url);
    await inspector.connected;
    actor.send({ type: 'ADD' });
    await page
      .frameLocator('iframe')
      .getByText(/actor counter;.*event ADD;.*snapshot ADD;/)
      .waitFor();
    await inspector.close();
    await page.getByText('The command has ended.').waitFor();
    expect(await page.locator('header').innerText()).toContain('loaded from stately.ai');
    expect({ outside, errors }).toEqual({ outside: [[STATELY_URL, undefined]], errors: [] });
  },
);
