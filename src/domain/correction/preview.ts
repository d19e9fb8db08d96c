import type { PlanRecord } from '../records/plan.js';
import { isAfterPilot } from '../strategy/pilot.js';
import type { Leaf } from '../work.js';
import { repeatsAfterStep } from './after-step.js';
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
  /** How many other leaves have yet to run, and go on with it. */
  pending: number;
  warnings: string[];
}

export const nameOf = ({ id, title }: Leaf): LeafName => ({ subplan_id: id, title });

export function previewOf(record: PlanRecord, correction: Correction): CorrectionPreview {
  const { tree, status } = record;
  const impact = impactOf(record, correction);
  const { superseded, repeated, dependents, added, removed } = impact;
  const fixes = added.filter((subplan) => subplan.kind === 'leaf');
  const undone = fixes.flatMap(({ start, amends }) => (start?.kind === 'undo' && amends) || []);
  const leaves = (ids: string[]): Leaf[] => ids.map((id) => tree.leaf(id));
  const redone = [...leaves([...superseded, ...repeated]), ...fixes];
  if (repeatsAfterStep(record, redone)) redone.push(tree.leaf('after'));
  const others = new Set([...redone.map(({ id }) => id), ...dependents, ...removed, ...undone]);
  // A failed leaf has no work to keep and does not run again. A cancelled one starts afresh.
  const rest = tree.leaves.filter(({ id }) => !others.has(id) && !tree.failed.has(id));
  const kept = rest.filter(
    ({ id }) => tree.record(id).started && tree.record(id).status !== 'cancelled',
  );
  const isFollowUp = status.state === 'TERMINATED';
  return {
    mode: correction.mode,
    is_follow_up: isFollowUp,
    redone: redone.map(nameOf),
    revalidated: leaves(dependents).map(nameOf),
    kept: kept.map(nameOf),
    pending: isFollowUp || isAfterPilot(record) ? 0 : rest.length - kept.length,
    warnings: warningsOn(record, correction, impact),
  };
}
