import { must, sum } from '../collections.js';
import { subplanId } from '../ids.js';
import { usesPaths } from '../placeholders.js';
import type { Settings } from '../settings/schema.js';
import type { Subplan } from '../work.js';
import type { ImportGraph } from './cycles.js';
import { groupByFolder, type TreeDraft } from './groups.js';
import { draftLeaves, type SourceFile } from './leaves.js';

/** A plan's tree, with each parent before its children. `graph` covers these files only. */
export function decompose(
  files: readonly SourceFile[],
  graph: ImportGraph,
  settings: Settings,
): Subplan[] {
  if (isOneJob(settings)) return [wholeRepository(files)];

  const placed: { id: string; parent: string | null; node: TreeDraft }[] = [];
  const owners = new Map<string, string>();
  const place = (node: TreeDraft, parent: string | null): void => {
    const id = subplanId(placed.length);
    placed.push({ id, parent, node });
    if ('leaf' in node) for (const path of node.leaf.files) owners.set(path, id);
    else for (const child of node.children) place(child, id);
  };
  const leaves = draftLeaves(files, graph, settings.scope);
  for (const node of groupByFolder(leaves, settings.execution.max_children)) place(node, null);

  return placed.map(({ id, parent, node }) => {
    const { title, weight } = node;
    if (!('leaf' in node)) return { kind: 'group', id, parent, title };
    const { files, risky, neededFiles } = node.leaf;
    const needs = [...new Set(neededFiles.map((path) => must(owners.get(path))))];
    return { kind: 'leaf', id, parent, title, files, needs, weight, risky, unbounded: false };
  });
}

/** With no files named and no command that takes any, there is nothing to split by. */
function isOneJob({ scope, workers }: Settings): boolean {
  return scope.include.length === 0 && !workers.some(({ run }) => usesPaths(run));
}

function wholeRepository(files: readonly SourceFile[]): Subplan {
  return {
    kind: 'leaf',
    id: subplanId(0),
    parent: null,
    title: 'the whole repository',
    files: files.map(({ path }) => path),
    needs: [],
    weight: sum(files, ({ bytes }) => bytes),
    risky: false,
    unbounded: true,
  };
}
