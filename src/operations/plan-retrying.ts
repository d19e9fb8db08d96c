import { byCommand, withPlan } from '../actors/lease.js';
import { readPlan } from '../actors/plan-writer.js';
import { readSession } from '../actors/session-writer.js';
import { Problem } from '../domain/problem.js';
import { isDone, type LeafStatus } from '../domain/records/leaf.js';
import type { PlanRecord } from '../domain/records/plan.js';
import type { Leaf } from '../domain/work.js';
import type { Context } from './context.js';
import { findSubplan } from './lookup.js';
import { amendedConfig } from './plan-configuring.js';
import { checkRunnable, store } from './plan-creation.js';
import { recordOf, type PlanView } from './plan-reading.js';
import { execute, launch, type ResumeOptions } from './plan-running.js';

export interface RetryOptions extends ResumeOptions {
  /** Ids or files. Without any, all that failed. */
  subplans?: readonly string[];
}

/** Runs failed and cancelled leaves again. What an applied plan left goes to a follow-up plan. */
export async function retry(
  context: Context,
  id: string,
  options: RetryOptions = {},
): Promise<PlanView> {
  const record = await recordOf(context, id);
  if (record.status.state === 'TERMINATED') return followUp(context, record, options);

  const retried = (now: PlanRecord): string[] =>
    chosenLeaves(now, options, (status) => status === 'failed' || status === 'cancelled')
      .map((leaf) => leaf.id)
      .filter((leafId) => now.tree.failed.has(leafId));
  const elsewhere = byCommand(context.services, record.id, (now) => {
    const epochs = new Map(retried(now).map((leafId) => [leafId, now.tree.record(leafId).epoch]));
    const isReopened = ([leafId, epoch]: [string, number]): boolean =>
      !now.tree.failed.has(leafId) || now.tree.record(leafId).epoch > epoch;
    return {
      command: { type: 'REOPEN', leaves: [...epochs.keys()] },
      isDone: () => [...epochs].every(isReopened),
    };
  });
  return launch(context, record.id, options, { refreshAction: true, retried, elsewhere });
}

function chosenLeaves(
  record: PlanRecord,
  { subplans = [] }: RetryOptions,
  canRetry: (status: LeafStatus) => boolean,
): Leaf[] {
  const { id, tree } = record;
  if (subplans.length === 0) return tree.leavesWhere(canRetry);
  const chosen = subplans.flatMap((name) => {
    const under = tree.leavesUnder(findSubplan(record, name));
    const leaves = under.filter((leaf) => canRetry(tree.record(leaf.id).status));
    if (leaves.length > 0) return leaves;
    const hint = `See which have: agents plan show ${id}`;
    throw new Problem('wrong_state', `Nothing in ${name} has failed.`, hint);
  });
  return [...new Set(chosen)];
}

async function followUp(
  context: Context,
  record: PlanRecord,
  options: RetryOptions,
): Promise<PlanView> {
  const { id, status, undo } = record;
  if (status.outcome !== 'partial' || undo?.complete) {
    const past = undo?.complete ? 'was taken back' : `has ended as ${status.outcome}`;
    const hint = 'Start a new plan with `agents run`.';
    throw new Problem('wrong_state', `Plan ${id} ${past}, so it has nothing to retry.`, hint);
  }
  const left = chosenLeaves(record, options, (leaf) => !isDone(leaf)).flatMap(({ files }) => files);
  const next = await withPlan(context.services, id, {
    here: async (writer) => {
      // A file that a follow-up has taken is retried there, so no worker gets it twice.
      const takers = await followUpsByFile(context, id);
      const files = left.filter((path) => !takers.has(path));
      if (files.length === 0) return { takers: left.flatMap((path) => takers.get(path) ?? []) };
      const planId = await createFollowUp(context, record, files, options);
      writer.write({ type: 'FOLLOW_UP_CREATED', data: { plan_id: planId } });
      return { planId };
    },
  });
  if (next.planId !== undefined)
    return execute(context, next.planId, { ...options, settings: undefined });
  const unfinished = next.takers.find(
    ({ status }) => status.outcome === null || status.outcome === 'partial',
  );
  if (unfinished) return retry(context, unfinished.id, { ...options, subplans: [] });
  const message = `Follow-up plans have done what plan ${id} left.`;
  throw new Problem('wrong_state', message, 'List them: agents plan list');
}

async function followUpsByFile(
  { services }: Context,
  id: string,
): Promise<Map<string, PlanRecord>> {
  const takers = new Map<string, PlanRecord>();
  for (const plan of await services.journal.summaries('plan')) {
    if (plan.follows !== id || plan.outcome === 'cancelled' || plan.undo_commit) continue;
    const record = await readPlan(services.journal, plan.id);
    for (const path of record.follows?.files ?? []) takers.set(path, record);
  }
  return takers;
}

async function createFollowUp(
  context: Context,
  record: PlanRecord,
  files: string[],
  { settings, apply }: RetryOptions,
): Promise<string> {
  const { id, goal, repository, sessionId } = record;
  const own = await readSession(context.services.journal, sessionId);
  const amendment = { settings, hold: apply === false, refreshAction: true };
  const config = await amendedConfig(context, record, own.profile, amendment);
  const start = { goal, repository, config, follows: { plan_id: id, files } };
  const draft = { start, session: own.state === 'TERMINATED' ? undefined : own };
  await checkRunnable(context, draft);
  return store(context, draft);
}
