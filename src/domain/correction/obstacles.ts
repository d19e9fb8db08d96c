import { Problem } from '../problem.js';
import type { PlanRecord } from '../records/plan.js';
import type { Correction } from './correction.js';
import { onBranch } from './impact.js';
import { targetsOf } from './targets.js';

const obstacle = (message: string, hint: string): Problem =>
  new Problem('wrong_state', message, hint);

/** Why it cannot be made. Another correction, or a piece that was applied, may have come since it was asked for. */
export function obstacleTo(record: PlanRecord, correction: Correction): Problem | null {
  const { id, origin, tree, applied, corrections, status } = record;
  const { subplan, leaves, mode } = correction;
  if (!origin && mode !== 'restrategize')
    return obstacle(
      `The tree of plan ${id} is yet to be built, so it has no work to correct.`,
      `Go on first: agents plan resume ${id}`,
    );
  if (subplan !== null && !leaves && !tree.subplans.has(subplan))
    return obstacle(
      tree.retired.has(subplan)
        ? `A correction has taken ${tree.titleOf(subplan)} out of the tree.`
        : `The tree has been built anew, without ${subplan}.`,
      `See the tree: agents plan tree ${id}`,
    );
  switch (mode) {
    case 'restrategize':
      if (applied.pieces.length === 0 && !record.follows) return takenUnder(record, correction);
      return obstacle(
        `Plan ${id} builds on work that is applied or kept, so its tree cannot be built again.`,
        'Correct a group or a leaf of it, or start a new plan.',
      );
    case 'revert':
      return takenUnder(record, correction);
    case 'append': {
      const failed = targetsOf(record, correction).find((leaf) => tree.failed.has(leaf.id));
      if (!failed || status.state === 'TERMINATED') return null;
      return obstacle(
        `${failed.title} has failed, so it has no work to add to.`,
        `First have it done again: agents plan correct ${id} ${failed.id}`,
      );
    }
    case 'take': {
      const landed = targetsOf(record, correction).find(onBranch(record));
      if (!landed) return null;
      return obstacle(`The change of ${landed.title} is applied.`, 'Edit it in your own checkout.');
    }
    case 'hand_back': {
      const free = targetsOf(record, correction).find((leaf) => !corrections.taken.has(leaf.id));
      if (!free) return null;
      return obstacle(
        `Nobody has taken ${free.title} over.`,
        `To do so: agents plan take ${id} ${free.id}`,
      );
    }
  }
}

/** A takeover ends only by a correction that names its leaf. */
function takenUnder(
  { id, tree, corrections }: PlanRecord,
  { subplan, leaves }: Correction,
): Problem | null {
  const isUnder = (leafId: string): boolean =>
    leaves?.includes(leafId) ??
    (subplan === null || (leafId !== subplan && tree.pathTo(leafId).includes(subplan)));
  const taken = [...corrections.taken.keys()].find(isUnder);
  if (taken === undefined) return null;
  return obstacle(
    `A person has taken over ${tree.titleOf(taken)}, and that work would be lost.`,
    `Hand it back first: agents plan hand-back ${id} ${taken}\nOr give it up: agents plan correct ${id} ${taken}`,
  );
}

export function checkPossible(record: PlanRecord, correction: Correction): void {
  const found = obstacleTo(record, correction);
  if (found) throw found;
}
