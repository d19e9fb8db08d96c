import { setImmediate as nextTurn } from 'node:timers/promises';

import fc from 'fast-check';
import { expect, test } from 'vitest';

import { FairShare } from '#dist/domain/scheduling/fair-share.js';

const { signal } = new AbortController();

test('many plans of one user get no more than one plan of another', async () => {
  const share = new FairShare(4);
  const running = [];
  const want = (user, plan) => {
    for (const leaf of '123456789')
      void share
        .take({ user, plan }, leaf, new AbortController().signal)
        .then(() => running.push({ user, plan, leaf }));
  };
  for (const plan of 'abc') want('ada', plan);
  want('bob', 'd');
  const served = [];
  for (let turn = 0; turn < 16; turn++) {
    await nextTurn();
    const { plan, leaf } = running.shift();
    served.push(plan);
    share.free(plan, leaf);
  }
  const amountOf = (plan) => served.slice(4).filter((one) => one === plan).length;
  expect([...'abcd'].map(amountOf)).toEqual([2, 2, 2, 6]);
});

test('no slot is given twice, and none is idle while a leaf waits', async () => {
  const step = fc.record({
    verb: fc.constantFrom('take', 'take', 'take', 'end', 'end', 'leave'),
    plan: fc.nat(3),
    at: fc.nat(),
  });
  const holds = async (slots, steps) => {
    const share = new FairShare(slots);
    let leaves = [];
    for (const [id, { verb, plan, at }] of steps.entries()) {
      const one = leaves[at % leaves.length];
      if (verb === 'take') {
        const leaf = { plan: `${plan}`, id: `${id}`, stop: new AbortController(), hasSlot: false };
        share
          .take({ user: `${plan % 2}`, plan: leaf.plan }, leaf.id, leaf.stop.signal)
          .then(() => (leaf.hasSlot = true), Object);
        leaves.push(leaf);
      } else if (verb === 'leave') {
        share.leave(`${plan}`);
        leaves = leaves.filter((leaf) => leaf.plan !== `${plan}`);
      } else if (one) {
        one.stop.abort();
        share.free(one.plan, one.id);
        leaves = leaves.filter((leaf) => leaf !== one);
      }
      await Promise.resolve();
      expect(leaves.filter(({ hasSlot }) => hasSlot)).toHaveLength(Math.min(slots, leaves.length));
    }
  };
  await fc.assert(
    fc.asyncProperty(fc.integer({ min: 1, max: 4 }), fc.array(step, { size: 'medium' }), holds),
    { seed: 9 },
  );
});

test('a drain gives out nothing more, and ends when the last slot is back', async () => {
  const share = new FairShare(1);
  const told = [];
  await share.take({ user: 'ada', plan: 'a' }, '1', signal);
  void share.take({ user: 'ada', plan: 'a' }, '2', signal).then(() => told.push('granted'));
  void share.drain().then(() => told.push('drained'));
  await nextTurn();
  expect(told).toEqual([]);
  share.free('a', '1');
  await nextTurn();
  expect(told).toEqual(['drained']);
});
