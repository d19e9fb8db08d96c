import { assign, setup } from 'xstate';

import { reasonOf, type Reason } from '../domain/problem.js';
import type { LifecycleState } from '../domain/records/lifecycle.js';
import type { SessionRecord } from '../domain/records/session.js';
import { action, effect, errorOf } from './effects.js';

export type SessionEvent =
  | { type: 'SUSPEND' }
  | { type: 'RESUME' }
  | { type: 'STOP' }
  | { type: 'HOST_PLAN'; planId: string }
  | { type: 'DROP_PLAN'; planId: string }
  | { type: 'JOURNAL_FAILED'; error: unknown };

const onError = {
  target: '#session.ERRORED',
  actions: { type: 'noteError', params: errorOf },
} as const;

/** A period of work. It is the parent of its plans in each process that hosts some of them. */
export const sessionMachine = setup({
  types: {
    input: {} as SessionRecord,
    context: {} as { record: SessionRecord; failure: Reason | null },
    events: {} as SessionEvent,
    tags: {} as 'busy',
  },
  actors: {
    // These record the step, and tell every plan of the session, wherever it is hosted.
    suspendPlans: effect<undefined>(),
    cancelPlans: effect<undefined>(),
    recordResume: effect<undefined>(),
  },
  actions: {
    spawnPlan: action<string>(),
    stopPlan: action<string>(),
    /** Stops the work of the plans in this process, whose results could not be kept. */
    haltChildren: action(),
    noteError: assign((_, error: unknown) => ({ failure: reasonOf(error) })),
    clearError: assign({ failure: null }),
  },
  guards: { recordIs: ({ context }, state: LifecycleState) => context.record.state === state },
}).createMachine({
  id: 'session',
  context: ({ input }) => ({ record: input, failure: null }),
  on: {
    HOST_PLAN: { actions: { type: 'spawnPlan', params: ({ event }) => event.planId } },
    DROP_PLAN: { actions: { type: 'stopPlan', params: ({ event }) => event.planId } },
    JOURNAL_FAILED: onError,
    STOP: '.ACTIVE.stopping',
  },
  initial: 'CREATE',
  states: {
    CREATE: {
      always: [
        { guard: { type: 'recordIs', params: 'SUSPENDED' }, target: 'SUSPENDED' },
        { guard: { type: 'recordIs', params: 'TERMINATED' }, target: 'TERMINATED' },
        { target: 'ACTIVE' },
      ],
    },
    ACTIVE: {
      initial: 'open',
      states: {
        // Another process may have suspended it since this actor started.
        open: { on: { SUSPEND: 'suspending', RESUME: 'resuming' } },
        resuming: { tags: 'busy', invoke: { src: 'recordResume', onDone: 'open', onError } },
        suspending: {
          tags: 'busy',
          invoke: { src: 'suspendPlans', onDone: '#session.SUSPENDED', onError },
        },
        stopping: {
          tags: 'busy',
          invoke: { src: 'cancelPlans', onDone: '#session.TERMINATED', onError },
        },
      },
    },
    // Suspending again reaches the plans that an interrupted suspension missed.
    SUSPENDED: { on: { RESUME: 'ACTIVE.resuming', SUSPEND: 'ACTIVE.suspending' } },
    ERRORED: { entry: 'haltChildren', exit: 'clearError', on: { RESUME: 'ACTIVE.resuming' } },
    TERMINATED: { type: 'final' },
  },
});
