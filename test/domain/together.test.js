import fc from 'fast-check';
import { expect, test } from 'vitest';

import { rejectedEntries, secondChances } from '#dist/domain/merging/second-chance.js';
import { isDone, isOpen } from '#dist/domain/records/leaf.js';
import { Agenda } from '#dist/domain/scheduling/agenda.js';
import { treeOf } from '#dist/domain/views/tree.js';

import { leavesOf } from '../support/project.js';
import {
  CHANGE,
  configOf,
  fact,
  FAILURE,
  fold,
  leaf,
  recordOf,
  strategy,
} from '../support/records.js';

const GROUPED = configOf({ validations: [{ run: 'check', when: 'group' }] });

/** Plays leaves and a merge queue that do what `dice` say, and restarts the agenda now and then. */
function play(record, slots, dice) {
  const { tree } = record;
  const status = (id) => tree.record(id).status;
  const roll = (...choices) => choices[(dice.shift() ?? 0) % choices.length];
  let [agenda, running, queue] = [new Agenda(record), [], []];
  const rest = (id, to) => {
    tree.update(id, (old) => ({ ...old, status: to, failure: FAILURE }));
    agenda.rested(id);
  };
  const start = (id) => {
    for (const need of tree.needsOf(id)) {
      const isHeld = status(need) === 'submitted' && tree.companionsOf(id).includes(need);
      expect(isDone(status(need)) || isHeld || status(id) === 'submitted').toBe(true);
    }
    if (status(id) !== 'submitted') return running.push(id);
    const entry = agenda.submitted(id);
    if (entry)
      expect(entry.toSorted()).toEqual(
        tree
          .companionsOf(id)
          .filter((one) => !isDone(status(one)))
          .toSorted(),
      );
    return entry && queue.push(entry);
  };
  const finish = (id) => {
    const end = roll('submitted', 'submitted', 'submitted', 'unchanged', 'failed');
    if (end === 'submitted') fold(record, fact('CHANGE_SUBMITTED', { change: CHANGE }, id));
    if (end === 'submitted' && tree.companionsOf(id).length === 1) start(id);
    else rest(id, end);
  };
  const judge = (entry) => {
    const verdict = roll('changed', 'changed', 'queued', 'failed', 'conflict');
    const loser = roll(...entry);
    for (const id of entry)
      rest(id, verdict === 'conflict' ? (id === loser ? 'queued' : 'submitted') : verdict);
  };

  for (;;) {
    for (let admitted; (admitted = agenda.admit(slots)).length > 0;) admitted.forEach(start);
    if (agenda.isIdle) return;
    expect(running.length + queue.length, 'something to wait for').toBeGreaterThan(0);
    const next = roll('finish', 'finish', 'judge', 'judge', 'restart');
    if (next === 'restart') [agenda, running, queue] = [new Agenda(record), [], []];
    else if (queue.length > 0 && (next === 'judge' || running.length === 0)) judge(queue.shift());
    else finish(running.splice(running.indexOf(roll(...running)), 1)[0]);
  }
}

test('groups enter the queue whole and never deadlock, and whatever is left names a failed leaf', () => {
  const shape = fc.record({
    group: fc.constantFrom('a', 'b', 'c', 'd'),
    needs: fc.array(fc.nat(), { maxLength: 2 }),
    risky: fc.boolean(),
  });
  const shapes = fc.array(shape, { minLength: 1, maxLength: 12 });
  const dice = fc.array(fc.nat(999), { maxLength: 80, size: 'max' });
  const property = fc.property(
    shapes,
    fc.integer({ min: 1, max: 4 }),
    dice,
    (list, slots, rolls) => {
      const leaves = list.map(({ needs, ...own }, n) =>
        leaf(`l${n}`, {
          ...own,
          needs: n === 0 ? [] : [...new Set(needs.map((pick) => `l${pick % n}`))],
        }),
      );
      const record = recordOf(GROUPED, ...strategy(leaves));
      play(record, slots, [...rolls]);
      for (const { id, error } of leavesOf(treeOf(record))) {
        if (isOpen(record.tree.record(id).status)) expect(error).toMatch(/^waits for/);
      }
    },
  );
  fc.assert(property, { seed: 1, numRuns: 1000 });
});

test('a group larger than the cap on unmerged changes still enters the queue', () => {
  const record = recordOf(
    GROUPED,
    ...strategy(Array.from({ length: 1100 }, (_, n) => leaf(`l${n}`))),
  );
  for (const { id } of record.tree.leaves)
    fold(record, fact('CHANGE_SUBMITTED', { change: CHANGE }, id));
  const agenda = new Agenda(record);
  const entries = Array.from({ length: 1100 }, () => agenda.submitted(agenda.admit(1)[0]));
  expect(entries.filter(Boolean).map(({ length }) => length)).toEqual([1100]);
});

/** What follows a colon in an id is the error that the entry fails with. */
const errorOf = (id) => (id.includes(':') ? `Error: ${id.split(':')[1]}` : '');

test.each([
  ['all at once', 'pair1 pair2 late', true, 'pair1 pair2 late', 1],
  ['without those that are named', 'bad1 pair1 bad2 pair2', true, 'pair1 pair2', 5],
  ['singly, with nothing named', 'bad1 late bad2', false, 'late', 4],
  ['leaving each out, with nothing named', 'pair1 bad1 pair2', false, 'pair1 pair2', 6],
  ['without all that share an error', 'bad1:x pair1 bad2:y bad3:x pair2', false, 'pair1 pair2', 6],
  ['never, in a run for each error', 'bad1:x bad2:y bad3:x bad4:x', true, '', 2],
  ['never, if all are bad', 'bad1 bad2 bad3', true, '', 3],
])('rejected changes pass %s', (_, ids, names, passing, runs) => {
  const search = secondChances(
    ids.split(' ').map((id) => ({ id })),
    ({ id }) => errorOf(id),
  );
  const [head, tried] = [[], []];
  for (let next = search.next(); !next.done;) {
    const merged = next.value;
    const bad = merged.find(({ id }) => id.startsWith('bad'));
    const fails = bad || merged.filter(({ id }) => id.startsWith('pair')).length === 1;
    tried.push(merged);
    if (!fails) head.push(...merged.map(({ id }) => id));
    next = search.next({
      // A trial that was made ahead of time has entries of its own.
      merged: structuredClone(merged),
      failure: fails ? { excerpt: errorOf(bad?.id ?? '') } : null,
      lead: (names && bad) || null,
    });
  }
  expect([head.join(' '), tried.length]).toEqual([passing, runs]);
});

test("a rejected change gets its second chance, although the leaf's next worker failed on the final head", () => {
  const record = recordOf(
    configOf({ execution: { fail_fast: false } }),
    ...strategy([leaf('a'), leaf('b')]),
  );
  const start = (id, base) => fact('ATTEMPT_STARTED', { epoch: 1, worker: 0, base }, id);
  const submit = (id) => fact('CHANGE_SUBMITTED', { change: CHANGE }, id);
  for (const next of [
    ...[start('a', record.head), submit('a'), start('b', record.head), submit('b')],
    fact('CHANGE_REJECTED', { failure: FAILURE, by: 'merge' }, 'a'),
    fact('CHANGES_MERGED', { head: 'final', leaves: ['b'], fixed: false, green: [] }),
    start('a', 'final'),
    fact('ATTEMPT_FAILED', { failure: FAILURE, change: null }, 'a'),
    fact('SUBPLAN_FAILED', { title: 'a', error: '' }, 'a'),
  ])
    fold(record, next);
  expect(rejectedEntries(record)).toMatchObject([{ changes: [{ leafId: 'a' }] }]);
});
