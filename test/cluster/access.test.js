import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { createServer } from 'node:net';
import { dirname, join } from 'node:path';

import { nkeys } from 'nats';
import { describe, expect, onTestFinished, test } from 'vitest';

import { createRuntime } from '#dist/index.js';

import { ClusterProject, hasNats, plainClient, startServers } from '../support/cluster.js';
import {
  certificateAuthority,
  documentedConfig,
  operatorMode,
  saved,
  tlsConfig,
} from '../support/nats-logins.js';
import { GATE, NOTE, numbered, Project, scratchFolder, until } from '../support/project.js';

/** Every secret holds this, however it is escaped or cut. */
const MARK = 'hunter2';
const SECRET = `${MARK}@:/,#?%é ${MARK}`;
const WRONG = `not-${MARK}`;
const USERS = `authorization { user: ann, password: "${SECRET}" }`;

const withLogin = (url, ...login) =>
  url.replace('//', `//${login.map(encodeURIComponent).join(':')}@`);

/** What a first use with these variables comes to: `works`, or the error and its hint. */
async function attempt(env, secret = MARK) {
  const home = scratchFolder();
  const runtime = createRuntime({ home, cwd: home, env: { PATH: process.env.PATH, ...env } });
  const outcome = await runtime.plans.list().then(
    () => 'works',
    ({ code, message, hint }) => `${code}: ${message} ${hint}`,
  );
  expect(outcome + JSON.stringify(await runtime.config.show('nats'))).not.toContain(secret);
  await runtime.close();
  return outcome;
}

/** Each case is more variables, and what they come to. */
async function expectOutcomes(NATS_URL, cases) {
  const check = async ([env, outcome]) =>
    expect.soft(await attempt({ NATS_URL, ...env }), JSON.stringify(env)).toMatch(outcome);
  await Promise.all(cases.map(check));
}

/** A port that greets with `greeting`, and notes what it hears. */
async function mockServer(greeting) {
  const mock = { heard: '' };
  const server = createServer((socket) => {
    socket.on('data', (data) => (mock.heard += data)).on('error', () => null);
    socket.write(greeting);
    onTestFinished(() => socket.destroy());
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return Object.assign(mock, { address: `127.0.0.1:${server.address().port}` });
}

function storedBy({ file, name }) {
  return fs
    .readdirSync(join(dirname(file), name), { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => fs.readFileSync(join(entry.parentPath, entry.name), 'latin1'))
    .join('');
}

describe.runIf(hasNats)('logging in', () => {
  test('with a token', async () => {
    const [{ url }] = await startServers({ config: `authorization { token: "${SECRET}" }` });
    await expectOutcomes(url, [
      [{ NATS_TOKEN: SECRET }, 'works'],
      [{ NATS_URL: withLogin(url, SECRET), NATS_TOKEN: WRONG }, 'works'],
      [{ NATS_TOKEN: WRONG }, /^bad_input: .* refuses the token\. Correct NATS_TOKEN/],
      [{ NATS_URL: withLogin(url, WRONG) }, 'refuses the token'],
      [{}, /without a login\. Set NATS_TOKEN.* docs\/cluster-access\.md/],
    ]);
  });

  test('with a user and a password', async () => {
    const [{ url }] = await startServers({ config: USERS });
    await expectOutcomes(url, [
      [{ NATS_USER: 'ann', NATS_PASSWORD: SECRET }, 'works'],
      [{ NATS_URL: withLogin(url, 'ann', SECRET), NATS_TOKEN: WRONG }, 'works'],
      [{ NATS_URL: withLogin(url, 'ann'), NATS_PASSWORD: SECRET }, 'works'],
      [{ NATS_URL: withLogin(url, '', SECRET), NATS_USER: 'ann' }, 'works'],
      [{ NATS_USER: 'ann', NATS_PASSWORD: WRONG }, 'refuses the user "ann" with this password'],
      [{ NATS_URL: withLogin(url, 'ann', WRONG) }, 'refuses the user "ann" with this password'],
      [{ NATS_USER: 'ann' }, 'without a password. Set NATS_PASSWORD'],
      [{ NATS_PASSWORD: SECRET }, 'without a user. Set NATS_USER'],
    ]);
  });

  test('with a credentials file', async () => {
    const { config, creds } = operatorMode();
    const [[{ url }], folder] = [await startServers({ config }), scratchFolder()];
    const { text, seed } = creds();
    const file = (name, content) => ({ NATS_CREDS: saved(folder, name, content) });
    const cases = [
      [file('good', text), 'works'],
      [file('windows', `\uFEFF${text.replaceAll('\n', '\r\n')}`), 'works'],
      [file('trimmed', text.trim()), 'works'],
      [file('foreign', creds({ issuer: nkeys.createAccount() }).text), /refuses .*foreign\./],
      [file('expired', creds({ exp: 1 }).text), /refuses .*expired\. They may have expired/],
      [file('seed', seed), /seed does not hold a user’s JWT and seed.* Set NATS_CREDS/],
      [file('cut', text.replace(seed, seed.slice(0, -4))), 'cut does not hold'],
      [file('empty', ''), 'empty does not hold'],
      [{ NATS_CREDS: join(folder, 'lost') }, /lost .* does not exist\. Set NATS_CREDS/],
      [{ NATS_CREDS: folder }, 'is not a regular file'],
      [{ NATS_CREDS: text }, 'NATS_CREDS holds the text of a file'],
      [{ NATS_CREDS: seed }, 'NATS_CREDS holds the text of a file'],
      [{}, 'without a login'],
    ];
    for (const [env, outcome] of cases)
      expect.soft(await attempt({ NATS_URL: url, ...env }, seed.slice(0, 20))).toMatch(outcome);
  });

  test('over TLS with a private CA', async () => {
    const folder = scratchFolder();
    const [ca, other] = ['ca', 'other'].map((name) => certificateAuthority(folder, name));
    const serve = async (...names) =>
      (await startServers({ config: tlsConfig(ca.issue(...names)) }))[0].url;
    const url = await serve('server', 'IP:127.0.0.1');
    await expectOutcomes(url.replace('nats:', 'tls:'), [
      [{ NATS_CA: ca.cert }, 'works'],
      [{ NATS_CA: ca.cert, NATS_URL: url }, 'works'],
      [{}, /is not trusted over TLS: .* Set NATS_CA/],
      [{ NATS_URL: url }, /is not trusted over TLS: .* Set NATS_CA/],
      [{ NATS_CA: other.cert }, /is not trusted over TLS: .* Set NATS_CA/],
      [
        { NATS_CA: ca.cert, NATS_URL: await serve('misnamed', 'DNS:localhost') },
        /127\.0\.0\.1 is not in .* a name that is in its certificate/,
      ],
      [{ NATS_CA: saved(folder, 'junk', MARK) }, /junk does not hold a certificate.* NATS_CA/],
      [{ NATS_CA: join(folder, 'lost') }, /lost .* does not exist\. Set NATS_CA/],
    ]);
  });

  test('with a client certificate', async () => {
    const folder = scratchFolder();
    const [ca, other] = ['ca', 'other'].map((name) => certificateAuthority(folder, name));
    const config = tlsConfig(ca.issue('server', 'IP:127.0.0.1'), ca.cert);
    const [{ url }] = await startServers({ config });
    const [own, foreign] = [ca.issue('own'), other.issue('foreign')];
    const using = ({ cert, key }) => ({ NATS_CA: ca.cert, NATS_CERT: cert, NATS_KEY: key });
    await expectOutcomes(url.replace('nats:', 'tls:'), [
      [using(own), 'works'],
      [using({}), /wants a client certificate.* Set NATS_CERT/],
      [using(foreign), /wants a client certificate.* Set NATS_CERT/],
      [using({ cert: own.cert }), 'Set both NATS_CERT and NATS_KEY'],
      [using({ key: own.key }), 'Set both NATS_CERT and NATS_KEY'],
      [using({ ...own, key: foreign.key }), 'foreign.key does not hold the key of'],
      [using({ cert: own.key, key: own.cert }), 'own.key does not hold a certificate'],
      [using({ ...own, key: `-----BEGIN PRIVATE KEY-----\n${MARK}` }), 'NATS_KEY holds the text'],
    ]);
  });

  test('tls:// never falls back to plain text', async () => {
    const [{ url }] = await startServers();
    const mock = await mockServer('INFO {"proto":1,"auth_required":true}\r\n');
    const refusal = 'does not offer TLS';
    await expectOutcomes(url.replace('nats:', 'tls:'), [
      [{}, refusal],
      [{ NATS_URL: `${url},tls://${mock.address}`, NATS_TOKEN: SECRET }, refusal],
      [{ NATS_URL: `tls://${mock.address}`, NATS_TOKEN: SECRET }, refusal],
      [{ NATS_URL: url, NATS_CA: certificateAuthority(scratchFolder(), 'ca').cert }, refusal],
    ]);
    expect(mock.heard).toBe('');
  });

  test('to a server that is down, is no NATS server, or has no JetStream', async () => {
    const accounts = `accounts { A { users: [{ user: ann, password: ${MARK} }] } }`;
    const [server] = await startServers({ config: accounts });
    const url = withLogin(server.url, 'ann', MARK);
    expect(await attempt({ NATS_URL: url })).toMatch(/account no JetStream\. Enable/);
    await server.stop();
    expect(await attempt({ NATS_URL: url })).toMatch(/does not answer: .*REFUSED.* Start it/);
    fs.writeFileSync(server.file, `listen: 127.0.0.1:${server.port}\n`);
    await server.start();
    expect(await attempt({ NATS_URL: url })).toMatch(/without JetStream\. .*--jetstream/);
    const { address } = await mockServer('SSH-2.0-mock\r\n');
    expect(await attempt({ NATS_URL: address })).toMatch(/unexpected response.* correct NATS_URL/);
  });

  test('a command ends though the server never greets it', async () => {
    const { address } = await mockServer('');
    const [{ url }] = await startServers();
    const list = (NATS_URL) => new Project().agents('plan', 'list', { env: { NATS_URL } });
    const [{ code, stderr }, withAnother] = await Promise.all(
      [address, `${address},${url}`].map(list),
    );
    expect(withAnother.code).toBe(0);
    expect(code).not.toBe(0);
    expect(stderr).toMatch('does not answer: it timed out');
  }, 20_000);

  test('no command prints a login that is refused', async () => {
    const [{ url }] = await startServers({ config: USERS });
    const project = new Project();
    project.env.NATS_URL = withLogin(url, 'ann', WRONG);
    for (const args of [['doctor'], ['node'], ['--verbose', 'plan', 'list']]) {
      const { code, stdout, stderr } = await project.agents(...args);
      expect(code).not.toBe(0);
      expect(stdout + stderr).toContain(`${url} refuses the user "ann"`);
      expect(stdout + stderr).not.toContain(MARK);
    }
  });

  test('a command on the host does not get the login, and a broken config does not show one', async () => {
    const project = await ClusterProject.open(numbered(1), { nodes: 0 });
    project.env.NATS_TOKEN = MARK;
    const bare = ['--set', 'sandbox.mode=none', '--select', 'echo "token=$NATS_TOKEN." >&2; false'];
    expect((await project.run('true', ...bare)).reason).toContain('token=.');
    project.write({ '.cleveragents/config.toml': `[nats]\nurl = "nats://ann:${MARK}@127.0.0.1\n` });
    expect((await project.agents('plan', 'list')).stderr).toContain('nats://…@127.0.0.1');
  });

  test('a node says so when its login is taken away', async () => {
    const project = await ClusterProject.open();
    const [[server], [node]] = [project.servers, project.nodes];
    await server.stop();
    fs.appendFileSync(server.file, USERS);
    await server.start();
    await until(() => node.result.stderr.includes('no longer accepts this login'));
    node.child.kill('SIGTERM');
    expect((await node.done).code).toBe(0);
  });

  test('a plan neither stores nor prints a token', async () => {
    const config = `authorization { token: "${SECRET}" }`;
    const project = await ClusterProject.open(numbered(1), { nodes: 0, servers: { config } });
    const [server] = project.servers;
    project.env.NATS_TOKEN = SECRET;
    const node = await project.addNode({ env: { NATS_URL: withLogin(server.url, SECRET) } });
    const plan = await project.run('env | tee {file}', '--validate', 'env', '--verbose');
    expect(plan.outcome).toBe('applied');
    const printed = [JSON.stringify(plan), plan.stderr, node.result.stderr, project.read('f0.txt')];
    expect(printed.join()).not.toContain(MARK);
    await server.stop('SIGINT');
    expect(storedBy(server)).toContain('CLEVERAGENTS_');
    expect(storedBy(server).includes(MARK)).toBe(false);
  });
});

describe.runIf(hasNats)('the documented permissions', () => {
  const passwordOf = (user) => `${user}-${MARK}`;
  const servers = () => ({ config: documentedConfig(passwordOf) });
  const envOf = (user) => ({ NATS_USER: user, NATS_PASSWORD: passwordOf(user) });
  const loginOf = (user) => ({
    ...{ user, pass: passwordOf(user) },
    ...(user === 'watcher' && { inboxPrefix: '_WATCHER' }),
  });

  test('are enough for a whole plan, its watcher and a prune', async () => {
    const large = () => randomBytes(1.5 * 2 ** 20);
    const files = { ...numbered(2), 'large.bin': large(), '.gitignore': 'node_modules\n' };
    const project = await ClusterProject.open(files, { nodes: 0, servers: servers() });
    const [server] = project.servers;
    project.write({ 'node_modules/dep/index.bin': large() });
    Object.assign(project.env, envOf('host'));
    expect(await project.runtime.plans.list()).toEqual([]);
    const node = await project.addNode({ env: envOf('node') });
    const watcher = await project.client(loginOf('watcher'));
    const heard = new Set();
    for (const subject of ['agents.events.>', 'agents.lifecycle.>'])
      watcher.subscribe(subject, { callback: () => heard.add(subject) });
    await watcher.flush();

    const command = 'env; head -c 1200000 node_modules/dep/index.bin | base64 > {file}';
    const waiting = await project.run(command, '--validate', 'test -s large.bin', '--no-apply');
    await project.runtime.events.publish(waiting.id, 'REVIEWED');
    const plan = await project.json('plan', 'apply', waiting.id);
    expect(plan.outcome, plan.reason).toBe('applied');
    expect(project.read('f1.txt').length).toBeGreaterThan(2 ** 20);
    expect(heard.size).toBe(2);

    const { streams } = await watcher.jetstreamManager({ checkAPI: false });
    const replayed = [];
    for (let seq = 1; replayed.at(-1)?.type !== 'PLAN_TERMINATED'; seq++) {
      const query = { seq, next_by_subj: 'agents.events.>' };
      replayed.push((await streams.getMessage('AGENTS_EVENTS', query)).json());
    }
    expect(replayed).toEqual((await project.events(plan.id)).slice(0, replayed.length));
    expect(await project.runtime.doctor()).toContainEqual(
      expect.objectContaining({ name: 'nodes', status: 'ok' }),
    );
    const before = storedBy(server);
    expect(before.includes(MARK)).toBe(false);
    expect((await project.agents('plan', 'prune')).code).toBe(0);
    const manager = await (await project.client(loginOf('host'))).jetstreamManager();
    expect((await manager.streams.info('OBJ_AGENTS_OBJECTS')).state.bytes).toBeLessThan(2 ** 16);
    expect(before.length).toBeGreaterThan(3 * 2 ** 20);
    expect(server.log.match(/.*violation.*/gi)).toBeNull();
    expect(waiting.stderr + plan.stderr + node.result.stderr).not.toMatch(RegExp(`denies|${MARK}`));
  });

  test('keep a node and a watcher from commands, work and the journal', async () => {
    const [server] = await startServers(servers());
    const as = (user) => attempt({ NATS_URL: server.url, ...envOf(user) });
    expect(await as('node')).toMatch(/cluster-access\.md.* first run `agents doctor` as a host/);
    expect(await as('host')).toBe('works');
    expect(await as('node')).toMatch(/does not let this user publish on .*AGENTS_JOURNAL/);

    const closed = ['agents.commands.p', 'agents.work.attempt.s.p', 'agents.journal.plan.p'];
    const denied = {
      node: { publish: ['$JS.API.CONSUMER.CREATE.OBJ_AGENTS_OBJECTS'], subscription: [] },
      watcher: {
        publish: ['agents.jobs.s.p.CLAIM', '$JS.API.CONSUMER.MSG.NEXT.AGENTS_WORK.attempt'],
        subscription: ['_INBOX.>', '$O.AGENTS_OBJECTS.>'],
      },
    };
    for (const [user, own] of Object.entries(denied)) {
      const publish = [
        ...[...closed, ...own.publish, 'agents.events.s.p.T', 'agents.jobs.s.p.STOP', '_INBOX.a.b'],
        ...['$KV.AGENTS_LEASES.p', '$JS.API.STREAM.MSG.GET.AGENTS_JOURNAL'],
      ];
      const subscribe = [...closed, ...own.subscription, 'agents.jobs.s.p.CLAIM'];
      const client = await plainClient([server], loginOf(user));
      const statuses = client.status();
      for (const subject of publish) client.publish(subject, '{}');
      for (const subject of subscribe) client.subscribe(subject, { callback: () => null });
      await client.flush();
      const refused = [];
      void (async () => {
        for await (const { permissionContext } of statuses)
          refused.push(permissionContext?.subject);
      })();
      await expect.poll(() => refused).toEqual([...publish, ...subscribe]);
    }
  });
});

describe.runIf(hasNats)('a custom event', () => {
  test('is neither an approval nor a command', async () => {
    const project = await ClusterProject.open(numbered(2));
    const { runtime } = project;
    // One leaf asks. The other keeps the host there, to hear whatever is sent.
    const command = `case {file} in f0.txt) rm {file};; *) ${NOTE}; ${GATE}; echo > {file};; esac`;
    const { id, done } = await project.running(1, command);
    const show = () => runtime.plans.show(id);
    const approval = await until(async () => (await show()).pending_approvals[0]);
    const answer = { approvals: [approval.id], approved: true, reason: null, alike: true };
    const stream = (await project.client()).jetstream();

    const sendAll = async () => {
      const { session_id, state } = await show();
      const shapes = [{ type: 'ANSWER', answer }, { type: 'CANCEL' }];
      for (const shape of [...shapes, { type: 'APPROVAL_ANSWERED', ...answer }]) {
        const { type } = shape;
        const seq = (await project.events(id)).length + 1;
        const event = { ...shape, seq, time: '', plan_id: id, subplan_id: null, data: shape };
        await stream.publish(`agents.events.${session_id}.${id}.${type}`, JSON.stringify(event));
        const args = ['--plan', id, '--type', type, '--data', JSON.stringify(shape)];
        const { code } = await project.agents('events', 'publish', ...args);
        expect(code).toBe(shapes.includes(shape) ? 0 : 2);
      }
      expect(await show()).toMatchObject({ state, pending_approvals: [approval] });
    };
    await sendAll();
    project.open();
    expect((await done).code).toBe(4);
    await sendAll();
    expect(await project.json('plan', 'resume', id)).toMatchObject({
      code: 4,
      pending_approvals: [approval],
    });
    expect((await project.events(id)).map(({ type }) => type)).not.toContain('APPROVAL_ANSWERED');
    expect(project.has('f0.txt')).toBe(true);
  });
});
