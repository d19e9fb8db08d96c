import { assertEvent, assign, enqueueActions, setup } from 'xstate';

import type { Agenda } from '../domain/scheduling/agenda.js';
import { action, source } from './effects.js';

export type SchedulerEvent =
  | { type: 'CAPACITY'; slots: number }
  | { type: 'SUBMITTED'; leafId: string }
  | { type: 'RESTED'; rests: { leafId: string; parts?: string[] }[] }
  /** These leaves are retried, or have their answer. So may a checkpoint. */
  | { type: 'REOPENED'; leafIds: string[] };

export type FromScheduler =
  | { type: 'LEAVES_READY'; leafIds: string[] }
  /** The changes of these leaves enter the merge queue as one. */
  | { type: 'ENTRY_READY'; leafIds: string[] }
  /** Whether the merge queue should take what it has, rather than wait for a full batch. */
  | { type: 'MERGE_NEEDED'; urgent: boolean };

/** Decides which leaves run, for the whole plan. It ends when no leaf runs and none can start. */
export const schedulerMachine = setup({
  types: {
    input: {} as { agenda: Agenda },
    context: {} as { agenda: Agenda; slots: number },
    events: {} as SchedulerEvent,
  },
  actors: {
    /** Sends CAPACITY at once, and again as free memory and disk change. */
    watchCapacity: source(),
  },
  actions: {
    tellPlan: action<FromScheduler>(),
    setSlots: assign(({ event }) => {
      assertEvent(event, 'CAPACITY');
      return { slots: event.slots };
    }),
    // The agenda is changed while the transition is computed, so the guards that follow see it.
    updateAgenda: enqueueActions(({ context: { agenda }, event, enqueue }) => {
      for (const { leafId, parts } of event.type === 'RESTED' ? event.rests : []) {
        if (parts) agenda.split(leafId, parts);
        agenda.rested(leafId);
      }
      if (event.type === 'REOPENED') for (const id of event.leafIds) agenda.add(id);
      const leafIds = event.type === 'SUBMITTED' && agenda.submitted(event.leafId);
      if (leafIds) enqueue({ type: 'tellPlan', params: { type: 'ENTRY_READY', leafIds } });
    }),
    admitLeaves: enqueueActions(({ context: { agenda, slots }, enqueue }) => {
      const leafIds = agenda.admit(slots);
      if (leafIds.length > 0)
        enqueue({ type: 'tellPlan', params: { type: 'LEAVES_READY', leafIds } });
    }),
  },
  guards: {
    isDrained: ({ context }) => context.agenda.isIdle,
    needsMerge: ({ context }) => context.agenda.needsMerge(context.slots),
    isFlowing: ({ context }) => !context.agenda.needsMerge(context.slots),
  },
}).createMachine({
  id: 'scheduler',
  context: ({ input }) => ({ ...input, slots: 0 }),
  invoke: { src: 'watchCapacity' },
  initial: 'measuring',
  states: {
    measuring: {
      on: {
        CAPACITY: { target: 'admitting', actions: ['setSlots', 'admitLeaves'] },
        REOPENED: { actions: 'updateAgenda' },
      },
    },
    admitting: {
      on: {
        CAPACITY: { actions: ['setSlots', 'admitLeaves'] },
        SUBMITTED: { actions: ['updateAgenda', 'admitLeaves'] },
        RESTED: { actions: ['updateAgenda', 'admitLeaves'] },
        REOPENED: { actions: ['updateAgenda', 'admitLeaves'] },
      },
      initial: 'flowing',
      states: {
        flowing: {
          entry: { type: 'tellPlan', params: { type: 'MERGE_NEEDED', urgent: false } },
          always: { guard: 'needsMerge', target: 'awaitingMerge' },
        },
        awaitingMerge: {
          entry: { type: 'tellPlan', params: { type: 'MERGE_NEEDED', urgent: true } },
          always: [
            { guard: 'isDrained', target: '#scheduler.drained' },
            { guard: 'isFlowing', target: 'flowing' },
          ],
        },
      },
    },
    drained: { type: 'final' },
  },
});
