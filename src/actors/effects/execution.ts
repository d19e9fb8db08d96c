import { must } from '../../domain/collections.js';
import { targetRef } from '../../domain/records/plan.js';
import { validationName } from '../../domain/settings/schema.js';
import { stepLeaf } from '../../domain/strategy/decompose.js';
import { pilotOf } from '../../domain/strategy/pilot.js';
import { missingSteps } from '../../domain/strategy/steps.js';
import { isExpectedToFail, validationsFor } from '../../domain/validations.js';
import type { Failure } from '../../domain/work.js';
import type { Workspace } from '../../services/workspace/workspace.js';
import type { Workshop } from '../workshop.js';
import { checkInvariants, preflight } from './preflight.js';
import { validateCommit, type ValidationResult } from './validation.js';

export async function findNewBase(shop: Workshop): Promise<string | null> {
  const repository = await shop.repository();
  const { ref, base } = must(shop.record.origin);
  // A plan that started on no branch has none to follow.
  const isLeft = ref === 'HEAD' && (await repository.currentRef()) !== ref;
  const tipOf = (name: string): Promise<string | null> | null =>
    isLeft && name === ref ? null : repository.tip(name);
  const tip = (await tipOf(targetRef(shop.record))) ?? (await tipOf(ref));
  return tip === base ? null : tip;
}

export async function prepareExecution(
  shop: Workshop,
  signal: AbortSignal,
): Promise<Failure | null> {
  const { record, writer } = shop;
  const { base } = must(record.origin);
  const subplans = missingSteps(record).map(stepLeaf);
  if (subplans.length > 0) writer.write({ type: 'SUBPLANS_ADDED', data: { subplans } });
  await (await shop.repository()).keep(record.id, 'base', base);
  const withWorkers = record.tree.tallyOf(null).queued > 0;
  const checked = await shop.perform('preflight', preflight, { base, withWorkers }, signal);
  if (checked.objection) return checked.objection.failure;
  await checkInvariants(shop, signal);
  writer.write({ type: 'COMMANDS_CHECKED', data: {} });
  const { objection, green } = await runBaseline(shop, base, signal);
  if (objection) return objection.failure;
  signal.throwIfAborted();
  if (!record.status.baselinePassed) writer.write({ type: 'BASELINE_PASSED', data: { green } });
  if (record.status.pilot !== null && record.pilotLeaves === null) {
    writer.write({ type: 'PILOT_CHOSEN', data: { leaves: pilotOf(record, record.status.pilot) } });
  }
  return null;
}

async function runBaseline(
  shop: Workshop,
  base: string,
  signal: AbortSignal,
): Promise<ValidationResult> {
  const validations = shop.record.status.baselinePassed
    ? []
    : validationsFor.baseline(shop.settings);
  const tolerated = validations.filter(isExpectedToFail).map(validationName);
  const isHere = !(await shop.services.cluster());
  const baseline = validateCommit(shop, signal, base, [
    { stage: 'baseline', validations, changes: [], tolerated },
  ]);
  if (validations.length > 0 && isHere)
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
  const slots = Math.min(
    settings.execution.max_parallel_subplans,
    shop.services.slots?.slots ?? Infinity,
  );
  let wanted = Math.min(leaves, slots, (await pool.room()) - 1);
  void Promise.allSettled([until]).then(() => (wanted = 0));
  const held: Workspace[] = [];
  try {
    while (held.length < wanted) held.push(await pool.take(base, { signal }));
  } finally {
    for (const workspace of held) workspace.release();
  }
}
