import type { Tree } from '../records/tree.js';
import type { Leaf } from '../work.js';
import type { Correction } from './correction.js';

/** The leaves that a correction is about. Those that only amend others go with them. */
export function targetsOf(
  { tree }: { tree: Tree },
  { subplan, leaves }: Pick<Correction, 'subplan' | 'leaves'>,
): Leaf[] {
  if (leaves) return leaves.flatMap((id) => (tree.subplans.has(id) ? tree.leaf(id) : []));
  if (subplan === null)
    return tree.leaves.filter(({ step, repair, amends }) => !step && !repair && !amends);
  // A tree that was built again has its fixes beside the leaves that they amend.
  const under = tree.leavesUnder(subplan);
  const ids = new Set(under.map(({ id }) => id));
  return under.filter(({ amends }) => !amends || !ids.has(amends));
}

/** The leaves that change the work under this subplan from outside it, oldest first. */
export function fixesOf(tree: Tree, subplan: string): Leaf[] {
  const own = new Set(tree.leavesUnder(subplan).map(({ id }) => id));
  return tree.leaves.filter(({ id, amends }) => amends && own.has(amends) && !own.has(id));
}
