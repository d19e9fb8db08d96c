import type { Change, Failure } from './work.js';

/** A change that waits for the merge queue. */
export interface QueueEntry extends Change {
  leafId: string;
}

/**
 * The search for one culprit. The head with all the suspects merged is always exactly the tree that
 * gave `failure`, so the last suspect is condemned by that output with no further run.
 */
export interface Hunt {
  suspects: QueueEntry[];
  failure: Failure;
  /** The suspect that the output names, to be tried alone before halving. */
  lead: QueueEntry | null;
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

export function firstHalf(suspects: readonly QueueEntry[]): QueueEntry[] {
  return suspects.slice(0, Math.floor(suspects.length / 2));
}

export function without(
  entries: readonly QueueEntry[],
  removed: readonly { leafId: string }[],
): QueueEntry[] {
  const ids = new Set(removed.map(({ leafId }) => leafId));
  return entries.filter(({ leafId }) => !ids.has(leafId));
}

/** What came of merging a batch onto the head and validating the result. */
export interface Trial {
  head: string;
  merged: QueueEntry[];
  conflicts: { leafId: string; path: string }[];
  failure: Failure | null;
  /** The merged change that the failure's output points to. */
  lead: QueueEntry | null;
}
