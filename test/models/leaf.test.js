import { expect, test } from 'vitest';

import { foldLeaf, leafState, NEW_LEAF } from '#dist/domain/records/leaf.js';
import { leafMachine } from '#dist/machines/leaf.js';

import { CHANGE, configOf, FAILURE, leaf } from '../support/records.js';
import { lifecycleOf, testMachine } from './model.js';

const { settings } = configOf({ workers: [{ run: 'first' }, { run: 'second' }] });
const world =
  (record, awaitsGroup = false, more = {}) =>
  () => ({
    input: { leaf: leaf('a', more), record, base: 'base', groundwork: [], awaitsGroup, settings },
    record,
    told: [],
  });

const STOPS = [true, false].map((cancel) => ({ type: 'STOP', cancel }));
const RESULTS = [
  { kind: 'changed', change: CHANGE },
  { kind: 'unchanged' },
  { kind: 'halted', violation: {} },
  { kind: 'failed', failure: FAILURE, change: null },
  { kind: 'waiting' },
  { kind: 'blocked', reason: {} },
  { kind: 'split', split: { added: [leaf('part')] } },
];
const GATE_VERDICTS = [
  { kind: 'allow' },
  { kind: 'ask' },
  { kind: 'refuse', reason: 'no' },
  { kind: 'halt', violation: { limit: 1 } },
  new Error('broken'),
];
const VERDICTS = [
  { kind: 'merged' },
  { kind: 'rejected', failure: FAILURE, by: 'merge' },
  { kind: 'deferred' },
  { kind: 'outdated', why: 'why', path: null },
];

function events(snapshot, { record: { epoch } }) {
  const ended = (result, from = epoch) => ({
    type: 'ATTEMPT_ENDED',
    epoch: from,
    result,
    facts: [],
  });
  const attempts = [...RESULTS.map((result) => ended(result)), ended(RESULTS[0], epoch - 1)];
  if (snapshot.matches('CREATE')) return [{ type: 'ADMIT', paths: [[]] }];
  if (snapshot.matches('ACTIVE.clearing')) return STOPS;
  if (snapshot.matches('ACTIVE.attempting.running')) return [...attempts, ...STOPS];
  if (snapshot.matches('ACTIVE.attempting.stopping'))
    return [...attempts, ended({ kind: 'stopped' }), ...STOPS];
  if (!snapshot.matches('ACTIVE.merging')) return [];
  return [...VERDICTS.map((verdict) => ({ type: 'VERDICT', verdict })), ...STOPS];
}

test('a leaf stays true to its journal, does nothing that the gate has not allowed, and keeps nothing once cancelled', () =>
  testMachine({
    machine: leafMachine,
    worlds: [
      world(NEW_LEAF),
      world(NEW_LEAF, true),
      world({ ...NEW_LEAF, started: true, failure: FAILURE }, false, { repair: {} }),
      world({ ...NEW_LEAF, started: true, epoch: 4, status: 'submitted', change: CHANGE }),
      world({ ...NEW_LEAF, started: true, status: 'submitted', change: CHANGE, kept: 'first' }),
      world({ ...NEW_LEAF, started: true, epoch: 4, isHeld: true, change: CHANGE }),
    ],
    actions: {
      releaseBudget: (_, state) => (state.hasReserved = false),
      journal(fact, state) {
        state.isUncleared ||=
          /^(ATTEMPT_STARTED|CHANGE_SUBMITTED)$/.test(fact.type) && !state.isAllowed;
        state.record = foldLeaf(state.record, fact);
      },
      tellParent: (event, { told }) => told.push(event.type),
    },
    effects: { attempt: () => [], clear: () => GATE_VERDICTS },
    events,
    happen(event, state) {
      state.isAllowed = event.src === 'clear' && event.output?.kind === 'allow';
      state.hasReserved ||= state.isAllowed;
      state.isCancelled ||= event.cancel;
      state.isSuspended ||= event.cancel === false;
      state.beforeStale = event.epoch < state.record.epoch ? state.record : null;
    },
    key: ({ context }) => [context.record, context.cancelling, context.made],
    check(
      snapshot,
      { input, record, told, isCancelled, isSuspended, beforeStale, isUncleared, hasReserved },
    ) {
      expect(isUncleared).toBeFalsy();
      const isResting = !['CREATE', 'ACTIVE'].includes(lifecycleOf(snapshot));
      expect(snapshot.context.record).toEqual(record);
      expect(told.filter((type) => type === 'RESTED')).toHaveLength(Number(isResting));
      if (beforeStale) expect(record).toBe(beforeStale);
      if (snapshot.matches('ACTIVE.merging')) expect(told).toEqual(['SUBMITTED']);
      if (input.awaitsGroup) expect(told).not.toContain('SUBMITTED');
      if (!isResting) return;
      expect(hasReserved).toBe(false);
      if (snapshot.context.made && !isCancelled) expect(record.isHeld).toBe(true);
      if (isCancelled) expect(record.status).toBe('cancelled');
      // A change that waits for its group keeps the leaf ACTIVE on record, while its actor rests.
      if (record.status === 'submitted') expect(lifecycleOf(snapshot)).toBe('SUSPENDED');
      else if (!isSuspended && record.started)
        expect(lifecycleOf(snapshot)).toBe(leafState(record));
      if (record.status === 'failed') expect(record.worker).toBe(2);
    },
  }));
