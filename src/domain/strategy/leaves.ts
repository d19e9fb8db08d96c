import { posix } from 'node:path';

import { chunk, groupBy, must, sum } from '../collections.js';
import { matchProtected } from '../scope.js';
import type { Settings } from '../settings/schema.js';
import type { Leaf } from '../work.js';
import { components, cutCycle, importsOf, type ImportGraph } from './cycles.js';
import { headersBySource, withoutHeaders } from './headers.js';
import { checkOwners, productsFor } from './outputs.js';
import { isRisky } from './risk.js';

export interface SourceFile {
  path: string;
  bytes: number;
}

/** A leaf before it has an id and a place in the tree. */
export interface LeafDraft extends Pick<
  Leaf,
  'title' | 'files' | 'products' | 'task' | 'weight' | 'risky'
> {
  folder: string;
  /** `folder` is the name of a group, and no path. */
  isNamed: boolean;
  /** What other drafts know it by: its files, or its task's id. */
  keys: string[];
  /** Keys of the drafts that must be done first. */
  needs: string[];
}

/** Starting a worker costs about as much as this much text. */
export const FIXED_COST_BYTES = 1024;
const COST_PER_IMPORT_BYTES = 256;

/** Files that cannot be done apart. */
interface Unit {
  files: string[];
  folder: string;
  needs: string[];
  /** The length of the longest chain of units that it needs. */
  level: number;
}

/** Splits the files into leaves, so that no leaf needs, even indirectly, itself. */
export function draftLeaves(
  files: readonly SourceFile[],
  graph: ImportGraph,
  scope: Settings['scope'],
): LeafDraft[] {
  const bytes = new Map(files.map((file) => [file.path, file.bytes]));
  const weightOf = (path: string): number =>
    FIXED_COST_BYTES + must(bytes.get(path)) + COST_PER_IMPORT_BYTES * importsOf(graph, path).size;

  // Units of one level never need each other, so joining them cannot make a cycle.
  const joinable = groupBy(unitsOf([...bytes.keys()], graph, scope), (unit) =>
    unit.files.length > 1 || unit.files.some(isRisky) ? unit : `${unit.level} ${unit.folder}`,
  );
  const drafts = [...joinable.values()]
    .flatMap((peers) => chunk(peers, scope.files_per_leaf))
    .map((units): LeafDraft => {
      const files = units.flatMap((unit) => unit.files);
      const products = productsFor(files, scope.outputs);
      return {
        title:
          files.length === 1 ? must(files[0]) : `${must(files[0])} and ${files.length - 1} more`,
        files,
        products,
        task: null,
        weight: sum(files, weightOf),
        risky: files.some(isRisky),
        folder: must(units[0]).folder,
        isNamed: false,
        keys: files,
        needs: units.flatMap(({ needs }) => needs),
      };
    });
  if (scope.outputs.length > 0) checkOutputs(drafts, scope);
  return drafts;
}

function unitsOf(all: readonly string[], imports: ImportGraph, scope: Settings['scope']): Unit[] {
  const isPort = scope.order === 'dependencies' || scope.outputs.length > 0;
  const headers = isPort ? headersBySource(all, imports) : new Map<string, string[]>();
  const { paths, graph } = withoutHeaders(all, imports, headers);
  const cycles = components(paths, graph).flatMap((cycle) =>
    cycle.length <= scope.max_cycle_files ? [cycle] : chunk(cutCycle(cycle, graph), 1),
  );

  // Units come after what they import, so an import of a file not yet seen is one that was cut.
  const levels = new Map<string, number>();
  return cycles.map((cycle) => {
    const needs = cycle
      .flatMap((path) => [...importsOf(graph, path).keys()])
      .filter((path) => levels.has(path));
    const level = needs.reduce((most, path) => Math.max(most, must(levels.get(path)) + 1), 0);
    for (const path of cycle) levels.set(path, level);
    const files = cycle.flatMap((path) => [path, ...(headers.get(path) ?? [])]);
    return { files, folder: commonFolder(cycle), needs, level };
  });
}

function checkOutputs(drafts: readonly LeafDraft[], scope: Settings['scope']): void {
  const claims = drafts.map(({ title, files, products }) => ({
    owner: `the leaf of ${title}`,
    paths: [...files, ...products.flatMap(({ outputs }) => outputs)],
  }));
  const hint =
    'Tell them apart with {dir} or {ext}, or leave one out. A file that all leaves add to is a job for --fixup.';
  checkOwners(claims, matchProtected(scope), hint);
}

export function commonFolder(paths: readonly string[]): string {
  let folder = posix.dirname(paths[0] ?? '.');
  const holdsAll = (): boolean => paths.every((path) => path.startsWith(`${folder}/`));
  while (folder !== '.' && !holdsAll()) folder = posix.dirname(folder);
  return folder;
}
