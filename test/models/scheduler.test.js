import { expect, test } from 'vitest';

import { Agenda } from '#dist/domain/scheduling/agenda.js';
import { schedulerMachine } from '#dist/machines/scheduler.js';

import { configOf, leaf, recordOf, strategy } from '../support/records.js';
import { testMachine } from './model.js';

function world() {
  const leaves = [leaf('a'), leaf('b', { needs: ['a'], risky: true }), leaf('c', { risky: true })];
  const record = recordOf(configOf(), ...strategy(leaves));
  record.tree.update('c', (old) => ({ ...old, status: 'failed' }));
  const state = { input: { agenda: new Agenda(record) }, slots: 0, started: [] };
  state.status = (id) => record.tree.record(id).status;
  state.set = (id, status) => record.tree.update(id, (old) => ({ ...old, status }));
  state.all = (...statuses) => ['a', 'b', 'c'].filter((id) => statuses.includes(state.status(id)));
  return state;
}

function events(_, { all }) {
  const rested = (leafId, status) => ({ type: 'RESTED', rests: [{ leafId, status }] });
  return [
    ...[1, 2].map((slots) => ({ type: 'CAPACITY', slots })),
    ...all('running').flatMap((leafId) => [
      { type: 'SUBMITTED', leafId },
      rested(leafId, 'failed'),
    ]),
    ...all('submitted').flatMap((leafId) => [rested(leafId, 'changed'), rested(leafId, 'queued')]),
    ...(all('running').length > 1
      ? [{ type: 'RESTED', rests: all('running').map((leafId) => ({ leafId, status: 'failed' })) }]
      : []),
    ...all('failed').map((leafId) => ({
      type: 'REOPENED',
      leafId,
      leafIds: [leafId],
      status: 'queued',
    })),
  ];
}

test('the scheduler keeps to slots, needs and locks, and leaves no slot idle', () =>
  testMachine({
    machine: schedulerMachine,
    worlds: [world],
    actions: {
      tellPlan(event, state) {
        if (event.type === 'MERGE_NEEDED') return (state.isUrgent = event.urgent);
        if (event.type === 'ENTRY_READY') return expect(event.leafIds).toHaveLength(1);
        state.started.push(...event.leafIds);
        return event.leafIds.forEach((id) => state.set(id, 'running'));
      },
    },
    effects: { watchCapacity: () => [] },
    events,
    happen(event, state) {
      state.started = [];
      if (event.type === 'CAPACITY') state.slots = event.slots;
      else
        for (const { leafId, status } of event.rests ?? [event])
          state.set(leafId, status ?? 'submitted');
    },
    key: (_, { status, slots }) => [slots, ...['a', 'b', 'c'].map(status)],
    check(snapshot, { all, status, slots, started, isUrgent }) {
      const [running, inFlight] = [all('running'), all('running', 'submitted')];
      const isLocked = inFlight.some((id) => id !== 'a');
      const ready = all('queued').filter(
        (id) => id === 'a' || (!isLocked && (id === 'c' || status('a') === 'changed')),
      );
      if (started.length > 0) expect(running.length).toBeLessThanOrEqual(slots);
      if (running.length < slots) expect(ready).toEqual([]);
      if (status('b') !== 'queued') expect(status('a')).toBe('changed');
      expect(inFlight).not.toEqual(expect.arrayContaining(['b', 'c']));
      if (slots > 0 && running.length === 0) expect(isUrgent).toBe(true);
      expect(snapshot.status === 'done').toBe(slots > 0 && inFlight.length === 0);
    },
  }));
