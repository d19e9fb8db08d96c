import { assertEvent, assign, enqueueActions, setup } from 'xstate';

import { isOpen } from '../domain/records/leaf.js';
import { action } from './effects.js';
import {
  supervise,
  supervisionEffects,
  type Downward,
  type LiveChildren,
  type Upward,
} from './supervision.js';

export interface GroupInput {
  id: string;
  openLeaves: number;
  failedLeaves: number;
}

/** A subplan with children. It keeps a child alive for as long as a leaf under it is at work. */
export const groupMachine = setup({
  types: {
    input: {} as GroupInput,
    context: {} as GroupInput & { live: LiveChildren },
    events: {} as Downward | Upward,
  },
  actions: {
    ...supervisionEffects,
    tellParent: action<Upward>(),
    supervise: enqueueActions(({ context, event, enqueue }) => {
      assertEvent(event, ['ADMIT', 'VERDICT', 'STOP', 'RESTED']);
      const { live, steps } = supervise(context.live, event);
      if (live !== context.live) enqueue.assign({ live });
      for (const step of steps) enqueue(step);
    }),
    passUp: enqueueActions(({ context, event, enqueue }) => {
      assertEvent(event, ['SUBMITTED', 'RESTED']);
      const above = (path: string[]): string[] => [context.id, ...path];
      const params: Upward =
        event.type === 'SUBMITTED'
          ? { ...event, path: above(event.path) }
          : { ...event, rests: event.rests.map((rest) => ({ ...rest, path: above(rest.path) })) };
      enqueue({ type: 'tellParent', params });
    }),
    countLeaves: assign(({ context, event }) => {
      assertEvent(event, 'RESTED');
      let { openLeaves, failedLeaves } = context;
      for (const { record, parts = [] } of event.rests) {
        openLeaves += parts.length - Number(!isOpen(record.status));
        failedLeaves += Number(record.status === 'failed');
      }
      return { openLeaves, failedLeaves };
    }),
  },
  guards: {
    isIdle: ({ context }) => context.live.length === 0,
    hasFailedLeaf: ({ context }) => context.failedLeaves > 0,
    hasOpenLeaf: ({ context }) => context.openLeaves > 0,
  },
}).createMachine({
  id: 'group',
  context: ({ input }) => ({ live: [], ...input }),
  initial: 'CREATE',
  states: {
    CREATE: { on: { ADMIT: { target: 'ACTIVE', actions: 'supervise' } } },
    ACTIVE: {
      initial: 'supervising',
      states: {
        supervising: {
          always: { guard: 'isIdle', target: 'idle' },
          on: {
            ADMIT: { actions: 'supervise' },
            VERDICT: { actions: 'supervise' },
            STOP: { actions: 'supervise' },
            SUBMITTED: { actions: 'passUp' },
            RESTED: { actions: ['countLeaves', 'supervise', 'passUp'] },
          },
        },
        idle: { type: 'final' },
      },
      onDone: [
        { guard: 'hasFailedLeaf', target: 'ERRORED' },
        { guard: 'hasOpenLeaf', target: 'SUSPENDED' },
        { target: 'TERMINATED' },
      ],
    },
    SUSPENDED: { on: { ADMIT: { target: 'ACTIVE', actions: 'supervise' } } },
    ERRORED: { on: { ADMIT: { target: 'ACTIVE', actions: 'supervise' } } },
    TERMINATED: { type: 'final' },
  },
});
