import { commitMessages } from '../../domain/applying/commit-messages.js';
import { must } from '../../domain/collections.js';
import { changesOf, entriesAmong } from '../../domain/merging/entries.js';
import { unapplied } from '../../domain/records/plan.js';
import type { Validation } from '../../domain/settings/schema.js';
import { validationsFor } from '../../domain/validations.js';
import { plainFailure, type Batch, type Failure } from '../../domain/work.js';
import type { CommitDraft } from '../../services/git/commits.js';
import type { Workshop } from '../workshop.js';
import { fixUp } from './fixup.js';
import { groupHearings } from './merging.js';
import { validateCommit } from './validation.js';

/** Merged work as private commits: those after `floor`, up to `head`. */
export interface Stack {
  floor: string;
  head: string;
  batches: readonly Batch[];
  /** `head` only has the right tree, and no commit for each leaf. */
  isLump?: boolean;
}

/**
 * Merges the batches again on another commit, each with its fixup, and validates the result. The
 * `green` validations were expected to fail, and have to pass all the same.
 */
export async function rebuild(
  shop: Workshop,
  signal: AbortSignal,
  floor: string,
  batches: readonly Batch[],
  green: readonly Validation[] = [],
): Promise<Stack | { failure: Failure }> {
  const { record, settings } = shop;
  const repository = await shop.repository();
  const name = 'rebuilt';
  // Without a fixup, nothing happens between one batch and the next.
  const lists =
    settings.steps.fixup === undefined
      ? [unapplied({ batches })]
      : batches.map(({ leaves }) => leaves);
  const stack = { floor, head: floor, batches: [] as Batch[] };
  for (const leaves of lists.filter(({ length }) => length > 0)) {
    const onto = stack.head;
    const { head, merged, conflicts } = await repository.compose(
      record.id,
      onto,
      changesOf(record, leaves),
      name,
    );
    if (conflicts[0])
      return { failure: plainFailure('validation', `a change conflicts in ${conflicts[0].path}`) };
    const fixed = await fixUp(shop, signal, { onto, merged: head, changes: merged, name });
    if (fixed.objection) return fixed.objection;
    stack.head = fixed.head;
    stack.batches.push({ leaves: merged.map(({ leafId }) => leafId), fixed: fixed.head !== head });
  }
  const failure = await validatePart(shop, signal, stack, false, green);
  return failure ? { failure } : stack;
}

/** Validates work that is applied by itself. On the plan's own head, the queue has done its share. */
export async function validatePart(
  shop: Workshop,
  signal: AbortSignal,
  stack: Stack,
  isHead: boolean,
  green: readonly Validation[] = [],
): Promise<Failure | null> {
  const { record, settings } = shop;
  const leaves = unapplied(stack);
  const changes = changesOf(record, leaves);
  const { objection } = await validateCommit(shop, signal, stack.head, [
    ...(isHead ? [] : groupHearings(shop, entriesAmong(record, leaves))),
    {
      stage: 'merge',
      validations: isHead ? [] : [...validationsFor.part(settings, 'merge'), ...green],
      changes,
    },
    { stage: 'final', validations: validationsFor.part(settings, 'final'), changes },
  ]);
  return objection?.failure ?? null;
}

/** The commits that put a stack on a branch: one with `message`, or one for each leaf and fixup. */
export async function draftsOf(
  shop: Workshop,
  stack: Stack,
  message: string,
): Promise<CommitDraft[]> {
  const { record, settings } = shop;
  if (settings.apply.commits === 'plan' || stack.isLump) return [{ like: stack.head, message }];
  const titles = stack.batches.flatMap(({ leaves, fixed }) => [
    ...leaves.map((id) => record.tree.leaf(id).title),
    ...(fixed ? ['fixup'] : []),
  ]);
  const commits = await (await shop.repository()).commitsBetween(stack.floor, stack.head);
  // A change that was there already is left out.
  return commits.flatMap(({ commit, isEmpty }, index) =>
    isEmpty ? [] : [{ like: commit, message: commitMessages.step(record, must(titles[index])) }],
  );
}
