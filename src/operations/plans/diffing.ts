import { openPlanRepository } from '../../actors/plan-repository.js';
import { fixesOf } from '../../domain/correction/targets.js';
import type { DecisionLog } from '../../domain/decisions/log.js';
import { Problem } from '../../domain/problem.js';
import type { PlanRecord } from '../../domain/records/plan.js';
import type { Range } from '../../domain/work.js';
import type { Context } from '../context.js';
import { findSubplan } from '../lookup.js';
import { historyOf } from './explaining.js';
import { recordOf } from './reading.js';

/**
 * What is merged so far, as a patch. For a failed leaf, it is the change that was turned down, and
 * for a worker's decision, the change of that attempt, also where it is superseded.
 */
export async function diff(context: Context, id: string, name?: string): Promise<Buffer> {
  const history =
    name === undefined ? { record: await recordOf(context, id) } : await historyOf(context, id);
  return patchOf(context, history, name);
}

/** The same, of a plan that has been read. It stops with the change that takes it past `mostBytes`. */
export async function patchOf(
  context: Context,
  { record, log }: { record: PlanRecord; log?: DecisionLog },
  name?: string,
  { mostBytes = Infinity, signal }: { mostBytes?: number; signal?: AbortSignal } = {},
): Promise<Buffer> {
  const { pieces, resultCommit } = record.applied;
  const isOnBranch = name === undefined && resultCommit !== null && pieces.length > 0;
  const decision = name === undefined ? undefined : log?.find(name);
  const subplan = decision ? decision.subplan_id : name && findSubplan(record, name);
  if (record.pruned && !isOnBranch)
    throw new Problem('wrong_state', `Plan ${record.id} was pruned, and its changes are gone.`, '');
  const ranges =
    decision?.kind === 'worker'
      ? [decision.change ?? []].flat()
      : isOnBranch
        ? pieces
        : rangesOf(record, subplan);
  if (ranges.length === 0) return Buffer.alloc(0);
  const repository = await openPlanRepository(context.services, record);
  const patches: Buffer[] = [];
  let bytes = 0;
  for (const { base, commit } of ranges) {
    signal?.throwIfAborted();
    const patch = await repository.patch(base, commit);
    patches.push(patch);
    if ((bytes += patch.length) > mostBytes) break;
  }
  return Buffer.concat(patches);
}

function rangesOf({ tree, floor, head, applied }: PlanRecord, subplan?: string | null): Range[] {
  if (!subplan) return floor && head ? [...applied.pieces, { base: floor, commit: head }] : [];
  const leaves = tree.subplans.has(subplan) ? tree.leavesUnder(subplan) : [];
  const fixes = leaves.length > 0 ? fixesOf(tree, subplan) : [];
  return [...leaves, ...fixes].flatMap(({ id }) => {
    const { change, status } = tree.record(id);
    return change && (leaves.length === 1 || status === 'changed') ? change : [];
  });
}
