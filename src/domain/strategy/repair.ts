import type { PlanRecord } from '../records/plan.js';
import type { Tree } from '../records/tree.js';
import { hasAgents } from '../settings/workers.js';
import type { Leaf } from '../work.js';
import { LOOSE_LEAF } from './decompose.js';

const REPAIR_ID = 'repair';

/** The validation that failed on the whole result, and how. */
export type Rejection = NonNullable<Leaf['repair']>;

/** A plan gets one repair leaf. That has the attempts of its workers, like any other. */
export function canRepair({ status, tree }: PlanRecord): boolean {
  const { workers } = status.config.settings;
  return !tree.subplans.has(REPAIR_ID) && hasAgents(workers);
}

export function repairLeaf(repair: Rejection): Leaf {
  return { ...LOOSE_LEAF, id: REPAIR_ID, title: 'the repair', repair };
}

/** The leaf, with the paths that it may write. A repair has those of all the others, and no more. */
export function writeScopeOf({ leaves }: Tree, leaf: Leaf): Leaf {
  if (!leaf.repair) return leaf;
  return {
    ...leaf,
    files: leaves.flatMap(({ files }) => files),
    products: leaves.flatMap(({ products }) => products),
    unbounded: leaves.some(({ unbounded }) => unbounded),
  };
}
