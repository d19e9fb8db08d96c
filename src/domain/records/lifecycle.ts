export type LeafStatus =
  | 'queued'
  | 'running'
  /** Its change waits for the merge queue. */
  | 'submitted'
  | 'changed'
  | 'unchanged'
  | 'failed'
  | 'cancelled';

export type Tally = Record<LeafStatus, number>;

/** How many have work still to come. */
export function openIn({ queued, running, submitted }: Tally): number {
  return queued + running + submitted;
}

/** How many have had a worker's turn to its end. */
export function triedIn({ submitted, changed, unchanged, failed }: Tally): number {
  return submitted + changed + unchanged + failed;
}

/** The top-level states of every session, plan and subplan. */
export type LifecycleState = 'CREATE' | 'ACTIVE' | 'SUSPENDED' | 'ERRORED' | 'TERMINATED';

/** A group's state follows from its leaves, so no crash can leave the two at odds. */
export function groupState(tally: Tally): LifecycleState {
  if (tally.running + tally.submitted > 0) return 'ACTIVE';
  if (tally.failed > 0) return 'ERRORED';
  if (tally.queued === 0) return 'TERMINATED';
  return tally.changed + tally.unchanged + tally.cancelled === 0 ? 'CREATE' : 'SUSPENDED';
}
