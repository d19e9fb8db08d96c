import { assertEvent, assign, setup } from 'xstate';

import {
  batchSize,
  firstHalf,
  MAX_FALSE_LEADS,
  without,
  type Hunt,
  type QueueEntry,
  type QueueHistory,
  type Trial,
} from '../domain/batching.js';
import { must } from '../domain/collections.js';
import type { PlanFact } from '../domain/facts.js';
import { reasonOf, type Reason } from '../domain/problem.js';
import type { Failure, Verdict } from '../domain/work.js';
import { action, effect, steps } from './effects.js';

/**
 * How long a batch may wait to fill. The wait grows each time it runs out, so a stuck leaf cannot
 * hold finished work back, and slow leaves still cost only a few extra runs in all.
 */
const FIRST_PATIENCE_MS = 4000;
const PATIENCE_GROWTH = 4;
const MAX_PATIENCE_MS = 24 * 3600 * 1000;

export interface MergeQueueInput {
  head: string;
  accepted: number;
  rejected: number;
  /** With no merge validation there is nothing to gain by waiting. */
  validates: boolean;
}

export interface MergeQueueContext extends MergeQueueInput, QueueHistory {
  waiting: QueueEntry[];
  batch: QueueEntry[];
  hunt: Hunt | null;
  /** The commits of changes that an output named, and that passed alone. */
  cleared: string[];
  urgent: boolean;
  patienceMs: number;
}

export type MergeQueueEvent =
  { type: 'ENQUEUE'; entry: QueueEntry } | { type: 'MERGE_NEEDED'; urgent: boolean };

export type FromMergeQueue =
  { type: 'JUDGED'; leafId: string; verdict: Verdict } | { type: 'QUEUE_BROKEN'; reason: Reason };

const judged = (leafId: string, verdict: Verdict) =>
  ({ type: 'tellPlan', params: { type: 'JUDGED', leafId, verdict } }) as const;

const onError = {
  target: 'broken',
  actions: {
    type: 'reportError',
    params: ({ event }: { event: { error: unknown } }) => event.error,
  },
} as const;

/** Moves the plan's head, by batches that pass the merge validations. */
export const mergeQueueMachine = setup({
  types: {
    input: {} as MergeQueueInput,
    context: {} as MergeQueueContext,
    events: {} as MergeQueueEvent,
  },
  actors: {
    tryBatch: effect<Trial, { head: string; batch: QueueEntry[] }>(),
    /** Validates one change on its own base, which is known to pass. */
    tryAlone: effect<Failure | null, QueueEntry>(),
  },
  actions: {
    journal: action<PlanFact>(),
    tellPlan: action<FromMergeQueue>(),
    enqueue: assign(({ context, event }) => {
      assertEvent(event, 'ENQUEUE');
      return { waiting: [...context.waiting, event.entry] };
    }),
    noteUrgency: assign(({ event }) => ({ urgent: event.type === 'MERGE_NEEDED' && event.urgent })),
    growPatience: assign(({ context }) => ({
      patienceMs: Math.min(context.patienceMs * PATIENCE_GROWTH, MAX_PATIENCE_MS),
    })),
    takeBatch: assign(({ context }) => {
      const { waiting, validates } = context;
      const size = validates ? batchSize(context) : waiting.length;
      return { batch: waiting.slice(0, size), waiting: waiting.slice(size) };
    }),
    takeHalf: assign(({ context }) => ({ batch: firstHalf(must(context.hunt).suspects) })),
    accept: steps(({ context, enqueue }, { head, merged }: Trial) => {
      const { hunt } = context;
      enqueue.assign({
        head,
        accepted: context.accepted + merged.length,
        streak: hunt ? 0 : context.streak + 1,
        doubtful: Math.max(0, context.doubtful - context.batch.length),
        hunt: hunt && { ...hunt, suspects: without(hunt.suspects, context.batch) },
      });
      if (merged.length === 0) return;
      const leaves = merged.map(({ leafId }) => leafId);
      enqueue({ type: 'journal', params: { type: 'CHANGES_MERGED', data: { head, leaves } } });
      for (const leafId of leaves) enqueue(judged(leafId, { kind: 'merged' }));
    }),
    suspect: assign(({ context }, { merged, failure, lead }: Trial) => {
      const { hunt, batch, waiting, cleared } = context;
      const falseLeads = hunt?.falseLeads ?? 0;
      const before = hunt?.suspects.length ?? null;
      const follows = lead && !cleared.includes(lead.commit) && falseLeads < MAX_FALSE_LEADS;
      return {
        streak: 0,
        hunt: {
          suspects: merged,
          failure: must(failure),
          lead: follows ? lead : null,
          falseLeads,
          before,
        },
        // Once the first half has failed, nothing is known about the second.
        waiting: [...without(hunt?.suspects ?? [], batch), ...waiting],
      };
    }),
    returnConflicts: steps(({ enqueue }, { conflicts }: Trial) => {
      for (const { leafId, path } of conflicts) {
        enqueue(judged(leafId, { kind: 'outdated', why: `it conflicts in ${path}`, path }));
      }
    }),
    reject: steps(({ context, enqueue }, failure: Failure | null) => {
      const hunt = must(context.hunt);
      const culprit = primeSuspect(hunt);
      const wasNamed = hunt.lead !== null && hunt.suspects.length > 1;
      enqueue.assign({
        hunt: null,
        wasNamed,
        doubtful: wasNamed ? Math.max(0, (hunt.before ?? context.doubtful) - 1) : 0,
        rejected: context.rejected + Number(!wasNamed),
        waiting: [...without(hunt.suspects, [culprit]), ...context.waiting],
      });
      enqueue(judged(culprit.leafId, { kind: 'rejected', failure: failure ?? hunt.failure }));
    }),
    returnForRedo: steps(({ context, enqueue }) => {
      const hunt = must(context.hunt);
      const why = `it passes alone, but on top of the other changes ${hunt.failure.message}`;
      enqueue.assign({ hunt: null });
      enqueue(judged(primeSuspect(hunt).leafId, { kind: 'outdated', why, path: null }));
    }),
    dropLead: assign(({ context }) => {
      const hunt = must(context.hunt);
      return {
        cleared: [...context.cleared, must(hunt.lead).commit],
        hunt: { ...hunt, lead: null, falseLeads: hunt.falseLeads + 1 },
      };
    }),
    reportError: steps(({ enqueue }, error: unknown) => {
      enqueue({ type: 'tellPlan', params: { type: 'QUEUE_BROKEN', reason: reasonOf(error) } });
    }),
  },
  guards: {
    hasWaiting: ({ context }) => context.waiting.length > 0,
    isBatchDue: ({ context }) =>
      context.urgent || !context.validates || context.waiting.length >= batchSize(context),
    failed: (_, failure: Failure | null) => failure !== null,
    isHuntOver: ({ context }) => context.hunt === null,
    failedOnItsOwnBase: ({ context: { hunt, head } }) =>
      hunt?.suspects.length === 1 && primeSuspect(hunt).base === head,
    hasOneSuspect: ({ context }) => context.hunt?.suspects.length === 1,
    hasLead: ({ context }) => Boolean(context.hunt?.lead),
  },
  delays: { patience: ({ context }) => context.patienceMs },
}).createMachine({
  id: 'mergeQueue',
  context: ({ input }) => ({
    ...input,
    waiting: [],
    batch: [],
    hunt: null,
    wasNamed: false,
    streak: 0,
    doubtful: 0,
    cleared: [],
    urgent: false,
    patienceMs: FIRST_PATIENCE_MS,
  }),
  on: { ENQUEUE: { actions: 'enqueue' }, MERGE_NEEDED: { actions: 'noteUrgency' } },
  initial: 'empty',
  states: {
    empty: { always: { guard: 'hasWaiting', target: 'filling' } },
    filling: {
      always: { guard: 'isBatchDue', target: 'trying', actions: 'takeBatch' },
      after: { patience: { target: 'trying', actions: ['growPatience', 'takeBatch'] } },
    },
    trying: {
      invoke: {
        src: 'tryBatch',
        input: ({ context: { head, batch } }) => ({ head, batch }),
        onDone: [
          {
            guard: { type: 'failed', params: ({ event }) => event.output.failure },
            target: 'narrowing',
            actions: [
              { type: 'suspect', params: ({ event }) => event.output },
              { type: 'returnConflicts', params: ({ event }) => event.output },
            ],
          },
          {
            target: 'narrowing',
            actions: [
              { type: 'accept', params: ({ event }) => event.output },
              { type: 'returnConflicts', params: ({ event }) => event.output },
            ],
          },
        ],
        onError,
      },
    },
    narrowing: {
      always: [
        { guard: 'isHuntOver', target: 'empty' },
        { guard: 'failedOnItsOwnBase', target: 'empty', actions: { type: 'reject', params: null } },
        { guard: 'hasOneSuspect', target: 'isolating' },
        { guard: 'hasLead', target: 'isolating' },
        { target: 'trying', actions: 'takeHalf' },
      ],
    },
    isolating: {
      invoke: {
        src: 'tryAlone',
        input: ({ context }) => primeSuspect(must(context.hunt)),
        onDone: [
          {
            guard: { type: 'failed', params: ({ event }) => event.output },
            target: 'empty',
            actions: { type: 'reject', params: ({ event }) => event.output },
          },
          { guard: 'hasOneSuspect', target: 'empty', actions: 'returnForRedo' },
          { target: 'narrowing', actions: 'dropLead' },
        ],
        onError,
      },
    },
    broken: { type: 'final' },
  },
});

function primeSuspect({ lead, suspects }: Hunt): QueueEntry {
  return lead ?? must(suspects[0]);
}
