import type { AttemptInput } from '../../domain/attempt.js';
import { Problem } from '../../domain/problem.js';
import { planRefs } from '../../domain/refs.js';
import { listSome } from '../../domain/wording.js';
import type { Range } from '../../domain/work.js';
import type { Repository } from '../../services/git/repository.js';
import type { Workbench } from '../workbench.js';

/** The commit that an attempt's workspace starts from. For a leaf that was never corrected, it is `base`. */
export async function startOf(
  shop: Workbench,
  { leaf: { id, start, by_hand }, epoch }: AttemptInput,
  base: string,
): Promise<string> {
  const undone = start?.kind === 'undo' ? start.changes : [];
  if (!by_hand && undone.length === 0) return base;
  const repository = await shop.repository();
  const name = `starts/${id}-${epoch}`;
  if (by_hand) {
    const { head, conflicts } = await repository.compose(shop.record.id, base, [by_hand], name);
    if (!conflicts[0]) return head;
    const message = `your change conflicts with other work in ${conflicts[0].path}. Take the leaf again, for a folder that has that work`;
    throw new Problem('conflict', message, '');
  }
  let commit = base;
  for (const change of undone)
    commit = await without(repository, commit, change, `${planRefs(shop.record.id)}/${name}`);
  await repository.keep(shop.record.id, name, commit);
  return commit;
}

/** A fixup may have rewritten the same lines. A file that nobody has touched since can then be put back whole. */
async function without(
  repository: Repository,
  tip: string,
  { base, commit, head }: Range & { head: string },
  ref: string,
): Promise<string> {
  const reverted = await repository.revert(tip, { before: base, after: commit });
  if ('commit' in reverted) return reverted.commit;
  const [own, since] = await Promise.all([
    repository.changedPaths(base, commit),
    repository.changedPaths(head, tip),
  ]);
  if (!own.some((path) => since.includes(path))) return repository.restore(tip, base, own, ref);
  const message = `its earlier change cannot be taken back, because ${listSome(reverted.conflicts)} has changed since. Correct it with --mode append`;
  throw new Problem('conflict', message, '');
}
