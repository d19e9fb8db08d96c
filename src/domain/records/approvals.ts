import type { PlanFact } from '../facts.js';
import type { Answer, Approval } from '../gate/verdicts.js';
import { leavesReset } from './resets.js';
import type { PlanStatus } from './status.js';

/** What a plan has asked of people, and what they said. */
export interface Approvals {
  /** By the leaf that waits, or null for the plan itself. Each waits for one thing at a time. */
  pending: Map<string | null, Approval>;
  approved: Set<string>;
  /** The kinds that were approved for good. */
  kinds: Set<string>;
  /** The last rejection of each leaf, or of the plan, until it has had its effect. */
  rejections: Map<string | null, { approval: Approval; reason: string | null }>;
  /** The leaves of which anything was ever rejected. No approved kind covers them. */
  doubted: Set<string | null>;
  decisions: number;
  /** How many had been taken when a person last approved anything. */
  reviewedAt: number;
  answerIds: Set<string>;
  /** An answer has come since the plan was last suspended. */
  hasNews: boolean;
}

export function newApprovals(): Approvals {
  return {
    pending: new Map(),
    approved: new Set(),
    kinds: new Set(),
    rejections: new Map(),
    doubted: new Set(),
    decisions: 0,
    reviewedAt: 0,
    answerIds: new Set(),
    hasNews: false,
  };
}

/** The pending approvals that an answer settles. */
export function settledBy({ pending }: Approvals, { approvals, alike }: Answer): Approval[] {
  const ids = new Set(approvals);
  const named = [...pending.values()].filter(({ id }) => ids.has(id));
  const kinds = new Set(named.map(({ kind }) => kind));
  return alike ? [...pending.values()].filter(({ kind }) => kinds.has(kind)) : named;
}

/** Whether a plan at rest waited for an answer, and has one to go on with. */
export function isAnswered({
  status,
  approvals,
}: {
  status: PlanStatus;
  approvals: Approvals;
}): boolean {
  const hasAnswer = approvals.hasNews || approvals.pending.size === 0;
  return status.reason?.code === 'awaiting_approval' && hasAnswer;
}

/** A checkpoint holds back every leaf that has not started. */
export function isAtCheckpoint({ pending, rejections }: Approvals): boolean {
  return pending.has(null) || rejections.has(null);
}

export function foldApprovals(approvals: Approvals, fact: PlanFact): void {
  const { pending, rejections } = approvals;
  const { type, data } = fact;
  for (const id of leavesReset(fact)) for (const map of [pending, rejections]) map.delete(id);
  switch (type) {
    case 'APPROVAL_REQUESTED':
      pending.set(data.subplan_id, data);
      break;
    case 'APPROVAL_ANSWERED':
      for (const approval of settledBy(approvals, data)) {
        pending.delete(approval.subplan_id);
        if (data.approved) approvals.approved.add(approval.id);
        else rejections.set(approval.subplan_id, { approval, reason: data.reason });
        if (!data.approved) approvals.doubted.add(approval.subplan_id);
        if (data.alike) approvals.kinds.add(approval.kind);
      }
      if (data.approved) approvals.reviewedAt = approvals.decisions;
      if (data.id) approvals.answerIds.add(data.id);
      approvals.hasNews = true;
      break;
    case 'PLAN_SUSPENDED':
      approvals.hasNews = false;
      break;
    case 'BUDGET_RESERVED':
      if (data.approval) approvals.approved.delete(data.approval);
      break;
    // The answers were about another tree.
    case 'STRATEGIZE_STARTED':
      Object.assign(approvals, newApprovals(), { answerIds: approvals.answerIds });
      break;
    case 'DECISION_TAKEN':
      approvals.decisions += 1;
      break;
    // Whatever still needs an answer is asked again, under the same id.
    case 'PLAN_CONFIGURED':
    case 'WORK_CANCELLED':
    case 'PLAN_TERMINATED':
      pending.clear();
      break;
    case 'PLAN_ACTIVATED':
      pending.delete(null);
      break;
    case 'PLAN_ERRORED':
      if (data.reason.code === 'rejected') rejections.delete(null);
      break;
    case 'CORRECTION_APPLIED':
      if (data.mode === 'restrategize') pending.clear();
      pending.delete(null);
      break;
  }
}
