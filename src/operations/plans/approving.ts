import { byCommand, withPlan } from '../../actors/lease.js';
import { openPlanRepository } from '../../actors/plan-repository.js';
import { requireRights } from '../../domain/access/caller.js';
import { must } from '../../domain/collections.js';
import type { Answer, Approval } from '../../domain/gate/verdicts.js';
import { idFor, resolveId } from '../../domain/ids.js';
import { Problem } from '../../domain/problem.js';
import { settledBy } from '../../domain/records/approvals.js';
import type { PlanRecord } from '../../domain/records/plan.js';
import type { Context } from '../context.js';
import { recordOf } from './reading.js';
import { show, type PlanView } from './reports.js';

const MAX_REASON_CHARS = 4000;

export interface ApproveOptions {
  /** Its id, or a prefix of that. It may be left out while only one is pending. */
  approval?: string;
  /** All that are pending now. */
  all?: boolean;
  /** Also all of the same kind, now and later. */
  alike?: boolean;
}

/** Records the answer. A plan that runs acts on it at once, and one at rest when it is resumed. */
export async function approve(
  context: Context,
  id: string,
  { approval, all = false, alike = false }: ApproveOptions = {},
): Promise<PlanView> {
  if (all && approval !== undefined) {
    throw new Problem('bad_input', '--all takes no approval.', 'Give one or the other.');
  }
  const record = await recordOf(context, id);
  requireRights(context.caller, ['approve'], 'approve your own plan');
  const choose = (): Approval[] => (all ? pendingIn(record) : [findApproval(record, approval)]);
  return answer(context, record, choose, { approved: true, reason: null, alike });
}

export async function reject(
  context: Context,
  id: string,
  approval: string | undefined,
  reason?: string,
): Promise<PlanView> {
  if ((reason?.length ?? 0) > MAX_REASON_CHARS) {
    throw new Problem(
      'bad_input',
      `The reason is over ${MAX_REASON_CHARS} characters.`,
      'Shorten it.',
    );
  }
  const record = await recordOf(context, id);
  return answer(context, record, () => [findApproval(record, approval)], {
    approved: false,
    reason: reason?.trim() || null,
    alike: false,
  });
}

/** A pending approval, with the patch that it is about. */
export async function review(
  context: Context,
  id: string,
  approval?: string,
): Promise<Approval & { patch: string | null }> {
  const record = await recordOf(context, id);
  const found = findApproval(record, approval);
  if (!found.diff) return { ...found, patch: null };
  const repository = await openPlanRepository(context.services, record);
  // More may have been merged since a checkpoint was reached.
  const commit = found.subplan_id === null ? must(record.head) : found.diff.commit;
  return { ...found, patch: (await repository.patch(found.diff.base, commit)).toString() };
}

function pendingIn({ id, approvals }: PlanRecord): Approval[] {
  if (approvals.pending.size > 0) return [...approvals.pending.values()];
  throw new Problem(
    'wrong_state',
    `Plan ${id} waits for no approval.`,
    `See where it stands: agents plan show ${id}`,
  );
}

function findApproval(record: PlanRecord, prefix: string | undefined): Approval {
  const pending = pendingIn(record);
  const hint = `They are listed by: agents plan show ${record.id}`;
  if (prefix === undefined && pending.length > 1) {
    throw new Problem('bad_input', `${pending.length} approvals are pending, so name one.`, hint);
  }
  const ids = pending.map(({ id }) => id);
  const id = resolveId(prefix ?? must(ids[0]), ids, { noun: 'pending approval', hint });
  return must(pending.find((approval) => approval.id === id));
}

async function answer(
  context: Context,
  { id, approvals: { answerIds } }: PlanRecord,
  choose: () => Approval[],
  verdict: Omit<Answer, 'approvals'>,
): Promise<PlanView> {
  const named = context.caller?.request ? { id: idFor(context.caller, 'answer') } : null;
  if (named && answerIds.has(named.id)) return show(context, id);
  const data = { approvals: choose().map((one) => one.id), ...verdict, ...named };
  const isOpen = ({ approvals }: PlanRecord): boolean => settledBy(approvals, data).length > 0;
  const { approvals } = await withPlan(context.services, id, {
    patient: true,
    elsewhere: byCommand(context.services, id, (record) => ({
      command: { type: 'ANSWER', answer: data },
      isDone: () => !isOpen(record),
    })),
    here: (writer) => {
      if (isOpen(writer.record)) writer.write({ type: 'APPROVAL_ANSWERED', data });
      return Promise.resolve(writer.record);
    },
  });
  if (data.approvals.every((approval) => approvals.approved.has(approval) === data.approved))
    return show(context, id);
  const message = 'That approval was answered otherwise, or withdrawn, a moment ago.';
  throw new Problem('wrong_state', message, `See where the plan stands: agents plan show ${id}`);
}
