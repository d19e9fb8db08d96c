import { must } from '../../domain/collections.js';
import { usesPaths } from '../../domain/placeholders.js';
import { isOpen } from '../../domain/records/leaf.js';
import { targetRef } from '../../domain/records/plan.js';
import { choosePilot } from '../../domain/strategy/pilot.js';
import type { Failure } from '../../domain/work.js';
import type { Workspace } from '../../services/workspace/workspace.js';
import type { Workshop } from '../workshop.js';
import { objectionToSetup, validateCommit, type Objection } from './validation.js';

export async function findNewBase(shop: Workshop): Promise<string | null> {
  const repository = await shop.repository();
  const { ref, base } = must(shop.record.origin);
  const tip = (await repository.tip(targetRef(shop.record))) ?? (await repository.tip(ref));
  return tip === base ? null : tip;
}

export async function prepareExecution(
  shop: Workshop,
  signal: AbortSignal,
): Promise<Failure | null> {
  const { record, writer } = shop;
  const { base } = must(record.origin);
  await (await shop.repository()).keep(record.id, 'base', base);
  const objection = await checkCommands(shop, base, signal).then(
    () => (record.status.baselinePassed ? null : runBaseline(shop, base, signal)),
    (error: unknown) => objectionToSetup(shop, error, signal),
  );
  if (objection) return objection.failure;
  signal.throwIfAborted();
  if (!record.status.baselinePassed) writer.write({ type: 'BASELINE_PASSED', data: {} });
  if (record.status.pilot !== null && record.pilotLeaves === null) {
    const leaves = choosePilot(record.tree.leavesWhere(isOpen), record.status.pilot);
    writer.write({ type: 'PILOT_CHOSEN', data: { leaves } });
  }
  return null;
}

/** One clear error, in place of the same failure in every leaf. */
function checkCommands(shop: Workshop, base: string, signal: AbortSignal): Promise<void> {
  const { services, settings } = shop;
  return shop.inWorkspace(base, { signal }, async (workspace) => {
    for (const worker of settings.workers) await services.worker(worker).check(workspace);
    for (const { run, required } of settings.validations) {
      if (required) await services.shell.check(run, workspace);
    }
  });
}

/** A validation that takes paths judges changed files, and there are none yet. */
async function runBaseline(
  shop: Workshop,
  base: string,
  signal: AbortSignal,
): Promise<Objection | null> {
  const validations = shop.settings.validations.filter(({ run }) => !usesPaths(run));
  if (validations.length === 0) return null;
  const baseline = validateCommit(shop, base, validations, {
    stage: 'baseline',
    files: [],
    signal,
  });
  await Promise.allSettled([baseline, warmPool(shop, base, signal, baseline)]);
  return baseline;
}

/** Makes the leaves' workspaces while they wait for `until`. */
async function warmPool(
  shop: Workshop,
  base: string,
  signal: AbortSignal,
  until: Promise<unknown>,
): Promise<void> {
  const { record, settings } = shop;
  const pool = await shop.pool();
  const leaves = record.status.pilot ?? record.tree.tallyOf(null).queued;
  let wanted = Math.min(leaves, settings.execution.max_parallel_subplans, (await pool.room()) - 1);
  void Promise.allSettled([until]).then(() => (wanted = 0));
  const held: Workspace[] = [];
  try {
    while (held.length < wanted) held.push(await pool.take(base, { signal }));
  } finally {
    for (const workspace of held) workspace.release();
  }
}

export async function validateResult(shop: Workshop, signal: AbortSignal): Promise<Failure | null> {
  const { merged, tree, head } = shop.record;
  if (merged.length === 0) return null;
  const validations = shop.settings.validations.filter(({ when }) => when === 'final');
  const files = merged.flatMap((id) => must(tree.record(id).change).files);
  const job = { stage: 'final' as const, files, signal };
  return (await validateCommit(shop, must(head), validations, job))?.failure ?? null;
}
