import { must } from '../collections.js';
import type { Tree } from '../records/tree.js';
import type { Leaf } from '../work.js';

/**
 * The place of each of `leaves` in the order of starting, from 0. The longest chain of work goes first, and a
 * leaf takes its companions along, since none of them is merged before all are made.
 */
export function ranksOf(
  tree: Tree,
  leaves: readonly Leaf[],
  dependents: ReadonlyMap<string, string[]>,
  companionsOf: (id: string) => readonly string[],
): Map<string, number> {
  const weights = chainWeights(tree, leaves, dependents);
  const heaviestFirst = (ids: Iterable<string>): string[] =>
    [...ids].sort((a, b) => must(weights.get(b)) - must(weights.get(a)));
  const ranks = new Map<string, number>();
  for (const id of heaviestFirst(weights.keys())) {
    if (ranks.has(id)) continue;
    const companions = companionsOf(id).filter((companion) => weights.has(companion));
    for (const companion of heaviestFirst(companions)) ranks.set(companion, ranks.size);
  }
  return ranks;
}

/** Each leaf's weight plus that of the heaviest chain of leaves that wait for it. */
function chainWeights(
  tree: Tree,
  leaves: readonly Leaf[],
  dependents: ReadonlyMap<string, string[]>,
): Map<string, number> {
  const unweighed = new Map(leaves.map(({ id }) => [id, dependents.get(id)?.length ?? 0]));
  const weights = new Map(leaves.map(({ id, weight }) => [id, weight]));
  const weighed = [...weights.keys()].filter((id) => !dependents.has(id));
  for (const id of weighed) {
    for (const need of tree.needsOf(id)) {
      if (!weights.has(need)) continue;
      const through = tree.leaf(need).weight + must(weights.get(id));
      weights.set(need, Math.max(must(weights.get(need)), through));
      unweighed.set(need, must(unweighed.get(need)) - 1);
      if (unweighed.get(need) === 0) weighed.push(need);
    }
  }
  return weights;
}
