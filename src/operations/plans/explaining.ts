import { openPlanRepository } from '../../actors/plan-repository.js';
import { readPlan } from '../../actors/plan-writer.js';
import type { Decision } from '../../domain/decisions/decision.js';
import { explanationOf, whyLeftOut, type Explanation } from '../../domain/decisions/explanation.js';
import { DecisionLog } from '../../domain/decisions/log.js';
import { Problem } from '../../domain/problem.js';
import { foldPlan, type PlanRecord } from '../../domain/records/plan.js';
import type { Context } from '../context.js';
import { findDecision, findPlan } from '../lookup.js';

/** A plan's record, with the decisions that led to it. */
export async function historyOf(
  context: Context,
  id: string,
): Promise<{ record: PlanRecord; log: DecisionLog }> {
  let log: DecisionLog | undefined;
  const record = await readPlan(
    context.services.journal,
    (await findPlan(context, id)).id,
    (record, entry) => {
      foldPlan(record, entry);
      (log ??= new DecisionLog(record)).fold(entry.fact);
    },
  );
  return { record, log: log ?? new DecisionLog(record) };
}

/** Each comes after its parent. A plan has none until its tree is built. */
export async function decisions(context: Context, id: string): Promise<Decision[]> {
  return [...(await historyOf(context, id)).log.all.values()];
}

/** Why a decision, a subplan or a file is as it is. */
export async function explain(context: Context, id: string, name: string): Promise<Explanation> {
  const { record, log } = await historyOf(context, id);
  try {
    return explanationOf(record, log, findDecision(record, log, name));
  } catch (error) {
    if (!(error instanceof Problem) || error.code !== 'not_found') throw error;
    const explanation = await explainOther(context, record, log, name.replace(/^\.\//, ''));
    if (!explanation) throw error;
    return explanation;
  }
}

/** For a file that is no leaf's own: the leaf that wrote it all the same, or why it is out of scope. */
async function explainOther(
  { services }: Context,
  record: PlanRecord,
  log: DecisionLog,
  path: string,
): Promise<Explanation | null> {
  const { origin, tree, repository: root } = record;
  if (!origin || !root || /^(\/|\.\.(\/|$))|^$/.test(path)) return null;
  const repository = await openPlanRepository(services, record);
  const made = tree.leaves.flatMap(({ id }) => {
    const { change } = tree.record(id);
    return change && !record.pruned ? { id, ...change } : [];
  });
  const writer = (await repository.writersOf(path, made)).at(-1);
  if (writer) return explanationOf(record, log, log.decisionOn(writer.id));
  const byScope = (note: string): Explanation => ({
    ...explanationOf(record, log, log.scope),
    note,
  });
  const changed =
    record.head && !record.pruned ? await repository.changedPaths(origin.base, record.head) : [];
  if (changed.includes(path) && record.status.config.settings.steps.fixup)
    return byScope(`No leaf has written ${path}. The fixup has.`);
  const isTracked = (await repository.files(origin.base, [path])).length > 0;
  return isTracked ? byScope(whyLeftOut(record, path)) : null;
}
