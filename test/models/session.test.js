import { expect, test } from 'vitest';

import { sessionMachine } from '#dist/machines/session.js';

import { lifecycleOf, testMachine } from './model.js';

const RECORDED = { suspendPlans: 'SUSPENDED', cancelPlans: 'TERMINATED', recordResume: 'ACTIVE' };
const world = (state) => () => ({
  input: { state },
  expected: state,
  plans: 0,
  halts: 0,
  errors: 0,
});
const outcomes = () => [undefined, new Error('the journal failed')];

test('a session is in the state that it last recorded, and halts its plans when its journal fails', () =>
  testMachine({
    machine: sessionMachine,
    worlds: ['ACTIVE', 'SUSPENDED', 'TERMINATED'].map(world),
    actions: {
      spawnPlan: (_, state) => (state.plans += 1),
      stopPlan: (_, state) => (state.plans -= 1),
      haltChildren: (_, state) => (state.halts += 1),
    },
    effects: { suspendPlans: outcomes, cancelPlans: outcomes, recordResume: outcomes },
    events: (_, { plans }) => [
      ...['SUSPEND', 'RESUME', 'STOP'].map((type) => ({ type })),
      { type: plans === 0 ? 'HOST_PLAN' : 'DROP_PLAN', planId: 'p' },
      { type: 'JOURNAL_FAILED', error: new Error('the journal failed') },
    ],
    happen(event, state) {
      state.expected = event.error ? 'ERRORED' : (RECORDED[event.src] ?? state.expected);
      state.errors += Number(Boolean(event.error));
    },
    key: (_, { plans }) => plans,
    check(snapshot, { expected, halts, errors }) {
      expect(lifecycleOf(snapshot)).toBe(snapshot.hasTag('busy') ? 'ACTIVE' : expected);
      expect(halts).toBe(errors);
      expect(snapshot.context.failure?.message).toBe(
        snapshot.matches('ERRORED') ? 'the journal failed' : undefined,
      );
    },
  }));
