import { and, assertEvent, assign, setup } from 'xstate';

import { halves, must } from '../domain/collections.js';
import type { PlanFact } from '../domain/facts.js';
import {
  batchSize,
  judgeAll,
  MAX_FALSE_LEADS,
  without,
  type Hunt,
  type QueueHistory,
  type Sifting,
  type Trial,
} from '../domain/merging/batching.js';
import type { QueueEntry } from '../domain/merging/entries.js';
import { reasonOf, type Reason } from '../domain/problem.js';
import { MAX_UNMERGED_CHANGES } from '../domain/scheduling/agenda.js';
import { DAY_MS } from '../domain/time.js';
import type { Failure, Judgement } from '../domain/work.js';
import { action, effect, errorOf, steps } from './effects.js';

/**
 * How long a batch waits for its next entry: a multiple of the longest recent gap between two. So
 * slow leaves cost no more runs than quick ones, and a stuck one holds finished work back only so long.
 */
const PATIENCE_IN_GAPS = 4;
const PATIENCE_KEPT_PER_ENTRY = 0.97;
const MIN_PATIENCE_MS = 4000;
const MAX_PATIENCE_MS = 7 * DAY_MS;

/**
 * A merge that runs no command still moves the head, and every workspace follows one large move more
 * cheaply than many small ones. So it waits for a lull, but not until the scheduler has to.
 */
const LULL_MS = 250;
const MAX_GATHERED = MAX_UNMERGED_CHANGES * 0.8;

/** Up to this many suspects, trying each alone takes fewer runs than halving and then confirming. */
const FEW_SUSPECTS = 3;

export interface MergeQueueInput {
  head: string;
  accepted: number;
  rejected: number;
  /** Whether a batch costs a command's run. If not, it is not worth a long wait. */
  validates: boolean;
  /** Whether some leaf validation is left for the queue to run. */
  screens: boolean;
}

export interface MergeQueueContext extends MergeQueueInput, QueueHistory {
  unscreened: QueueEntry[];
  waiting: QueueEntry[];
  batch: QueueEntry[];
  hunt: Hunt | null;
  /** The ids of entries that were suspected, and passed alone. */
  cleared: string[];
  /** How many more of the entries that history doubts may pass, before it is no longer believed. */
  credit: number;
  urgent: boolean;
  patienceMs: number;
  lastArrivalMs: number | null;
}

export type MergeQueueEvent =
  | { type: 'ENQUEUE'; entry: QueueEntry; timeMs: number }
  | { type: 'MERGE_NEEDED'; urgent: boolean };

export type FromMergeQueue =
  ({ type: 'JUDGED' } & Judgement) | { type: 'QUEUE_BROKEN'; reason: Reason };

const onError = {
  target: 'broken',
  actions: { type: 'reportError', params: errorOf },
} as const;

const vet = { guard: 'hasDoubted', target: 'vetting', actions: 'takeDoubted' } as const;

/** Moves the plan's head, by batches that pass the merge validations. */
export const mergeQueueMachine = setup({
  types: {
    input: {} as MergeQueueInput,
    context: {} as MergeQueueContext,
    events: {} as MergeQueueEvent,
  },
  actors: {
    screen: effect<Sifting, QueueEntry[]>(),
    tryBatch: effect<Trial, { head: string; batch: QueueEntry[] }>(),
    traceImports: effect<QueueEntry | null, Hunt>(),
    /** Validates one entry on its own base, which is known to pass. */
    tryAlone: effect<Failure | null, QueueEntry>(),
  },
  actions: {
    journal: action<PlanFact>(),
    tellPlan: action<FromMergeQueue>(),
    enqueue: assign(({ context, event }) => {
      assertEvent(event, 'ENQUEUE');
      const list = context.screens ? 'unscreened' : 'waiting';
      const gapMs = event.timeMs - (context.lastArrivalMs ?? event.timeMs);
      const patienceMs = Math.max(
        MIN_PATIENCE_MS,
        context.patienceMs * PATIENCE_KEPT_PER_ENTRY,
        gapMs * PATIENCE_IN_GAPS,
      );
      return {
        [list]: [...context[list], event.entry],
        patienceMs: Math.min(patienceMs, MAX_PATIENCE_MS),
        lastArrivalMs: event.timeMs,
      };
    }),
    judge: steps(({ enqueue }, judgements: Judgement[]) => {
      for (const judgement of judgements) {
        enqueue({ type: 'tellPlan', params: { type: 'JUDGED', ...judgement } });
      }
    }),
    takeUnscreened: assign(({ context }) => ({ batch: context.unscreened, unscreened: [] })),
    admit: assign(({ context }, passed: QueueEntry[]) => ({
      waiting: [...context.waiting, ...passed],
    })),
    noteUrgency: assign(({ event }) => ({ urgent: event.type === 'MERGE_NEEDED' && event.urgent })),
    takeBatch: assign(({ context }) => {
      const { waiting, validates } = context;
      const size = validates ? batchSize(context) : waiting.length;
      return { batch: waiting.slice(0, size), waiting: waiting.slice(size) };
    }),
    takeDoubted: assign(({ context: { waiting } }) => {
      const batch = [must(waiting.find(({ isDoubted }) => isDoubted))];
      return { batch, waiting: without(waiting, batch) };
    }),
    settleDoubt: steps(
      ({ context: { batch, waiting, credit }, enqueue }, failure: Failure | null) => {
        const entry = { ...must(batch[0]), isDoubted: false };
        if (!failure) return enqueue.assign({ credit: credit - 1, waiting: [entry, ...waiting] });
        enqueue.assign({ credit: credit + 1 });
        enqueue({
          type: 'judge',
          params: judgeAll(entry, { kind: 'rejected', failure, by: 'merge' }),
        });
      },
    ),
    takeHalf: assign(({ context }) => ({ batch: halves(must(context.hunt).suspects)[0] })),
    accept: steps(({ context, enqueue }, { head, merged, leaves, fixed, green }: Trial) => {
      const { hunt } = context;
      enqueue.assign({
        head,
        accepted: context.accepted + merged.length,
        streak: hunt ? 0 : context.streak + 1,
        doubtful: Math.max(0, context.doubtful - context.batch.length),
        hunt: hunt && { ...hunt, suspects: without(hunt.suspects, context.batch) },
      });
      if (merged.length === 0) return;
      const data = { head, leaves, fixed, green };
      enqueue({ type: 'journal', params: { type: 'CHANGES_MERGED', data } });
      const verdicts = merged.flatMap((entry) => judgeAll(entry, { kind: 'merged' }));
      enqueue({ type: 'judge', params: verdicts });
    }),
    suspect: assign(({ context }, { head, merged, failure, lead }: Trial) => {
      const { hunt, batch, waiting } = context;
      return {
        streak: 0,
        hunt: {
          suspects: merged,
          failure: must(failure),
          commit: head,
          lead: worthTrying(context, lead),
          isTraced: hunt?.isTraced ?? false,
          isGuessing: false,
          falseLeads: hunt?.falseLeads ?? 0,
          before: hunt?.suspects.length ?? null,
        },
        // Once the first half has failed, nothing is known about the second.
        waiting: [...without(hunt?.suspects ?? [], batch), ...waiting],
      };
    }),
    reject: steps(({ context, enqueue }, failure: Failure | null) => {
      const hunt = must(context.hunt);
      const culprit = primeSuspect(hunt);
      const wasNamed = hunt.lead !== null && !hunt.isGuessing && hunt.suspects.length > 1;
      enqueue.assign({
        hunt: null,
        wasNamed,
        doubtful: wasNamed ? Math.max(0, (hunt.before ?? context.doubtful) - 1) : 0,
        rejected: context.rejected + Number(!wasNamed),
        waiting: [...without(hunt.suspects, [culprit]), ...context.waiting],
      });
      const verdict = { kind: 'rejected', failure: failure ?? hunt.failure, by: 'merge' } as const;
      enqueue({ type: 'judge', params: judgeAll(culprit, verdict) });
    }),
    returnForRedo: steps(({ context, enqueue }) => {
      const hunt = must(context.hunt);
      const why = `it passes alone, but on top of the other changes ${hunt.failure.message}`;
      enqueue.assign({ hunt: null });
      const verdict = { kind: 'outdated', why, path: null } as const;
      enqueue({ type: 'judge', params: judgeAll(primeSuspect(hunt), verdict) });
    }),
    takeLead: assign(({ context }, lead: QueueEntry | null) => ({
      hunt: { ...must(context.hunt), lead: worthTrying(context, lead), isTraced: true },
    })),
    guess: assign(({ context }) => ({
      hunt: { ...must(context.hunt), lead: guessFor(context), isGuessing: true },
    })),
    dropLead: assign(({ context }) => {
      const hunt = must(context.hunt);
      return {
        cleared: [...context.cleared, must(hunt.lead).id],
        hunt: { ...hunt, lead: null, falseLeads: hunt.falseLeads + 1 },
      };
    }),
    reportError: steps(({ enqueue }, error: unknown) => {
      enqueue({ type: 'tellPlan', params: { type: 'QUEUE_BROKEN', reason: reasonOf(error) } });
    }),
  },
  guards: {
    hasEntries: ({ context }) => context.waiting.length + context.unscreened.length > 0,
    validates: ({ context }) => context.validates,
    hasGathered: ({ context: { urgent, waiting, unscreened } }) =>
      urgent || waiting.length + unscreened.length >= MAX_GATHERED,
    hasWaiting: ({ context }) => context.waiting.length > 0,
    hasDoubted: ({ context: { validates, credit, waiting } }) =>
      validates && credit > 0 && waiting.some(({ isDoubted }) => isDoubted),
    isBatchDue: ({ context }) =>
      context.urgent ||
      // An output shows one culprit at a time, and the next is best found while workers still run.
      (context.wasNamed && context.streak === 0 && context.waiting.length > 0) ||
      context.waiting.length + context.unscreened.length >= batchSize(context),
    needsScreening: ({ context }) =>
      context.unscreened.length > 0 && context.waiting.length < batchSize(context),
    failed: (_, failure: Failure | null) => failure !== null,
    isHuntOver: ({ context }) => context.hunt === null,
    failedOnItsOwnBase: ({ context: { hunt, head } }) =>
      hunt?.suspects.length === 1 && primeSuspect(hunt).base === head,
    passedAlone: ({ context: { hunt, cleared } }) =>
      hunt?.suspects.length === 1 && cleared.includes(primeSuspect(hunt).id),
    hasOneSuspect: ({ context }) => context.hunt?.suspects.length === 1,
    hasLead: ({ context }) => Boolean(context.hunt?.lead),
    isWorthGuessing: ({ context }) => guessFor(context) !== null,
    isWorthTracing: ({ context: { hunt } }) =>
      hunt !== null && !hunt.isTraced && hunt.suspects.length > 2,
  },
  delays: { patience: ({ context }) => context.patienceMs, lull: LULL_MS },
}).createMachine({
  id: 'mergeQueue',
  context: ({ input }) => ({
    ...input,
    unscreened: [],
    waiting: [],
    batch: [],
    hunt: null,
    wasNamed: false,
    streak: 0,
    doubtful: 0,
    cleared: [],
    credit: MAX_FALSE_LEADS,
    urgent: false,
    patienceMs: MIN_PATIENCE_MS,
    lastArrivalMs: null,
  }),
  on: { ENQUEUE: { actions: 'enqueue' }, MERGE_NEEDED: { actions: 'noteUrgency' } },
  initial: 'empty',
  states: {
    empty: {
      always: [
        { guard: and(['hasEntries', 'validates']), target: 'filling' },
        { guard: 'hasEntries', target: 'gathering' },
      ],
    },
    gathering: {
      always: { guard: 'hasGathered', target: 'due' },
      after: { lull: 'due' },
      on: { ENQUEUE: { target: 'gathering', reenter: true, actions: 'enqueue' } },
    },
    filling: {
      always: { guard: 'isBatchDue', target: 'due' },
      after: { patience: 'due' },
      on: { ENQUEUE: { target: 'filling', reenter: true, actions: 'enqueue' } },
    },
    due: {
      always: [
        { guard: 'needsScreening', target: 'screening', actions: 'takeUnscreened' },
        vet,
        { target: 'trying', actions: 'takeBatch' },
      ],
    },
    // One that failed in an earlier plan costs one run alone, and several if it spoils a batch.
    vetting: {
      invoke: {
        src: 'tryAlone',
        input: ({ context }) => must(context.batch[0]),
        onDone: {
          target: 'empty',
          actions: { type: 'settleDoubt', params: ({ event }) => event.output },
        },
        onError,
      },
    },
    screening: {
      invoke: {
        src: 'screen',
        input: ({ context }) => context.batch,
        onDone: {
          target: 'screened',
          actions: [
            { type: 'admit', params: ({ event }) => event.output.passed },
            { type: 'judge', params: ({ event }) => event.output.returned },
          ],
        },
        onError,
      },
    },
    screened: {
      always: [
        vet,
        { guard: 'hasWaiting', target: 'trying', actions: 'takeBatch' },
        { target: 'empty' },
      ],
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
              { type: 'judge', params: ({ event }) => event.output.returned },
            ],
          },
          {
            target: 'narrowing',
            actions: [
              { type: 'accept', params: ({ event }) => event.output },
              { type: 'judge', params: ({ event }) => event.output.returned },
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
        { guard: 'passedAlone', target: 'empty', actions: 'returnForRedo' },
        { guard: 'hasOneSuspect', target: 'isolating' },
        { guard: 'hasLead', target: 'isolating' },
        { guard: 'isWorthTracing', target: 'tracing' },
        { guard: 'isWorthGuessing', target: 'isolating', actions: 'guess' },
        { target: 'trying', actions: 'takeHalf' },
      ],
    },
    tracing: {
      invoke: {
        src: 'traceImports',
        input: ({ context }) => must(context.hunt),
        onDone: {
          target: 'narrowing',
          actions: { type: 'takeLead', params: ({ event }) => event.output },
        },
        onError,
      },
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

function worthTrying(
  { hunt, cleared }: MergeQueueContext,
  lead: QueueEntry | null,
): QueueEntry | null {
  const hasPatience = (hunt?.falseLeads ?? 0) < MAX_FALSE_LEADS;
  return lead && hasPatience && !cleared.includes(lead.id) ? lead : null;
}

/** A suspect that was made on the head needs no guess: halving tries it alone, and merges it too. */
function guessFor({ hunt, head, cleared }: MergeQueueContext): QueueEntry | null {
  const { suspects } = must(hunt);
  if (suspects.length > FEW_SUSPECTS || suspects[0]?.base === head) return null;
  return suspects.find(({ id }) => !cleared.includes(id)) ?? null;
}

function primeSuspect({ lead, suspects }: Hunt): QueueEntry {
  return lead ?? must(suspects[0]);
}
