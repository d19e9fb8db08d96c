import { groupBy, must } from '../collections.js';
import { subplanId } from '../ids.js';
import type { Former } from '../records/corrections.js';
import { isDone } from '../records/leaf.js';
import type { Tree } from '../records/tree.js';
import { matchTrees } from '../scope.js';
import type { Settings } from '../settings/schema.js';
import type { Kept, Leaf, Subplan } from '../work.js';

/** A new tree takes no id of an earlier one, so that all that was said of those still holds. */
export function renumbered(subplans: Subplan[], { retired }: Tree): Subplan[] {
  if (retired.size === 0) return subplans;
  const ids = new Map<string | null, string>(
    subplans.map(({ id }, index) => [id, subplanId(retired.size + index)]),
  );
  return subplans.map((subplan) => ({
    ...subplan,
    id: must(ids.get(subplan.id)),
    parent: ids.get(subplan.parent) ?? null,
    ...(subplan.kind === 'leaf' && { needs: subplan.needs.map((id) => must(ids.get(id))) }),
  }));
}

/** The leaves of `tree` that have a result, those without a change first and then in the order made. */
export function resultsOf(
  { tree, submittedAt }: Pick<Former, 'tree' | 'submittedAt'>,
  leaves: readonly Leaf[],
): Kept[] {
  const hasResult = ({ id }: Leaf): boolean => {
    const { status, change, isHeld } = tree.record(id);
    const isWaiting = status === 'submitted' || status === 'cancelled';
    return isDone(status) || (isWaiting && change !== null && !isHeld);
  };
  return leaves
    .filter(hasResult)
    .map(({ id }) => ({ id, change: tree.record(id).change }))
    .sort((a, b) => (submittedAt.get(a.id) ?? 0) - (submittedAt.get(b.id) ?? 0));
}

/** A leaf that comes out of Strategize as it was before keeps its result, its corrections and its fixes. */
export function carryOver(
  former: Former,
  subplans: readonly Subplan[],
  settings: Settings,
): { subplans: Subplan[]; kept: Kept[] } {
  const [wasLike, isLike] = [likenessUnder(former.settings), likenessUnder(settings)];
  const own = former.tree.leaves.filter(({ amends, step }) => !amends && step !== 'after');
  const twins = new Map(own.map((leaf) => [wasLike(leaf), leaf]));
  const fixes = groupBy(former.tree.leaves, ({ amends }) => amends);
  const ids = new Map<string, string>();
  const carried = subplans.flatMap((subplan): Subplan[] => {
    const twin = subplan.kind === 'leaf' && twins.get(isLike(subplan));
    if (!twin) return [subplan];
    const amenders = fixes.get(twin.id) ?? [];
    ids.set(twin.id, subplan.id);
    for (const { id } of amenders) ids.set(id, id);
    const { workers, guidance, start, by_hand } = twin;
    return [
      { ...subplan, workers, guidance, start, by_hand },
      ...amenders.map((fix, at) => {
        const needs = [subplan.id, ...amenders.slice(0, at).map(({ id }) => id)];
        return { ...fix, parent: subplan.parent, amends: subplan.id, needs };
      }),
    ];
  });
  const matched = former.tree.leaves.filter(({ id }) => ids.has(id));
  const kept = resultsOf(former, matched).map(({ id, change }) => ({
    id: must(ids.get(id)),
    change,
  }));
  return { subplans: carried, kept };
}

/** All that a leaf's worker goes by, besides the work of other leaves. */
function likenessUnder({ workers, strategy, steps, scope }: Settings): (leaf: Leaf) => string {
  const notes = strategy.notes.map(({ paths, text }) => ({ text, matches: matchTrees(paths) }));
  return ({ files, products, task, step, unbounded, repair, instructions }) => {
    const told = notes.filter(({ matches }) => files.some(matches)).map(({ text }) => text);
    const how = step ? steps[step] : [workers, told, instructions, repair, scope.write];
    return JSON.stringify([files, products, task, unbounded, step, how]);
  };
}
