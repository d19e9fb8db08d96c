import { Problem } from '../../domain/problem.js';
import { reasons } from '../../domain/reasons.js';
import type { Context } from '../context.js';
import { findPlan } from '../lookup.js';
import { show, type PlanView } from './reports.js';

export async function suspend(context: Context, prefix: string): Promise<PlanView> {
  const { id, outcome } = await findPlan(context, prefix);
  if (outcome) {
    const hint = `See how: agents plan show ${id}`;
    throw new Problem('wrong_state', `Plan ${id} has already ended, as ${outcome}.`, hint);
  }
  await context.host.stopPlan(id, { type: 'SUSPEND', reason: reasons.suspended(id) });
  return show(context, id);
}

export async function cancel(context: Context, prefix: string): Promise<PlanView> {
  const { id } = await findPlan(context, prefix);
  const { applied } = await context.host.stopPlan(id, { type: 'CANCEL' });
  if (!applied.resultCommit) return show(context, id);
  const hint = `Take it back: agents plan undo ${id}`;
  throw new Problem('wrong_state', `Plan ${id} is already applied.`, hint);
}
