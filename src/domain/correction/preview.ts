import type { PlanRecord } from '../records/plan.js';
import type { Leaf } from '../work.js';
import type { Correction } from './correction.js';
import { impactOf } from './impact.js';
import { warningsOn } from './warnings.js';

export interface LeafName {
  subplan_id: string;
  title: string;
}

/** What a correction would do. */
export interface CorrectionPreview {
  mode: Correction['mode'];
  /** The plan has ended, so a follow-up plan would do it. */
  is_follow_up: boolean;
  /** Their workers run. */
  redone: LeafName[];
  /** Kept, and validated again, since they need corrected work. */
  revalidated: LeafName[];
  /** Kept as they are. */
  kept: LeafName[];
  warnings: string[];
}

export const nameOf = ({ id, title }: Leaf): LeafName => ({ subplan_id: id, title });

export function previewOf(record: PlanRecord, correction: Correction): CorrectionPreview {
  const { tree, status } = record;
  const impact = impactOf(record, correction);
  const { superseded, repeated, dependents, added, removed } = impact;
  const fixes = added.filter((subplan) => subplan.kind === 'leaf');
  const undone = fixes.flatMap(({ start, amends }) => (start?.kind === 'undo' && amends) || []);
  const others = new Set([...superseded, ...repeated, ...dependents, ...removed, ...undone]);
  const leaves = (ids: string[]): Leaf[] => ids.map((id) => tree.leaf(id));
  return {
    mode: correction.mode,
    is_follow_up: status.state === 'TERMINATED',
    redone: [...leaves([...superseded, ...repeated]), ...fixes].map(nameOf),
    revalidated: leaves(dependents).map(nameOf),
    kept: tree.leaves.filter(({ id }) => !others.has(id) && tree.record(id).started).map(nameOf),
    warnings: warningsOn(record, correction, impact),
  };
}
