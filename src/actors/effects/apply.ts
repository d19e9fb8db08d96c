import { must } from '../../domain/collections.js';
import { commitMessages } from '../../domain/commit-messages.js';
import { targetRef } from '../../domain/records/plan.js';
import type { Landing, LandingResult } from '../../domain/work.js';
import type { ApplyPreparation } from '../../machines/plan-setup.js';
import type { CommitDraft } from '../../services/git/commits.js';
import type { Workshop } from '../workshop.js';

export async function prepareApply(shop: Workshop): Promise<ApplyPreparation> {
  const { record } = shop;
  const repository = await shop.repository();
  const [{ base }, head, ref] = [must(record.origin), must(record.head), targetRef(record)];
  if ((await repository.changedPaths(base, head)).length === 0) return { kind: 'empty' };
  const from = await repository.tip(ref);
  if (from !== null && from !== base) return { kind: 'moved', base: from };

  const drafts =
    shop.settings.apply.commits === 'leaf'
      ? await leafCommits(shop, base, head)
      : [{ like: head, message: commitMessages.plan(record) }];
  const to = await repository.commitAsUser(record.id, base, drafts);
  return { kind: 'ready', landing: { ref, from, to } };
}

/** The head has a commit for each merged leaf. One whose change was there already is left out. */
async function leafCommits(shop: Workshop, base: string, head: string): Promise<CommitDraft[]> {
  const { record } = shop;
  const steps = await (await shop.repository()).commitsBetween(base, head);
  return steps.flatMap(({ commit, isEmpty }, index) => {
    const leaf = record.tree.leaf(must(record.merged[index]));
    return isEmpty ? [] : [{ like: commit, message: commitMessages.leaf(record, leaf) }];
  });
}

export async function land(
  shop: Workshop,
  _: AbortSignal,
  { landing, finishOnly }: { landing: Landing; finishOnly: boolean },
): Promise<LandingResult> {
  return (await shop.repository()).land(landing, { planId: shop.record.id, finishOnly });
}
