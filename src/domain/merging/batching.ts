import type { Batch, Failure, Judgement, Verdict } from '../work.js';
import type { QueueEntry } from './entries.js';

/**
 * The search for one culprit. The head with all the suspects merged is always exactly the tree that
 * gave `failure`, so the last suspect is condemned by that output with no further run.
 */
export interface Hunt {
  suspects: QueueEntry[];
  failure: Failure;
  /** The commit that gave `failure`. */
  commit: string;
  /** The suspect that the output points to, to be tried alone before halving. */
  lead: QueueEntry | null;
  /** The imports of the files that the output names have been asked for a lead. */
  isTraced: boolean;
  /** Nothing points to the lead: so few suspects are left that each is tried alone. */
  isGuessing: boolean;
  /** The leads of this hunt that passed alone. */
  falseLeads: number;
  /** How many suspects there were before the last half failed. */
  before: number | null;
}

/** Each false lead costs a run, so a hunt that has had this many only halves. */
export const MAX_FALSE_LEADS = 2;

/** Before any evidence, one change in this many is taken to be bad. */
const PRIOR_CHANGES_PER_FAILURE = 24;

/** A culprit that the output names costs two runs in a batch of any size, so batches can be larger. */
const GROWTH_WHILE_NAMED = 4;

export interface QueueHistory {
  accepted: number;
  /** The culprits that had to be searched for. */
  rejected: number;
  /** The output named the last culprit. */
  wasNamed: boolean;
  /** The batches in a row that have passed. */
  streak: number;
  /** The first so many waiting changes failed together, and the last culprit may not be why. */
  doubtful: number;
}

/** The batch size that passes half of the time, which is where a run tells the most. */
export function batchSize({
  accepted,
  rejected,
  wasNamed,
  streak,
  doubtful,
}: QueueHistory): number {
  if (doubtful > 0) return Math.ceil(doubtful / 2);
  const failureRate = (rejected + 1) / (accepted + rejected + PRIOR_CHANGES_PER_FAILURE);
  const size = Math.max(1, Math.round(Math.LN2 / -Math.log1p(-failureRate)));
  // Bad changes come in clusters, so a run of passes says more than the rate so far.
  return size * Math.max(wasNamed ? GROWTH_WHILE_NAMED : 1, 2 ** (streak - 1));
}

export function without(
  entries: readonly QueueEntry[],
  removed: readonly QueueEntry[],
): QueueEntry[] {
  const ids = new Set(removed.map(({ id }) => id));
  return entries.filter(({ id }) => !ids.has(id));
}

export function judgeAll({ changes }: QueueEntry, verdict: Verdict): Judgement[] {
  return changes.map(({ leafId }) => ({ leafId, verdict }));
}

/** Which entries go on, and what becomes of the others. */
export interface Sifting {
  passed: QueueEntry[];
  returned: Judgement[];
}

/** An entry with a faulty change goes back whole, but only that change is made again. */
export function sift(
  entries: readonly QueueEntry[],
  faults: ReadonlyMap<string, Verdict>,
): Sifting {
  const passed = entries.filter(({ changes }) => !changes.some(({ leafId }) => faults.has(leafId)));
  const returned = without(entries, passed)
    .flatMap(({ changes }) => changes)
    .map(({ leafId }): Judgement => ({
      leafId,
      verdict: faults.get(leafId) ?? { kind: 'deferred' },
    }));
  return { passed, returned };
}

/** What came of merging a batch onto the head, fixing it up and validating the result. */
export interface Trial extends Batch {
  head: string;
  merged: QueueEntry[];
  /** The verdicts on the entries that conflict. */
  returned: Judgement[];
  failure: Failure | null;
  /** The merged entry that the failure points to. */
  lead: QueueEntry | null;
  /** The validations that were expected to fail, and passed. */
  green: string[];
}
