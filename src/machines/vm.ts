import { assign, setup } from 'xstate';

import { reasonOf, type Reason } from '../domain/problem.js';
import { action, effect, errorOf } from './effects.js';

/** So many failures in a row open the circuit breaker. One more, after its pause, opens it again. */
export const MAX_VM_FAILURES = 3;
const PAUSE_MS = 30_000;

export interface VmInput {
  /** Whether it is now one of those that `vm.warm_pool_size` keeps ready. */
  isInWarmPool: () => boolean;
}

export interface VmContext extends VmInput {
  /** The workspaces that are at work in it. */
  claims: number;
  idleMs: number;
  /** It has been claimed since its last snapshot. */
  isUnsaved: boolean;
  failures: number;
  /** Why the last start or run ended badly. */
  failure: Reason | null;
}

export type VmEvent =
  | { type: 'START'; idleMs: number }
  | { type: 'CLAIM'; idleMs: number }
  | { type: 'RELEASE' }
  | { type: 'STOP' }
  | { type: 'LOST'; error: unknown };

type Start = 'snapshot' | 'cold' | 'abandoned';

const onError = {
  target: '#vm.closing',
  actions: { type: 'noteFailure', params: errorOf },
} as const;
const CLAIM = { target: 'claimed', actions: 'addClaim' } as const;

/** One user's VM, in the process that runs it. */
export const vmMachine = setup({
  types: { input: {} as VmInput, context: {} as VmContext, events: {} as VmEvent },
  actors: {
    /** Waits for the user's space, unless all who wanted it give up. */
    occupy: effect<Start>(),
    restore: effect<undefined>(),
    boot: effect<undefined>(),
    inject: effect<undefined>(),
    snapshot: effect<undefined>(),
    /** Ends the VM, and lets go of the space. */
    leave: effect<undefined>(),
  },
  actions: {
    /** Sends LOST when the VM ends by itself. */
    watch: action(),
    tellUnrestored: action<unknown>(),
    tellUnsaved: action<unknown>(),
    begin: assign((_, idleMs: number) => ({ idleMs, claims: 0, isUnsaved: false, failure: null })),
    addClaim: assign(({ context, event }) => ({
      claims: context.claims + 1,
      isUnsaved: true,
      idleMs: event.type === 'CLAIM' ? event.idleMs : context.idleMs,
    })),
    dropClaim: assign(({ context }) => ({ claims: context.claims - 1, failures: 0 })),
    noteSaved: assign({ isUnsaved: false }),
    noteFailure: assign(({ context }, error: unknown) => ({
      claims: 0,
      failures: context.failures + 1,
      failure: reasonOf(error),
    })),
  },
  guards: {
    hasSnapshot: (_, start: Start) => start === 'snapshot',
    isAbandoned: (_, start: Start) => start === 'abandoned',
    isLastClaim: ({ context }) => context.claims === 1,
    isUnsaved: ({ context }) => context.isUnsaved,
    isInWarmPool: ({ context }) => context.isInWarmPool(),
    keepsFailing: ({ context }) => context.failures >= MAX_VM_FAILURES,
  },
  delays: { idle: ({ context }) => context.idleMs, pause: PAUSE_MS },
}).createMachine({
  id: 'vm',
  context: ({ input }) => ({
    ...input,
    claims: 0,
    idleMs: 0,
    isUnsaved: false,
    failures: 0,
    failure: null,
  }),
  initial: 'stopped',
  states: {
    stopped: {
      on: {
        START: {
          target: 'starting',
          actions: { type: 'begin', params: ({ event }) => event.idleMs },
        },
      },
    },
    starting: {
      initial: 'occupying',
      states: {
        occupying: {
          invoke: {
            src: 'occupy',
            onDone: [
              {
                guard: { type: 'hasSnapshot', params: ({ event }) => event.output },
                target: 'restoring',
              },
              {
                guard: { type: 'isAbandoned', params: ({ event }) => event.output },
                target: '#vm.stopped',
              },
              { target: 'booting' },
            ],
            onError,
          },
        },
        restoring: {
          invoke: {
            src: 'restore',
            onDone: '#vm.running',
            onError: { target: 'booting', actions: { type: 'tellUnrestored', params: errorOf } },
          },
        },
        booting: { invoke: { src: 'boot', onDone: 'injecting', onError } },
        injecting: { invoke: { src: 'inject', onDone: 'snapshotting', onError } },
        snapshotting: { invoke: { src: 'snapshot', onDone: '#vm.running', onError } },
      },
    },
    running: {
      entry: 'watch',
      initial: 'idle',
      states: {
        idle: {
          on: {
            CLAIM,
            STOP: [{ guard: 'isUnsaved', target: 'stopping' }, { target: '#vm.closing' }],
            LOST: onError,
          },
          after: {
            idle: [
              { guard: 'isInWarmPool', target: 'warming' },
              { guard: 'isUnsaved', target: 'stopping' },
              { target: '#vm.closing' },
            ],
          },
        },
        warming: { always: [{ guard: 'isUnsaved', target: 'saving' }, { target: 'warm' }] },
        claimed: {
          on: {
            CLAIM: { actions: 'addClaim' },
            RELEASE: [
              { guard: 'isLastClaim', target: 'idle', actions: 'dropClaim' },
              { actions: 'dropClaim' },
            ],
            LOST: onError,
          },
        },
        // These two learn of a loss from the snapshot, which has to end before the space is left.
        saving: {
          invoke: {
            src: 'snapshot',
            // It may have lost its place in the pool meanwhile.
            onDone: [
              { guard: 'isInWarmPool', target: 'warm', actions: 'noteSaved' },
              { target: '#vm.closing' },
            ],
            onError: { target: '#vm.closing', actions: { type: 'tellUnsaved', params: errorOf } },
          },
        },
        stopping: {
          invoke: {
            src: 'snapshot',
            onDone: '#vm.closing',
            onError: { target: '#vm.closing', actions: { type: 'tellUnsaved', params: errorOf } },
          },
        },
        warm: { on: { CLAIM, STOP: '#vm.closing', LOST: onError } },
      },
    },
    closing: {
      invoke: {
        src: 'leave',
        onDone: [{ guard: 'keepsFailing', target: 'broken' }, { target: 'stopped' }],
        onError: 'stopped',
      },
    },
    broken: { after: { pause: 'stopped' } },
  },
});
