import { must } from '../../domain/collections.js';
import { enforced } from '../../domain/prevention/invariants.js';
import { targetRef } from '../../domain/records/plan.js';
import { commandsAmong } from '../../domain/settings/workers.js';
import { missingSteps } from '../../domain/steps.js';
import { stepLeaf } from '../../domain/strategy/decompose.js';
import { pilotOf } from '../../domain/strategy/pilot.js';
import { withAllWorkers } from '../../domain/turns.js';
import { isExpectedToFail, validationsFor } from '../../domain/validations.js';
import type { Failure } from '../../domain/work.js';
import type { Workspace } from '../../services/workspace/workspace.js';
import type { Workshop } from '../workshop.js';
import { checkInvariants, checkWorkers } from './preflight.js';
import { objectionToSetup, validateCommit, type Findings } from './validation.js';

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
  const { objection, green } = await checkCommands(shop, base, signal).then(
    () => runBaseline(shop, base, signal),
    (error: unknown) => ({ objection: objectionToSetup(shop, error, signal), green: [] }),
  );
  if (objection) return objection.failure;
  signal.throwIfAborted();
  if (!record.status.baselinePassed) writer.write({ type: 'BASELINE_PASSED', data: { green } });
  if (record.status.pilot !== null && record.pilotLeaves === null) {
    writer.write({ type: 'PILOT_CHOSEN', data: { leaves: pilotOf(record, record.status.pilot) } });
  }
  return null;
}

/** One clear error, in place of the same failure in every leaf. */
async function checkCommands(shop: Workshop, base: string, signal: AbortSignal): Promise<void> {
  const { services, settings, writer } = shop;
  const { before, fixup, after } = settings.steps;
  const hasBefore = before !== undefined;
  await shop.inWorkspace(base, { signal }, async (workspace) => {
    const place = shop.placeIn(workspace);
    const check = async (command: string | undefined, mayBeMade: boolean): Promise<void> => {
      if (command !== undefined) await services.shell.check(command, place, mayBeMade);
    };
    await check(before, false);
    for (const command of commandsAmong(withAllWorkers(settings, shop.record.tree).workers))
      await check(command, hasBefore);
    for (const command of [settings.scope.done_when, fixup]) await check(command, hasBefore);
    await check(after, true);
    for (const { run, required, baseline } of settings.validations) {
      if (required) await check(run, hasBefore || baseline !== 'pass');
    }
    for (const invariant of enforced(settings, 'apply'))
      await check(invariant.check, hasBefore || invariant.when === 'apply');
  });
  await checkInvariants(shop, signal);
  if (shop.record.tree.tallyOf(null).queued > 0) await checkWorkers(shop, base, signal);
  writer.write({ type: 'COMMANDS_CHECKED', data: {} });
}

async function runBaseline(shop: Workshop, base: string, signal: AbortSignal): Promise<Findings> {
  const validations = shop.record.status.baselinePassed
    ? []
    : validationsFor.baseline(shop.settings);
  const baseline = validateCommit(shop, signal, base, [
    { stage: 'baseline', validations, changes: [], tolerates: isExpectedToFail },
  ]);
  if (validations.length > 0)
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
