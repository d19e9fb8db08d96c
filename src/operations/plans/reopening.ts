import { withPlan } from '../../actors/lease.js';
import { readPlan } from '../../actors/plan-writer.js';
import { repeatsAfterStep } from '../../domain/correction/after-step.js';
import type { Correction } from '../../domain/correction/correction.js';
import { takenBy, withLeaves, withWholeTree } from '../../domain/correction/following.js';
import { targetsOf } from '../../domain/correction/targets.js';
import { correctionFacts } from '../../domain/correction/warnings.js';
import type { FactOf } from '../../domain/facts.js';
import { Problem } from '../../domain/problem.js';
import { foldPlan, nextEntry, type Follows, type PlanRecord } from '../../domain/records/plan.js';
import { listSome } from '../../domain/wording.js';
import type { Context } from '../context.js';
import { createFollowUp, followUpsOf, hasUnmergedBranches, underWorkers } from './following.js';
import { launch, refuseWhileHosted, type ResumeOptions } from './launching.js';
import type { PlanView } from './reports.js';
import { execute } from './running.js';

/** Corrects a plan that has ended, through a follow-up plan. */
export async function correctEnded(
  context: Context,
  id: string,
  correction: Correction,
  options: ResumeOptions,
): Promise<PlanView> {
  const { follow_up, notices } = await withPlan(context.services, id, {
    here: async (writer) => {
      const { record } = writer;
      await checkReopenable(context, record, correction);
      const [fact, ...notices] = correctionFacts(record, correction);
      const follows = workAfter(await readPlan(context.services.journal, id), fact);
      const follow_up = await createFollowUp(context, record, follows, options);
      writer.write({ ...fact, data: { ...fact.data, follow_up } });
      await context.host.learnFrom(writer);
      return { follow_up, notices };
    },
  });
  const how = { notices, elsewhere: refuseWhileHosted(context, follow_up) };
  return launch(context, follow_up, { ...options, settings: undefined }, how);
}

/** Takes all the work of a constrained plan to Apply again, under the invariants as they are now. */
export async function retryConstrained(
  context: Context,
  id: string,
  options: ResumeOptions,
): Promise<PlanView> {
  const followUpId = await withPlan(context.services, id, {
    here: async (writer) => {
      const { record } = writer;
      await checkReopenable(context, record, { mode: 'revert', subplan: null });
      const follows = underWorkers(withWholeTree(record), options);
      const plan_id = await createFollowUp(context, record, follows, options);
      writer.write({ type: 'FOLLOW_UP_CREATED', data: { plan_id } });
      return plan_id;
    },
  });
  return execute(context, followUpId, { ...options, settings: undefined });
}

/** `copy` is a record of the plan that is free to change. */
function workAfter(copy: PlanRecord, fact: FactOf<'CORRECTION_APPLIED'>): Follows {
  foldPlan(copy, nextEntry(copy, fact));
  if (copy.status.outcome === 'constrained') return withWholeTree(copy);
  const { superseded, added } = fact.data;
  const fixes = added.filter((subplan) => subplan.kind === 'leaf');
  const leaves = [...superseded.map((id) => copy.tree.leaf(id)), ...fixes];
  return withLeaves(copy, leaves, repeatsAfterStep(copy, leaves) ? ['after'] : []);
}

export async function checkReopenable(
  context: Context,
  record: PlanRecord,
  correction: Pick<Correction, 'mode' | 'subplan'>,
): Promise<void> {
  const { id, status, applied, pruned } = record;
  const refuse = (why: string, hint = 'Start a new plan with `agents run`.'): never => {
    throw new Problem('wrong_state', `Plan ${id} ${why}.`, hint);
  };
  const isConstrained = status.outcome === 'constrained';
  if (status.outcome === 'cancelled') refuse('was cancelled');
  if (applied.undo) refuse('was taken back');
  if (correction.mode === 'restrategize') refuse('has ended, so its tree cannot be built again');
  if (pruned && (isConstrained || correction.mode === 'revert'))
    refuse('was pruned, and its changes are gone', 'If it was applied, fix it with --mode append.');
  if (await hasUnmergedBranches(context, record))
    refuse(
      'is on branches that are not merged',
      `Merge ${listSome(applied.branches.map(({ name }) => name))} first.`,
    );
  const targets = targetsOf(record, correction);
  const heir = (await followUpsOf(context, id)).find(
    (plan) => isConstrained || targets.some(takenBy(plan)),
  );
  if (heir)
    refuse(
      `has handed that work on to plan ${heir.id}`,
      `Go on there: agents plan show ${heir.id}` +
        (heir.applied.resultCommit ? `\nOr first take that back: agents plan undo ${heir.id}` : ''),
    );
}
