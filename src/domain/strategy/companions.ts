import { groupBy, must } from '../collections.js';
import type { Leaf } from '../work.js';
import { components } from './cycles.js';

/**
 * The leaves by their key, with each list after those that it needs. Lists that need each other
 * are joined, since neither could go first.
 */
export function cluster(
  leaves: readonly Leaf[],
  keyOf: (leaf: Leaf) => string,
  needsOf: (leaf: Leaf) => readonly string[],
): Leaf[][] {
  const keys = new Map(leaves.map((leaf) => [leaf.id, keyOf(leaf)]));
  const lists = groupBy(leaves, keyOf);
  const graph = new Map(
    [...lists].map(([key, members]) => {
      const needed = members.flatMap(needsOf).flatMap((id) => keys.get(id) ?? []);
      return [key, new Map(needed.map((other) => [other, 1]))];
    }),
  );
  return components([...lists.keys()], graph).map((joined) =>
    joined.flatMap((key) => must(lists.get(key))),
  );
}

/** For each leaf, the leaves whose changes stand or fall with its own under a group validation. */
export function companionLists(leaves: readonly Leaf[]): Map<string, string[]> {
  const keyOf = ({ id, group }: Leaf): string => (group === null ? id : `${group}/`);
  return new Map(
    cluster(leaves, keyOf, ({ needs }) => needs).flatMap((members) => {
      const ids = members.map(({ id }) => id);
      return ids.map((id) => [id, ids] as const);
    }),
  );
}
