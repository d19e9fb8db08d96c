// Servers as operators have them. Set NATS_SERVER to run these on another release.
import { once } from 'node:events';
import { createServer } from 'node:net';

import { describe, expect, onTestFinished, test } from 'vitest';

import { openNatsCluster } from '#dist/services/cluster/nats-cluster.js';
import { Link } from '#dist/services/nats/link.js';

import { notices } from '../services/journal-contract.js';
import { hasNats, plainClient, startServers } from '../support/cluster.js';

const accessTo = (servers) => ({ servers: servers.map(({ url }) => url), lease_seconds: 30 });

async function connect(servers) {
  const cluster = await openNatsCluster(accessTo(servers), () => undefined, '/home');
  onTestFinished(() => cluster.close());
  return cluster;
}

const withLimits = (limits) => ({
  config: `accounts { A { jetstream { ${limits} }, users: [{ user: a }] } }\nno_auth_user: a`,
});

test('a server that is too old to read a subject by position is refused', async () => {
  const info = { version: '2.8.4', jetstream: true, headers: true, max_payload: 2 ** 20, proto: 1 };
  const server = createServer((socket) => {
    socket.on('error', () => null).write(`INFO ${JSON.stringify(info)}\r\n`);
    socket.on('data', (data) => data.includes('PING') && socket.write('PONG\r\n'));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close());
  const access = accessTo([{ url: `nats://127.0.0.1:${server.address().port}` }]);
  await expect(Link.open(access).then((link) => link.close())).rejects.toThrow(
    'is of version 2.8.4, and 2.9 or later is needed',
  );
});

describe.runIf(hasNats)('on JetStream', () => {
  test('a write is repeated where a server of 2.11 or later asks for patience', async () => {
    const servers = await startServers();
    const answers = [
      { error: { code: 400, err_code: 10164, description: 'wrong last sequence' } },
      { error: { code: 409, err_code: 10158, description: 'duplicate message id is in process' } },
      { error: { code: 429, err_code: 10167, description: 'too many requests' } },
      { stream: 'S', seq: 7 },
    ];
    const client = await plainClient(servers);
    client.subscribe('busy', {
      callback: (_, one) => one.respond(JSON.stringify(answers.shift())),
    });
    await client.flush();
    const link = await Link.open(accessTo(servers));
    onTestFinished(() => link.close());
    expect(await link.persist(() => link.js.publish('busy'))).toMatchObject({ seq: 7 });
  });

  test('on three servers, one wins of many who write at once, and none fails', async () => {
    const { registers, journal } = await connect(await startServers({ size: 3 }));
    const many = (write) => Promise.all(Array.from({ length: 8 }, (_, n) => write(n)));
    for (let round = 0; round < 3; round++) {
      const { revision } = await registers.read('trust', 'key');
      const wins = await many((n) => registers.swap('trust', 'key', n, revision));
      expect(wins.filter(Boolean)).toHaveLength(1);
      expect((await registers.read('trust', 'key')).value).toBe(wins.indexOf(true));
      const appended = await many(() => journal.append(notices(round + 1, 1), round, 0));
      expect(appended.filter(Boolean)).toHaveLength(1);
    }
    for (let round = 0; round < 3; round++) {
      const leases = (await many(() => journal.lease('p1', true))).filter((one) => one.fence);
      expect(leases).toHaveLength(1);
      await leases[0].release();
    }
  });

  test('a pruned plan leaves no object, and a full account is named as that', async () => {
    const servers = await startServers(withLimits('max_file: 2MB'));
    const { journal } = await connect(servers);
    const withBody = (seq, bytes) => ({
      ...notices(seq, 1),
      bodies: new Map([[`b${seq}`, 'x'.repeat(bytes)]]),
    });
    expect(await journal.append(withBody(1, 600_000), 0, 0)).toBe(true);
    await journal.dropBodies('p1');
    const { streams } = await (await plainClient(servers)).jetstreamManager();
    expect((await streams.info('OBJ_AGENTS_OBJECTS')).state.messages).toBe(0);
    await expect(journal.append(withBody(2, 3_000_000), 1, 0)).rejects.toMatchObject({
      message: expect.stringContaining('has no room'),
      hint: expect.stringContaining('agents plan prune'),
    });
  });

  test.each([
    ['max_streams: 3', '8 streams and 2 consumers'],
    ['max_consumers: 1', '8 streams and 2 consumers'],
    ['max_bytes_required: true', 'max_bytes_required'],
  ])('an account with %s is told what it needs', async (limits, hint) => {
    await expect(connect(await startServers(withLimits(limits)))).rejects.toMatchObject({
      hint: expect.stringContaining(hint),
    });
  });
});
