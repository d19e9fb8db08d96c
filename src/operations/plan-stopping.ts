import { withPlan } from '../actors/lease.js';
import { findRepository } from '../actors/plan-repository.js';
import { Problem } from '../domain/problem.js';
import { reasons } from '../domain/reasons.js';
import type { Context } from './context.js';
import { findPlan } from './lookup.js';
import { show, type PlanView } from './plan-reports.js';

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

/** Frees what TERMINATED plans hold: their refs, logs and workspaces. Resolves to their ids. */
export async function prune(context: Context): Promise<string[]> {
  const { services } = context;
  const pruned: string[] = [];
  for (const { id, state } of await services.journal.summaries('plan')) {
    if (state !== 'TERMINATED') continue;
    await withPlan(services, id, {
      here: async (writer) => {
        const { repository, pruned: isPruned, applied } = writer.record;
        if (isPruned || applied.undo?.complete === false) return;
        await services.workspaces.sweep(id, writer.fence);
        await context.takeovers.sweep(id);
        // On a cluster, the clone that the user is in may have been given its commits too.
        for (const folder of [
          repository ?? [],
          (await services.cluster()) ? context.cwd : [],
        ].flat())
          await (await findRepository(services, folder))?.dropRefs(id);
        await services.journal.dropBodies(id);
        writer.write({ type: 'PLAN_PRUNED', data: {} });
        pruned.push(id);
      },
    });
  }
  return pruned;
}
