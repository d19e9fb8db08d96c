import type { ReasonCode } from '../../domain/problem.js';
import type { PlanView } from '../../index.js';

const LABELS: Partial<Record<ReasonCode | NonNullable<PlanView['outcome']>, string>> = {
  ready_to_apply: 'Ready to apply',
  awaiting_approval: 'Needs approval',
  strategy_ready: 'Tree built',
  pilot_finished: 'Pilot finished',
  guard_tripped: 'Guard tripped',
  applied: 'Applied',
  partial: 'Partly applied',
  unchanged: 'Nothing to change',
  constrained: 'Constrained',
  cancelled: 'Cancelled',
};

/** Where a plan stands, in a word or two. */
export function statusOf({ state, outcome, reason_code, host_pid, undo_commit }: PlanView): string {
  if (undo_commit) return 'Taken back';
  if (state === 'CREATE') return 'Not started';
  if (state === 'ACTIVE') return host_pid ? 'Running' : 'Stopped short';
  return (
    LABELS[outcome ?? reason_code ?? 'suspended'] ?? (state === 'ERRORED' ? 'Failed' : 'Suspended')
  );
}

/** Whether its failed leaves can be run again from here. */
export function canRetry({ state, outcome, undo_commit, leaves }: PlanView): boolean {
  return leaves.failed > 0 && (state !== 'TERMINATED' || (outcome === 'partial' && !undo_commit));
}

export function canCorrect({ state, outcome, undo_commit, leaves }: PlanView): boolean {
  return leaves.total > 0 && state !== 'CREATE' && outcome !== 'cancelled' && !undo_commit;
}
