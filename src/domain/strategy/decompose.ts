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
  const subplans: Subplan[] = [];
  const needy: [Leaf, keys: string[]][] = [];
  const hasNeeds = leaves.some(({ needs }) => needs.length > 0);
  const owners = new Map<string, string>();
  const place = (node: TreeDraft, parent: string | null): void => {
    const id = subplanId(subplans.length);
    if ('children' in node) {
      subplans.push({ kind: 'group', id, parent, title: node.title });
      for (const child of node.children) place(child, id);
      return;
    }
    const leaf = leafOf(node, id, parent);
    subplans.push(leaf);
    if (node.needs.length > 0) needy.push([leaf, node.needs]);
    if (hasNeeds) for (const key of node.keys) owners.set(key, id);
  };
  for (const node of groupByFolder(leaves, execution.max_children)) place(node, null);
  for (const [leaf, keys] of needy) leaf.needs = unique(keys.map((key) => must(owners.get(key))));
  return subplans;
}

/** The fields are spelled out, since a spread takes ten times as long and gives a larger object. */
function leafOf(draft: LeafDraft, id: string, parent: string | null): Leaf {
  return {
    kind: 'leaf',
    parent,
    files: draft.files,
    products: draft.products.length > 0 ? draft.products : LOOSE_LEAF.products,
    group: draft.folder,
    task: draft.task,
    step: null,
    needs: LOOSE_LEAF.needs,
    weight: draft.weight,
    risky: draft.risky,
    unbounded: false,
    title: draft.title,
    id,
  };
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

/** With no files named and no worker that takes any, there is nothing to split by. */
export function isOneLeaf({ scope, workers }: Settings): boolean {
  const namesFiles = scope.include.length + scope.outputs.length > 0 || scope.select !== undefined;
  const takesFiles =
    commandsAmong(workers).some(usesPaths) || workers.some(({ kind }) => kind === 'function');
  return scope.one_leaf || (!namesFiles && !takesFiles);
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
