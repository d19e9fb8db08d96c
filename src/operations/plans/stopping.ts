import { withPlan } from '../../actors/lease.js';
import { findRepository, seatOf } from '../../actors/plan-repository.js';
import { Problem } from '../../domain/problem.js';
import { reasons } from '../../domain/reasons.js';
import type { Context } from '../context.js';
import { findPlan, visible } from '../lookup.js';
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

/**
 * Frees what TERMINATED plans hold: their refs, logs and workspaces. Resolves to their ids. On a
 * cluster, those that last ran on another machine keep all that the server has, unless `all` is set.
 */
export async function prune(context: Context, { all = false } = {}): Promise<string[]> {
  const { services } = context;
  const [pruned, own] = [[] as string[], await seatOf(services)];
  const clone = own ? await findRepository(services, context.cwd) : null;
  const copied = new Set(await clone?.planIds());
  for (const { id, state, seat } of await visible(context, 'plan')) {
    if (state !== 'TERMINATED') continue;
    if (seat !== own && copied.has(id)) {
      await context.takeovers.sweep(id);
      await clone?.dropRefs(id);
    }
    if (seat !== own && !all) continue;
    await withPlan(services, id, {
      here: async (writer) => {
        const { repository, pruned: isPruned, applied } = writer.record;
        // Another machine may have pruned it, which could not reach this one's refs.
        if ((isPruned && !copied.has(id)) || applied.undo?.complete === false) return;
        await services.workspaces.sweep(id, writer.fence);
        await context.takeovers.sweep(id);
        if (repository) await (await findRepository(services, repository))?.dropRefs(id);
        if (isPruned) return;
        await services.journal.dropBodies(id);
        writer.write({ type: 'PLAN_PRUNED', data: {} });
        pruned.push(id);
      },
    });
  }
  return pruned;
}
