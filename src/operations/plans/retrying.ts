import { byCommand } from '../../actors/lease.js';
import { unique } from '../../domain/collections.js';
import { companionsOf } from '../../domain/merging/entries.js';
import { Problem } from '../../domain/problem.js';
import { isDone } from '../../domain/records/leaf.js';
import { unapplied, type PlanRecord } from '../../domain/records/plan.js';
import type { PlanConfig } from '../../domain/settings/plan-config.js';
import type { Leaf } from '../../domain/work.js';
import type { Context } from '../context.js';
import { findLeaves } from '../lookup.js';
import { followUp } from './following.js';
import { launch, type ResumeOptions } from './launching.js';
import { recordOf } from './reading.js';
import { retryConstrained } from './reopening.js';
import type { PlanView } from './reports.js';
import { execute, resume } from './running.js';

export interface RetryOptions extends ResumeOptions {
  /** Ids, files, or causes of failure. Without any, all that failed. */
  subplans?: readonly string[];
}

/** Runs failed and cancelled leaves again. What an applied plan left goes to a follow-up plan. */
export async function retry(
  context: Context,
  id: string,
  options: RetryOptions = {},
): Promise<PlanView> {
  const record = await recordOf(context, id);
  if (record.status.outcome === 'constrained') return retryConstrained(context, record.id, options);
  if (record.status.state === 'TERMINATED') return retryEnded(context, record, options);
  if (record.status.landing) {
    const finished = await resume(context, record.id, {
      signal: options.signal,
      observer: options.observer,
    });
    return finished.outcome === 'partial' ? retry(context, record.id, options) : finished;
  }

  const elsewhere = byCommand(context.services, record.id, (now) => {
    const failed = toRetry(now, options).filter((leafId) => now.tree.failed.has(leafId));
    const epochs = new Map(failed.map((leafId) => [leafId, now.tree.record(leafId).epoch]));
    const isReopened = ([leafId, epoch]: [string, number]): boolean =>
      !now.tree.failed.has(leafId) || now.tree.record(leafId).epoch > epoch;
    return {
      command: { type: 'REOPEN', leaves: failed },
      isDone: () => [...epochs].every(isReopened),
    };
  });
  const retried = (now: PlanRecord, config: PlanConfig): string[] =>
    checkAllFailed(now, config, toRetry(now, options));
  return launch(context, record.id, options, {
    refreshAction: true,
    patient: true,
    retried,
    elsewhere,
  });
}

/** After a failed `final` validation, a leaf that is named is redone even if it passed. */
function toRetry(record: PlanRecord, { subplans = [] }: RetryOptions): string[] {
  const { tree, status } = record;
  const redoes = status.reason?.code === 'final_failed' && subplans.length > 0;
  const merged = new Set(redoes ? unapplied(record) : []);
  const canRetry = ({ id }: Leaf): boolean => {
    const leaf = tree.record(id);
    const isOver = leaf.status === 'failed' || leaf.status === 'cancelled';
    return isOver || merged.has(id) || (redoes && leaf.status === 'unchanged');
  };
  return chosenLeaves(record, subplans, canRetry)
    .map(({ id }) => id)
    .filter((id) => tree.record(id).status !== 'cancelled');
}

function checkAllFailed(
  { id, tree }: PlanRecord,
  { settings }: PlanConfig,
  chosen: string[],
): string[] {
  const retried = new Set(chosen);
  if (!settings.execution.fail_fast || [...tree.failed].every((leafId) => retried.has(leafId)))
    return chosen;
  throw new Problem(
    'wrong_state',
    'Other leaves have failed too, and would stop the plan again at once.',
    `Add --keep-going, or retry them all: agents plan retry ${id}`,
  );
}

function chosenLeaves(
  record: PlanRecord,
  subplans: readonly string[],
  canRetry: (leaf: Leaf) => boolean,
): Leaf[] {
  const { id, tree } = record;
  if (subplans.length === 0) return tree.leaves.filter(canRetry);
  const chosen = subplans.flatMap((name) => {
    const leaves = findLeaves(record, name).filter(canRetry);
    if (leaves.length > 0) return leaves;
    const hint = `See which have: agents plan show ${id}`;
    throw new Problem('wrong_state', `Nothing in ${name} has failed.`, hint);
  });
  return unique(chosen);
}

async function retryEnded(
  context: Context,
  record: PlanRecord,
  options: RetryOptions,
): Promise<PlanView> {
  const { id, status, tree, applied } = record;
  if (status.outcome !== 'partial' || applied.undo?.complete) {
    const past = applied.undo?.complete ? 'was taken back' : `has ended as ${status.outcome}`;
    const hint = 'Start a new plan with `agents run`.';
    throw new Problem('wrong_state', `Plan ${id} ${past}, so it has nothing to retry.`, hint);
  }
  const isLeft = (leaf: Leaf): boolean => !isDone(tree.record(leaf.id).status);
  const named = chosenLeaves(record, options.subplans ?? [], isLeft);
  const groups = unique(named.map((leaf) => companionsOf(record, leaf.id)));
  const leaves = groups
    .flat()
    .map((leafId) => tree.leaf(leafId))
    .filter(isLeft);
  const next = await followUp(context, record, leaves, options);
  return next.isNew
    ? execute(context, next.id, { ...options, settings: undefined })
    : retry(context, next.id, { ...options, subplans: [] });
}
