import { expect, test } from 'vitest';

import { MAX_VM_FAILURES, vmMachine } from '#dist/machines/vm.js';

import { lifecycleOf, testMachine } from './model.js';

const BROKEN = new Error('broken');
const outcomes = () => [undefined, BROKEN];
const world = (isInWarmPool) => () => {
  const state = {
    input: { isInWarmPool: () => isInWarmPool(state) },
    ...{ hasSpace: false, isUp: false, isSaved: true, claims: 0, failures: 0, told: [] },
  };
  return state;
};
const untilSnapshot = ({ last }) => last.src !== 'snapshot';
const MAX_CLAIMS = 2;

/** What each effect that succeeds does to the world. */
const DONE = {
  occupy: (_, start) => ({ hasSpace: start !== 'abandoned', isSaved: true }),
  restore: () => ({ isUp: true, hasCredentials: true }),
  boot: () => ({ isUp: true, hasCredentials: false, isSaved: false }),
  inject: () => ({ hasCredentials: true }),
  snapshot: () => ({ isSaved: true }),
  leave: () => ({}),
};

function happen(event, state) {
  const { type, src, error, output } = event;
  if (type === 'CLAIM') Object.assign(state, { claims: state.claims + 1, isSaved: false });
  if (type === 'RELEASE') Object.assign(state, { claims: state.claims - 1, failures: 0 });
  if (src && !error) Object.assign(state, DONE[src](state, output));
  if (src === 'leave') Object.assign(state, { hasSpace: false, isUp: false, wasReady: false });
  const isExcused = ['restore', 'leave'].includes(src) || (src === 'snapshot' && state.wasReady);
  if (error && !isExcused) Object.assign(state, { failures: state.failures + 1, claims: 0 });
  state.last = event;
}

const model = {
  machine: vmMachine,
  worlds: [() => false, () => true, untilSnapshot].map(world),
  actions: {
    watch: (_, state) => (state.wasReady = true),
    tellUnrestored: (_, { told }) => told.push('restore'),
    tellUnsaved: (_, { told }) => told.push('snapshot'),
  },
  effects: {
    occupy: () => ['snapshot', 'cold', 'abandoned', BROKEN],
    ...Object.fromEntries(
      ['restore', 'boot', 'inject', 'snapshot', 'leave'].map((name) => [name, outcomes]),
    ),
  },
  events: (snapshot, { claims, failures }) =>
    [
      ...(failures <= MAX_VM_FAILURES ? [{ type: 'START', idleMs: 1000 }] : []),
      ...(claims < MAX_CLAIMS ? [{ type: 'CLAIM', idleMs: 1000 }] : []),
      ...[{ type: 'RELEASE' }, { type: 'STOP' }, { type: 'LOST', error: BROKEN }],
    ].filter((event) => snapshot.can(event)),
  happen,
  key: ({ context }, { isSaved }) => [context, isSaved],
  check(snapshot, state) {
    const { hasSpace, isUp, hasCredentials, isSaved, claims, failures, last, told, timers } = state;
    const top = lifecycleOf(snapshot);
    expect(snapshot.context).toMatchObject({ claims, failures });
    expect(snapshot.matches({ running: 'claimed' })).toBe(claims > 0);
    if (top === 'running') expect([hasSpace, isUp, hasCredentials]).toEqual([true, true, true]);
    if (top === 'stopped' || top === 'broken') expect([hasSpace, isUp]).toEqual([false, false]);
    if (snapshot.matches({ running: 'warm' })) expect(state.input.isInWarmPool()).toBe(true);
    if (top === 'broken') expect(failures).toBeGreaterThanOrEqual(MAX_VM_FAILURES);
    if (last?.src === 'leave' && !last.error)
      expect(top === 'broken').toBe(failures >= MAX_VM_FAILURES);
    // What was done in it is saved before it stops or rests, unless that fails, and then somebody is told.
    if ((top === 'closing' && !last.error) || snapshot.matches({ running: 'warm' }))
      expect(isSaved).toBe(true);
    if (last?.error && snapshot.context.failure === null && last.src !== 'leave')
      expect(told.at(-1)).toBe(last.src);
    expect(timers).toBe(Number(top === 'broken' || snapshot.matches({ running: 'idle' })));
  },
};

test('a VM serves only with its credentials, is saved before it stops, and rests after three failures', () =>
  testMachine(model));
