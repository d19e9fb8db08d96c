import fc from 'fast-check';
import { expect, test } from 'vitest';
import { createActor, fromPromise, SimulatedClock } from 'xstate';

import { sift } from '#dist/domain/merging/batching.js';
import { mergeQueueMachine } from '#dist/machines/merge-queue.js';

import { PACES_MS, runsToSort } from '../../bench/support/simulated-queue.js';
import { FAILURE } from '../support/records.js';
import { testMachine } from './model.js';

/** A commit is the list of the changes in it. `bad` ones fail alone, and `clash` ones in pairs. */
const fails = (commit) => commit.includes('bad') || commit.split('clash').length > 2;
const entryOf = (id) => ({ id, base: '', changes: [{ leafId: id }], isDoubted: id.endsWith('?') });
const tryAlone = ({ id }) => (fails(id) ? FAILURE : null);

/** Turns back the entries whose ids start with `prefix`. */
function turnBack(entries, prefix, verdict) {
  const faulty = entries.filter(({ id }) => id.startsWith(prefix));
  return sift(entries, new Map(faulty.map(({ id }) => [id, verdict])));
}

const screen = (entries) => turnBack(entries, 'ugly', { kind: 'rejected' });

function tryBatch({ head, batch }, pickLead = () => null) {
  const { passed: merged, returned } = turnBack(batch, 'conflict', { kind: 'outdated' });
  const next = head + merged.map(({ id }) => `${id} `).join('');
  const failure = fails(next) ? FAILURE : null;
  return { head: next, merged, returned, failure, lead: failure && pickLead(merged) };
}

function expectFair(head, verdicts) {
  expect(fails(head)).toBe(false);
  expect(new Set(verdicts.map(({ leafId }) => leafId)).size).toBe(verdicts.length);
  for (const { leafId, verdict } of verdicts) {
    expect(head.split(' ').includes(leafId)).toBe(verdict.kind === 'merged');
    expect(verdict.kind === 'rejected').toBe(/^(bad|ugly)/.test(leafId));
    if (leafId.startsWith('good')) expect(verdict.kind).toBe('merged');
  }
}

const INPUT = { head: '', accepted: 0, rejected: 0, validates: true, screens: false };
const world =
  (...ids) =>
  () => ({
    input: { ...INPUT, screens: ids.includes('ugly1') },
    ids,
    verdicts: [],
    head: '',
    sent: 0,
  });

test('the merge queue gives each change one fair verdict, and its head always passes', () =>
  testMachine({
    machine: mergeQueueMachine,
    worlds: [
      world('good1', 'bad2', 'conflict3', 'good4'),
      world('bad1', 'clash2', 'clash3'),
      world('clash1', 'clash2', 'good3'),
      world('ugly1', 'good2'),
      world('bad1?', 'good2?'),
      world('ugly1', 'bad2?'),
      () => ({ ...world('good1', 'conflict2')(), input: { ...INPUT, validates: false } }),
    ],
    actions: {
      journal: ({ data }, state) => (state.head = data.head),
      tellPlan: (event, state) =>
        event.type === 'JUDGED' ? state.verdicts.push(event) : (state.isBroken = true),
    },
    effects: {
      screen: ({ context }) => [screen(context.batch), new Error('broken')],
      tryBatch: ({ context }) => [
        tryBatch(context),
        tryBatch(context, (merged) => merged[0]),
        tryBatch(context, (merged) => merged.at(-1)),
        new Error('broken'),
      ],
      traceImports: ({ context: { hunt } }) => [null, hunt.suspects[1], new Error('broken')],
      tryAlone: ({ context: { hunt, batch } }) => [
        tryAlone(hunt ? (hunt.lead ?? hunt.suspects[0]) : batch[0]),
        new Error('broken'),
      ],
    },
    events: (_, { ids, sent }) =>
      sent < ids.length
        ? [{ type: 'ENQUEUE', entry: entryOf(ids[sent]), timeMs: 0 }]
        : [{ type: 'MERGE_NEEDED', urgent: true }],
    happen: (event, state) => (state.sent += Number(event.type === 'ENQUEUE')),
    key: ({ context: { head, unscreened, waiting, batch, hunt, cleared, urgent } }, { sent }) => [
      cleared,
      head,
      unscreened,
      waiting,
      batch,
      hunt,
      urgent,
      sent,
    ],
    check(snapshot, { head, verdicts, sent, isBroken = false }) {
      expect(snapshot.context.head).toBe(head);
      expect(snapshot.matches('broken')).toBe(isBroken);
      expectFair(head, verdicts);
      if (snapshot.matches('empty')) expect(verdicts).toHaveLength(sent);
    },
  }));

/** Feeds a real queue one change for each turn of the event loop, and counts its validation runs. */
async function simulate(ids, pickLead) {
  const verdicts = [];
  let runs = 0;
  const counted = (run) => fromPromise(async ({ input }) => (runs++, run(input, pickLead)));
  const machine = mergeQueueMachine.provide({
    actors: {
      tryBatch: counted(tryBatch),
      tryAlone: counted(tryAlone),
      traceImports: fromPromise(
        async ({ input }) => pickLead?.(input.suspects.toReversed()) ?? null,
      ),
    },
    actions: { journal() {}, tellPlan: (_, event) => verdicts.push(event) },
  });
  const queue = createActor(machine, {
    input: INPUT,
    clock: { setTimeout() {}, clearTimeout() {} },
  }).start();
  for (const event of [
    ...ids.map((id) => ({ type: 'ENQUEUE', entry: entryOf(id), timeMs: 0 })),
    { type: 'MERGE_NEEDED', urgent: true },
  ]) {
    queue.send(event);
    await new Promise((resolve) => setImmediate(resolve));
  }
  expect(verdicts).toHaveLength(ids.length);
  expectFair(queue.getSnapshot().context.head, verdicts);
  return runs;
}

test('any mix of changes is judged fairly, whatever the outputs point to', () => {
  const kinds = fc.array(fc.constantFrom('good', 'good', 'good', 'bad', 'clash', 'conflict'), {
    maxLength: 60,
    size: 'max',
  });
  const property = fc.asyncProperty(kinds, fc.nat(), async (list, pick) => {
    await simulate(
      list.map((kind, n) => kind + n),
      (merged) => merged[pick % (merged.length + 1)] ?? null,
    );
  });
  return fc.assert(property, { seed: 1, numRuns: 150 });
});

test('10 bad changes among 1,000 take under 100 runs, and under 40 when outputs name them', async () => {
  const ids = Array.from({ length: 1000 }, (_, n) => (n % 97 === 50 ? 'bad' : 'good') + n);
  expect(await simulate(ids)).toBeLessThan(100);
  expect(await simulate(ids, (merged) => merged.find(({ id }) => fails(id)))).toBeLessThan(40);
});

test.each(PACES_MS)(
  'with %i ms between leaves, 10 bad ones at random take at most 100 runs',
  async (paceMs) => {
    for (let seed = 1; seed <= 5; seed++)
      expect(await runsToSort({ leaves: 1000, bad: 10, paceMs, seed })).toBeLessThanOrEqual(100);
  },
);

test('a batch waits for four times the longest recent gap between its entries, and at least 4 s', () => {
  const patienceAfter = (...times) => {
    const machine = mergeQueueMachine.provide({
      actors: { tryBatch: fromPromise(() => new Promise(() => {})) },
    });
    const clock = new SimulatedClock();
    const queue = createActor(machine, { input: INPUT, clock }).start();
    for (const timeMs of times)
      queue.send({ type: 'ENQUEUE', entry: entryOf(`good${timeMs}`), timeMs });
    while (queue.getSnapshot().matches('filling')) clock.increment(1000);
    return clock.now();
  };
  expect(patienceAfter(60_000)).toBe(4000);
  expect(patienceAfter(0, 10, 20)).toBe(4000);
  expect(patienceAfter(0, 3000, 3500)).toBe(12_000);
  expect(patienceAfter(0, ...Array.from({ length: 14 }, (_, n) => 3000 + n))).toBe(9000);
});

test('changes that failed in an earlier plan cost a run each, and false doubts cost two in all', async () => {
  const ids = (mark) => Array.from({ length: 200 }, (_, n) => mark(n, n % 20 === 10));
  const plain = await simulate(ids((n, isBad) => (isBad ? 'bad' : 'good') + n));
  expect(await simulate(ids((n, isBad) => (isBad ? `bad${n}?` : `good${n}`)))).toBeLessThan(
    plain / 2,
  );
  const sound = await simulate(ids((n) => `good${n}`));
  expect(await simulate(ids((n) => `good${n}?`))).toBeLessThanOrEqual(sound + 2);
});
