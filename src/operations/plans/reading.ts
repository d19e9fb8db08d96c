import { readPlan } from '../../actors/plan-writer.js';
import { toEvent, type PlanEvent } from '../../domain/events.js';
import type { PlanFact } from '../../domain/facts.js';
import { foldPlan, type PlanRecord } from '../../domain/records/plan.js';
import { treeOf, type TreeNode } from '../../domain/views/tree.js';
import type { Context } from '../context.js';
import { findLeaves, findPlan } from '../lookup.js';

export interface LogEntry extends PlanEvent {
  /** The title of the subplan that it is about. */
  title: string | null;
  output: string | null;
}

export async function recordOf(context: Context, id: string): Promise<PlanRecord> {
  return readPlan(context.services.journal, (await findPlan(context, id)).id);
}

export async function tree(context: Context, id: string): Promise<TreeNode> {
  return treeOf(await recordOf(context, id));
}

/** The tree now and after each change, until the plan is at rest. A slow reader skips some. */
export async function* watchTree(
  context: Context,
  id: string,
  signal: AbortSignal = new AbortController().signal,
): AsyncGenerator<TreeNode> {
  const record = await recordOf(context, id);
  let wasShown = false;
  for await (const page of context.services.bus.follow(record.id, record.seq, signal)) {
    for (const entry of page) foldPlan(record, entry);
    if (page.length === 0 && wasShown) continue;
    wasShown = true;
    yield treeOf(record);
    if (record.status.state !== 'ACTIVE' && record.status.state !== 'CREATE') return;
  }
}

/** What happened to the plan or to one subplan, with the output of its commands. */
export async function* logs(
  context: Context,
  id: string,
  subplan?: string,
  { since = 0 }: { since?: number } = {},
): AsyncGenerator<LogEntry> {
  const { journal } = context.services;
  const record = await recordOf(context, id);
  const leaves = subplan === undefined ? null : findLeaves(record, subplan);
  const wanted = leaves && new Set<string | undefined>(leaves.map((leaf) => leaf.id));
  for await (const page of context.services.bus.follow(record.id, since, AbortSignal.abort())) {
    for (const entry of page) {
      const { subplan_id } = entry.fact;
      if (wanted && !wanted.has(subplan_id)) continue;
      const log = logOf(entry.fact);
      yield {
        ...toEvent(record.id, entry),
        title: subplan_id ? record.tree.titleOf(subplan_id) : null,
        output: log && (await journal.readBody(record.id, log)),
      };
    }
  }
}

/** A failed batch is only a step of the search. The output that counts is that of the rejection. */
function logOf({ type, data }: PlanFact): string | null {
  if (type === 'AGENT_CHECKPOINTED') return data.summary;
  if (type === 'CHANGE_REJECTED') return data.failure.log;
  if (type !== 'VALIDATION_RAN') return 'log' in data ? data.log : null;
  if (data.exit_code === 0) return null;
  return ['group', 'merge'].includes(data.stage) && data.required ? null : data.log;
}
