import { isDone } from '../records/leaf.js';
import type { PlanRecord } from '../records/plan.js';
import { hasAgents } from '../settings/workers.js';
import { claimsOf, type Leaf } from '../work.js';
import { LOOSE_LEAF } from './decompose.js';

const REPAIR_ID = 'repair';

/** The validation that failed on the whole result, how it failed, and the paths where that may be mended. */
export type FinalFailure = NonNullable<Leaf['repair']>;

/** A plan gets one repair leaf. That has the attempts of its workers, like any other. */
export function canRepair({ status, tree }: PlanRecord): boolean {
  const { workers } = status.config.settings;
  return !tree.subplans.has(REPAIR_ID) && hasAgents(workers);
}

export function repairLeaf({ tree }: PlanRecord, repair: FinalFailure): Leaf {
  const unbounded = tree.leavesWhere(isDone).some(({ unbounded }) => unbounded);
  return { ...LOOSE_LEAF, id: REPAIR_ID, title: 'the repair', repair, unbounded };
}

/** What the finished leaves could write. The files of a failed one are left for its retry. */
export function mendablePaths({ tree }: PlanRecord): string[] {
  return tree.leavesWhere(isDone).flatMap((leaf) => [...leaf.files, ...claimsOf(leaf)]);
}
