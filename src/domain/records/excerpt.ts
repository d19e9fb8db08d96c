import type { Leaf } from '../work.js';
import type { Agents } from './agents.js';
import type { Findings } from './findings.js';
import type { LeafRecord } from './leaf.js';
import type { PlanRecord } from './plan.js';
import type { PlanStatus } from './status.js';
import type { Tree } from './tree.js';

/**
 * All of a plan's record that work in a workspace may read. The host has the whole record. A node
 * has the entries for the leaf at hand and for those that it needs.
 */
export interface PlanExcerpt extends Pick<PlanRecord, 'id' | 'goal' | 'owner' | 'origin'> {
  status: Pick<PlanStatus, 'config'>;
  tree: Pick<Tree, 'ownWorkers'> & {
    leaf(id: string): Pick<Leaf, 'title'>;
    record(id: string): Pick<LeafRecord, 'change'>;
  };
  findings: Pick<Findings, 'on'>;
  agents: Pick<Agents, 'checkpoints'>;
}
