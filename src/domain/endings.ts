import { extrapolation } from './agent/estimate.js';
import { must } from './collections.js';
import type { FactOf } from './facts.js';
import { rejectionText } from './gate/consent.js';
import { forecast } from './gate/forecast.js';
import { reasonOf, type Reason } from './problem.js';
import { reasons } from './reasons.js';
import type { PlanRecord } from './records/plan.js';

/** The fact with which a plan comes to rest, once its work has stopped. */
export type Ending = FactOf<'PLAN_SUSPENDED' | 'PLAN_ERRORED' | 'PLAN_TERMINATED'>;

export const endings = {
  suspended: (reason: Reason): Ending => ({ type: 'PLAN_SUSPENDED', data: { reason } }),
  errored: (reason: Reason): Ending => ({ type: 'PLAN_ERRORED', data: { reason } }),
  finished: (outcome: 'applied' | 'partial' | 'unchanged'): Ending => ({
    type: 'PLAN_TERMINATED',
    data: { outcome, reason: null },
  }),
  constrained: (reason: Reason): Ending => ({
    type: 'PLAN_TERMINATED',
    data: { outcome: 'constrained', reason },
  }),
  cancelled: (): Ending => ({
    type: 'PLAN_TERMINATED',
    data: { outcome: 'cancelled', reason: reasons.cancelled() },
  }),
};

/** Whether unfinished leaves are cancelled, rather than kept for a resume. */
export function cancelsWork({ data: { reason } }: Ending): boolean {
  return reason?.code === 'cancelled' || reason?.code === 'leaf_failed';
}

/** How the plan ends when all that is left needs a person. Null when nothing does. */
export function endingForPerson({ id, approvals, corrections, tree }: PlanRecord): Ending | null {
  const rejection = approvals.rejections.get(null);
  if (rejection) return endings.errored(reasons.rejected(id, rejectionText(rejection)));
  if (approvals.pending.size > 0) return endings.suspended(reasons.awaitingApproval(id));
  const taken = [...corrections.taken.keys()].map((leafId) => tree.leaf(leafId));
  return taken.length > 0 ? endings.suspended(reasons.takenOver(id, taken)) : null;
}

/** How the plan ends when a guard or a blocked worker has stopped a leaf. */
export function endingAfterHalt({ id, violations: [violation], agents }: PlanRecord): Ending {
  const [blockage] = agents.blocked.values();
  return endings.errored(violation ? reasons.guardTripped(id, violation) : must(blockage));
}

/** How the plan ends when no leaf can run any more. Null when it has a result to judge. */
export function endingAfterLeaves(record: PlanRecord): Ending | null {
  const { id, status, tree } = record;
  const leaves = tree.tallyOf(null);
  if (leaves.failed > 0 && status.config.settings.execution.fail_fast) {
    return endings.errored(reasons.leafFailed(id));
  }
  if (status.pilot !== null)
    return endings.suspended(
      reasons.pilotFinished(id, leaves.queued > 0, [...extrapolation(record), ...forecast(record)]),
    );
  if (leaves.failed === 0 && leaves.queued + leaves.submitted > 0) {
    return endings.errored(
      reasonOf(new Error('Leaves are still open, and none of them can start.')),
    );
  }
  // Groundwork with nothing on it is no result.
  const hasResult = tree
    .leavesWhere((leaf) => leaf === 'changed')
    .some(({ step }) => step !== 'before');
  if (leaves.failed > 0 && !hasResult) {
    return endings.errored(reasons.nothingPassed(id, tree.failed));
  }
  return null;
}

/** How the plan ends once Apply has put on the branch whatever there was to put. */
export function endingAfterApply({ id, tree, applied }: PlanRecord, hasLanded: boolean): Ending {
  const { size } = tree.failed;
  if (hasLanded || applied.pieces.length > 0)
    return endings.finished(size > 0 ? 'partial' : 'applied');
  return size > 0
    ? endings.errored(reasons.nothingPassed(id, tree.failed))
    : endings.finished('unchanged');
}
