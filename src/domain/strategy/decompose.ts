import { must, sum, unique } from '../collections.js';
import { subplanId } from '../ids.js';
import { usesPaths } from '../placeholders.js';
import type { Settings } from '../settings/schema.js';
import { commandsAmong } from '../settings/workers.js';
import { listSome } from '../wording.js';
import type { Leaf, Step, Subplan } from '../work.js';
import type { ImportGraph } from './cycles.js';
import { groupByFolder, type TreeDraft } from './groups.js';
import { draftLeaves, FIXED_COST_BYTES, type LeafDraft, type SourceFile } from './leaves.js';
import { productsFor } from './outputs.js';

/** The tree for these files, with each parent before its children. `graph` covers them only. */
export function decompose(
  files: readonly SourceFile[],
  graph: ImportGraph,
  settings: Settings,
): Subplan[] {
  if (isOneLeaf(settings)) return [oneLeaf(files, settings)];
  return arrange(draftLeaves(files, graph, settings.scope), settings);
}

/** Gives the drafts their ids and their groups. */
export function arrange(leaves: readonly LeafDraft[], { execution }: Settings): Subplan[] {
  const placed: { id: string; parent: string | null; node: TreeDraft }[] = [];
  const owners = new Map<string, string>();
  const place = (node: TreeDraft, parent: string | null): void => {
    const id = subplanId(placed.length);
    placed.push({ id, parent, node });
    if ('leaf' in node) for (const key of node.leaf.keys) owners.set(key, id);
    else for (const child of node.children) place(child, id);
  };
  for (const node of groupByFolder(leaves, execution.max_children)) place(node, null);

  return placed.map(({ id, parent, node }) => {
    if (!('leaf' in node)) return { kind: 'group', id, parent, title: node.title };
    const { folder, isNamed, keys, needs, ...own } = node.leaf;
    const needed = unique(needs.map((key) => must(owners.get(key))));
    return { ...LOOSE_LEAF, ...own, id, parent, group: folder, needs: needed };
  });
}

export const LOOSE_LEAF: Omit<Leaf, 'id' | 'title'> = {
  kind: 'leaf',
  parent: null,
  files: [],
  products: [],
  group: null,
  task: null,
  step: null,
  needs: [],
  weight: FIXED_COST_BYTES,
  risky: false,
  unbounded: false,
};

/** A step's id is its name. */
export function stepLeaf(step: Step): Leaf {
  return { ...LOOSE_LEAF, id: step, title: `the ${step} step`, step };
}

/** With no files named and no command that takes any, there is nothing to split by. */
export function isOneLeaf({ scope, workers }: Settings): boolean {
  const namesFiles = scope.include.length + scope.outputs.length > 0 || scope.select !== undefined;
  return scope.one_leaf || (!namesFiles && !commandsAmong(workers).some(usesPaths));
}

function oneLeaf(files: readonly SourceFile[], { scope }: Settings): Leaf {
  return {
    ...LOOSE_LEAF,
    id: subplanId(0),
    title: scope.include.length > 0 ? listSome(scope.include, 3) : 'the whole repository',
    files: files.map(({ path }) => path),
    products: productsFor(
      files.map(({ path }) => path),
      scope.outputs,
    ),
    weight: sum(files, ({ bytes }) => bytes),
    unbounded: true,
  };
}
