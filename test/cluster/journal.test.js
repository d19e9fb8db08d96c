import fc from 'fast-check';
import { describe, expect, onTestFinished, test } from 'vitest';

import { openNatsCluster } from '#dist/services/cluster/nats-cluster.js';

import { journalContract, notices } from '../services/journal-contract.js';
import { hasNats, plainClient, startServers, storedIn } from '../support/cluster.js';
import { fact } from '../support/records.js';

/** Connects to a new server, as often as it is called. `said` is what the user would be told. */
async function store(options) {
  const servers = await startServers(options);
  return async (access) => {
    const said = [];
    const cluster = await openNatsCluster(
      { servers: servers.map(({ url }) => url), lease_seconds: 30, ...access },
      (message) => said.push(message),
      '/home',
    );
    onTestFinished(() => cluster.close());
    return { ...cluster, servers, said };
  };
}

const inSession = (batch) => ({ ...batch, summary: { ...batch.summary, session_id: 's1' } });

async function readAll({ journal }, id, after) {
  const page = await journal.read('plan', id, after);
  return page.length === 0 ? [] : [...page, ...(await readAll({ journal }, id, page.at(-1).seq))];
}

const eventsOn = async (servers) =>
  storedIn(await plainClient(servers), 'AGENTS_EVENTS').then((all) =>
    all.map((message) => message.json()),
  );

describe.runIf(hasNats)('on JetStream', () => {
  test('many may set up a new server at once', async () => {
    for (let round = 0; round < 5; round++) {
      const connect = await store();
      const all = await Promise.all(Array.from({ length: 12 }, () => connect()));
      expect(await all[0].journal.summaries('plan')).toEqual([]);
    }
  });

  journalContract(store);

  test('any reader finds any place and the last summary, among the batches of other plans', async () => {
    const connect = await store();
    const [writer, reader] = [await connect(), await connect()];
    const summaries = fc.dictionary(fc.constantFrom('a', 'b', 'c'), fc.string({ maxLength: 80 }));
    const steps = fc.array(fc.tuple(fc.boolean(), fc.integer({ min: 1, max: 5 }), summaries), {
      minLength: 1,
      maxLength: 90,
      size: 'max',
    });
    let plans = 0;
    const property = fc.asyncProperty(steps, fc.nat(), async (all, from) => {
      const id = `p${++plans}-`;
      const seqs = { [id]: 0, [`other${id}`]: 0 };
      let last;
      for (const [isOwn, size, fields] of all) {
        const own = isOwn ? id : `other${id}`;
        const summary = { id: own, steady: 'x'.repeat(100), ...fields };
        const batch = { ...notices(seqs[own] + 1, size, own), summary };
        expect(await writer.journal.append(batch, seqs[own], 0)).toBe(true);
        seqs[own] += size;
        if (isOwn) last = summary;
      }
      const after = from % (seqs[id] + 1);
      expect(await readAll(reader, id, after)).toEqual(
        notices(after + 1, seqs[id] - after).entries,
      );
      expect(await reader.journal.summaries('plan', id)).toEqual(last ? [last] : []);
    });
    await fc.assert(property, { seed: 8, numRuns: 25 });
  });

  test('a plan that was sparse among others and then dense is read whole', async () => {
    const cluster = await (await store())();
    const add = (id, seq) => cluster.journal.append(notices(seq, 1, id), seq - 1, 0);
    await add('p1', 1);
    for (let seq = 1; seq <= 8; seq++) await add('p2', seq);
    for (let seq = 2; seq <= 400; seq++) await add('p1', seq);
    expect(await readAll(cluster, 'p1', 0)).toEqual(notices(1, 400).entries);
  });

  test('a batch, a body and an event may be larger than a message', async () => {
    const { journal, servers, close } = await (await store({ config: 'max_payload: 65536' }))();
    const text = 'é'.repeat(3_000_000);
    const entries = [{ seq: 1, timeMs: 5, fact: fact('NOTICE', { message: text }) }];
    const batch = { ...inSession(notices(1, 1)), entries, bodies: new Map([['b', text]]) };
    await journal.append(batch, 0, 0);
    expect(await journal.read('plan', 'p1', 0)).toEqual(entries);
    expect(await journal.readBody('p1', 'b')).toBe(text);
    await journal.dropBodies('p1');
    expect([await journal.readBody('p1', 'b'), await journal.read('plan', 'p1', 0)]).toEqual([
      null,
      entries,
    ]);
    await close();
    expect(await eventsOn(servers)).toMatchObject([{ seq: 1, data: null, truncated: true }]);
  });

  test('the next holder publishes the events that a dead one had only stored, whatever strangers add', async () => {
    const connect = await store();
    const [dead, next] = [await connect(), await connect()];
    await dead.journal.append(inSession(notices(1, 2)), 0, 0);
    await dead.journal.close();
    const client = await plainClient(dead.servers);
    const unpublished = {
      ...{ version: 1, nonce: '', seq: 3, fence: 0, born: 1 },
      facts: [[5, fact('NOTICE', { message: 'late' })]],
      summary: { fields: inSession(notices(3, 1)).summary },
    };
    await client.request('agents.journal.plan.p1', JSON.stringify(unpublished));
    await client.request('agents.events.s1.p1.CUSTOM', '{"seq": 900, "plan_id": "p1"}');
    await (await next.journal.lease('p1', true)).release();
    expect((await eventsOn(next.servers)).map(({ seq }) => seq)).toEqual([1, 2, 900, 3]);
  });

  test('a batch of a newer release, and a gap, are refused by name', async () => {
    const { journal, servers } = await (await store())();
    const client = await plainClient(servers);
    await client.request('agents.journal.plan.new', '{"version": 2, "nonce": ""}');
    await expect(journal.read('plan', 'new', 0)).rejects.toThrow('written by a newer release');
    for (const seq of [1, 2, 3]) await journal.append(notices(seq, 1), seq - 1, 0);
    await (await client.jetstreamManager()).streams.deleteMessage('AGENTS_JOURNAL', 3);
    await expect(journal.read('plan', 'p1', 0)).rejects.toThrow('are missing from NATS');
  });

  test('a holder keeps its lease past its length, and loses it once it is gone', async () => {
    const connect = await store();
    const [holder, rival] = [await connect({ lease_seconds: 1 }), await connect()];
    await holder.journal.append(notices(1, 1), 0, 0);
    const { fence } = await holder.journal.lease('p1', true);
    await new Promise((resolve) => setTimeout(resolve, 1200));
    expect(await rival.journal.lease('p1', true)).toMatchObject({ hosting: true });
    await holder.close();
    const lease = await rival.journal.lease('p1', true);
    expect(lease.fence).toBeGreaterThan(fence);
    expect(rival.said).toEqual([expect.stringContaining('is silent')]);
    await lease.release();
  });
});
