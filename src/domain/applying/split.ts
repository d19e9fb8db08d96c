import { must, unique } from '../collections.js';
import { companionsOf } from '../merging/entries.js';
import { unapplied, type PlanRecord } from '../records/plan.js';
import type { Tree } from '../records/tree.js';
import { cluster } from '../strategy/companions.js';
import type { Leaf } from '../work.js';

/** The merged leaves that go on one branch. */
export interface Part {
  title: string;
  leaves: Set<string>;
  needs: Part[];
}

/** The merged work by top-level group, each part after those that it is known to need. */
export function partsOf(record: PlanRecord): Part[] {
  const { tree } = record;
  const merged = new Set(unapplied(record));
  const depth = topDepth(tree);
  const titleOf = ({ id, step }: Leaf): string => {
    const path = tree.pathTo(id);
    return (
      step ?? (path.length > depth + 1 ? must(tree.subplans.get(must(path[depth]))).title : 'other')
    );
  };
  // Each leaf of an entry leads to the next, in a ring, so that no entry is torn apart.
  const next = new Map<string, string>();
  for (const id of merged) {
    if (next.has(id)) continue;
    const ring = companionsOf(record, id).filter((other) => merged.has(other));
    ring.forEach((member, at) => next.set(member, must(ring[(at + 1) % ring.length])));
  }
  const needsOf = ({ id }: Leaf): string[] => [...tree.needsOf(id), must(next.get(id))];

  const owners = new Map<string, Part>();
  const leaves = tree.leaves.filter(({ id }) => merged.has(id));
  return cluster(leaves, titleOf, needsOf).map((members) => {
    const part = {
      title: unique(members.map(titleOf)).join(' + '),
      leaves: new Set(members.map(({ id }) => id)),
      needs: unique(members.flatMap(needsOf).flatMap((id) => owners.get(id) ?? [])),
    };
    for (const id of part.leaves) owners.set(id, part);
    return part;
  });
}

/** How many groups hold all the work. One such as `src/` is no division of it. */
function topDepth(tree: Tree, parent: string | null = null): number {
  const [only, other] = tree
    .childrenOf(parent)
    .filter((node) => node.kind === 'group' || !node.step);
  if (other || only?.kind !== 'group') return 0;
  const hasGroups = tree.childrenOf(only.id).some(({ kind }) => kind === 'group');
  return hasGroups ? 1 + topDepth(tree, only.id) : 0;
}

/** A name that git takes, and that is none of `taken`. */
export function partBranchName(prefix: string, title: string, taken: readonly string[]): string {
  const words = title.replace(/\((\d+)\/(\d+)\)/g, '$1 of $2').match(/[\p{L}\p{N}_]+/gu) ?? ['top'];
  const name = `${prefix}-${[...words.join('-')].slice(0, 48).join('')}`;
  // Some file systems tell no letter case apart.
  const isTaken = (wanted: string): boolean =>
    taken.some((other) => other.toLowerCase() === wanted.toLowerCase());
  let free = name;
  for (let number = 2; isTaken(free); number++) free = `${name}-${number}`;
  return free;
}
