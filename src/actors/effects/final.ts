import { must, unique } from '../../domain/collections.js';
import { changesOf } from '../../domain/merging/entries.js';
import { pathsBefore } from '../../domain/paths.js';
import { validationName, type Validation } from '../../domain/settings/schema.js';
import { canRepair, mendablePaths, type FinalFailure } from '../../domain/strategy/repair.js';
import { isExpectedToFail, judgesPaths, validationsFor } from '../../domain/validations.js';
import type { Workshop } from '../workshop.js';
import { blamed } from './blame.js';
import { validateCommit } from './validation.js';

/** Runs the `final` validations, and those of the merge queue that have yet to pass. */
export async function validateResult(
  shop: Workshop,
  signal: AbortSignal,
): Promise<FinalFailure | null> {
  const { record, settings, writer } = shop;
  const ids = record.tree.leavesWhere((status) => status === 'changed').map(({ id }) => id);
  // One that takes paths has passed only on those of some batches.
  const isOwed = (validation: Validation): boolean =>
    isExpectedToFail(validation) &&
    (judgesPaths(validation) || !record.greenSince.has(validationName(validation)));
  const validations = [
    ...validationsFor.merge(settings).filter(isOwed),
    ...validationsFor.final(settings),
  ]
    // With no change, only what was expected to fail has anything new to say.
    .filter((validation) => ids.length > 0 || isExpectedToFail(validation));
  const changes = changesOf(record, ids);
  const hearing = { stage: 'final' as const, validations, changes };
  const { objection } = await validateCommit(shop, signal, must(record.head), [hearing]);
  if (!objection) return null;
  const candidates = record.tree.leaves.map((leaf) => ({
    ...(record.tree.record(leaf.id).change ?? pathsBefore(leaf)),
    leafId: leaf.id,
  }));
  const leaves = (await blamed(shop, candidates, objection)).map(({ leafId }) => leafId);
  writer.write({ type: 'RESULT_REJECTED', data: { leaves } });
  const paths = canRepair(record)
    ? unique([...mendablePaths(record), ...(await madeAfter(shop))])
    : [];
  return { validation: objection.name, failure: objection.failure, paths };
}

/** The after step does not run twice, so a repair has to keep what it made up to date. */
async function madeAfter(shop: Workshop): Promise<string[]> {
  const { tree } = shop.record;
  const change = tree.subplans.has('after') && tree.record('after').change;
  return change ? (await shop.repository()).changedPaths(change.base, change.commit) : [];
}
