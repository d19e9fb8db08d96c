import { commitMessages } from '../../domain/applying/commit-messages.js';
import { must } from '../../domain/collections.js';
import { Problem } from '../../domain/problem.js';
import { targetRef, unapplied } from '../../domain/records/plan.js';
import { branchName } from '../../domain/wording.js';
import type { Landing, LandingResult } from '../../domain/work.js';
import type { ApplyPreparation } from '../../machines/plan-setup.js';
import type { Workshop } from '../workshop.js';
import { draftsOf, type Stack } from './rebuilding.js';
import { splitIntoBranches } from './splitting.js';

export async function prepareApply(shop: Workshop, signal: AbortSignal): Promise<ApplyPreparation> {
  const { record, settings } = shop;
  const repository = await shop.repository();
  const stack = await unappliedStack(shop);
  if (!stack) return { kind: 'empty' };
  const { base } = must(record.origin);
  const { ref, from } = await findTarget(shop);
  if ((from ?? base) !== base || record.applied.strays)
    return { kind: 'moved', base: from ?? base };

  if (settings.apply.split === 'group') {
    const branches = await splitIntoBranches(shop, signal, stack);
    const { name, commit } = must(branches.at(-1));
    return {
      kind: 'ready',
      landing: { ref: `refs/heads/${name}`, from: null, to: commit, branches },
    };
  }
  const drafts = await draftsOf(shop, stack, commitMessages.plan(record, unapplied(stack)));
  const to = await repository.commitAsUser(record.id, base, drafts);
  return { kind: 'ready', landing: { ref, from, to } };
}

/** What is merged and on no branch at this moment, unless that changes nothing. */
export async function unappliedStack(shop: Workshop): Promise<Stack | null> {
  const { floor, head, batches } = shop.record;
  if (batches.length === 0) return null;
  const stack = { floor: must(floor), head: must(head), batches: [...batches] };
  const changed = await (await shop.repository()).changedPaths(stack.floor, stack.head);
  return changed.length > 0 ? stack : null;
}

/** The ref to apply to, and its tip. Only a branch that the user named may be new. */
export async function findTarget(shop: Workshop): Promise<Omit<Landing, 'to'>> {
  const { record, settings } = shop;
  const repository = await shop.repository();
  const ref = targetRef(record);
  const isLeft = ref === 'HEAD' && (await repository.currentRef()) !== ref;
  const from = isLeft ? null : await repository.tip(ref);
  const { branch, split } = settings.apply;
  if (from !== null || branch !== undefined || split === 'group') return { ref, from };
  throw new Problem(
    'branch_gone',
    isLeft
      ? 'The plan started on a detached HEAD, and the checkout has since moved to a branch.'
      : `The plan's branch, ${branchName(ref)}, no longer exists.`,
    `Name the branch to apply to: agents plan apply ${record.id} --branch NAME`,
  );
}

export async function land(
  shop: Workshop,
  _: AbortSignal,
  { landing, finishOnly }: { landing: Landing; finishOnly: boolean },
): Promise<LandingResult> {
  return (await shop.repository()).land(landing, { planId: shop.record.id, finishOnly });
}
