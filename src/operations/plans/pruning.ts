import { withPlan } from '../../actors/lease.js';
import { findRepository, seatOf } from '../../actors/plan-repository.js';
import type { PlanWriter } from '../../actors/plan-writer.js';
import type { PlanRecord } from '../../domain/records/plan.js';
import { auditJournal } from '../audit.js';
import type { Context } from '../context.js';

type Spent = Pick<PlanRecord, 'id' | 'seat' | 'repository' | 'pruned' | 'followUpId'>;

/**
 * Frees what TERMINATED plans hold: their refs, logs and workspaces. Resolves to their ids. Unless
 * `all` is set, a constrained plan keeps the work that it could still apply, and on a cluster those
 * that last ran on another machine keep all that the server has.
 */
export async function prune(context: Context, { all = false } = {}): Promise<string[]> {
  const { services } = context;
  const [pruned, own] = [[] as string[], await seatOf(services)];
  const spent = await spentPlans(context, all);
  const clone = own ? await findRepository(services, context.cwd) : null;
  const copied = new Set(await clone?.planIds());
  const hasRefs = refFinder(context);
  for (const plan of spent) {
    const { id, seat } = plan;
    if (seat !== own && copied.has(id)) {
      await context.takeovers.sweep(id);
      await clone?.dropRefs(id);
    }
    if (seat !== own && !all) continue;
    // A later undo makes a ref, and another machine's prune could not reach this one's.
    if (plan.pruned && !(await hasRefs(plan))) continue;
    if (await withPlan(services, id, { here: (writer) => free(context, writer, plan) }))
      pruned.push(id);
  }
  await services.journal.shrink();
  return pruned;
}

/** The plans that have ended, and that no other still builds on. */
async function spentPlans(context: Context, all: boolean): Promise<Spent[]> {
  const [spent, needed] = [[] as Spent[], new Set<string>()];
  // A follow-up comes before the plan whose changes it has taken over.
  await auditJournal(context, (record) => {
    const { id, seat, repository, pruned, followUpId, follows, status } = record;
    const canRetry = status.outcome === 'constrained' && !followUpId && !pruned;
    if (status.state === 'TERMINATED' && !needed.has(id) && (all || !canRetry))
      spent.push({ id, seat, repository, pruned, followUpId });
    else if (follows) needed.add(follows.plan_id);
  });
  return spent;
}

/** It asks each repository once. */
function refFinder({ services }: Context): (plan: Spent) => Promise<boolean> {
  const known = new Map<string, Set<string>>();
  return async ({ id, repository: path }) => {
    if (path === null) return false;
    const ids = known.get(path) ?? new Set(await (await findRepository(services, path))?.planIds());
    known.set(path, ids);
    return ids.has(id);
  };
}

/** Resolves to whether this was the plan's first prune. */
async function free(context: Context, writer: PlanWriter, seen: Spent): Promise<boolean> {
  const { services } = context;
  const { id, repository: path, pruned, applied, followUpId } = writer.record;
  if (applied.undo?.complete === false || followUpId !== seen.followUpId) return false;
  await services.workspaces.sweep(id, writer.fence);
  await context.takeovers.sweep(id);
  const repository = path === null ? null : await findRepository(services, path);
  await repository?.dropRefs(id);
  await repository?.tidy();
  if (pruned) return false;
  await services.journal.dropBodies(id);
  writer.write({ type: 'PLAN_PRUNED', data: {} });
  return true;
}
