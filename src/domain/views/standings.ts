import type { LeafStatus, LifecycleState } from '../records/lifecycle.js';
import type { PlanRecord } from '../records/plan.js';

/** Where a leaf stands, as people are told, with its status and its place in the leaf's chart. */
export const STANDINGS = {
  changed: { status: 'changed', chart: 'TERMINATED' },
  unchanged: { status: 'unchanged', chart: 'TERMINATED' },
  merging: { status: 'submitted', chart: 'ACTIVE.merging' },
  running: { status: 'running', chart: 'ACTIVE.attempting.running' },
  /** It waits for an approval. */
  asking: { status: 'queued', chart: 'SUSPENDED' },
  /** A guard or a blocked worker stopped it. */
  halted: { status: 'queued', chart: 'ERRORED' },
  failed: { status: 'failed', chart: 'ERRORED' },
  cancelled: { status: 'cancelled', chart: 'TERMINATED' },
  /** It has started, and waits for its next turn. */
  paused: { status: 'queued', chart: 'SUSPENDED' },
  queued: { status: 'queued', chart: 'CREATE' },
} as const satisfies Record<
  string,
  { status: LeafStatus; chart: LifecycleState | `ACTIVE.${string}` }
>;
export type Standing = keyof typeof STANDINGS;

export const STANDING_NAMES = Object.keys(STANDINGS) as Standing[];

export function standingOf({ tree, approvals }: PlanRecord, leafId: string): Standing {
  const { status, started, isHalted } = tree.record(leafId);
  if (approvals.pending.has(leafId)) return 'asking';
  if (isHalted) return 'halted';
  if (status === 'queued') return started ? 'paused' : 'queued';
  return status === 'submitted' ? 'merging' : status;
}
