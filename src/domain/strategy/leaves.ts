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

  const drafts = joinPeers(unitsOf([...bytes.keys()], graph, scope), scope.files_per_leaf).map(
    ({ files, folder, needs }): LeafDraft => ({
      title: files.length === 1 ? must(files[0]) : `${must(files[0])} and ${files.length - 1} more`,
      files,
      products: productsFor(files, scope.outputs),
      task: null,
      weight: sum(files, weightOf),
      risky: files.some(isRisky),
      folder,
      isNamed: false,
      keys: files,
      needs,
    }),
  );
  if (scope.outputs.length > 0) checkOutputs(drafts, scope);
  return drafts;
}

/** Units of one level never need each other, so joining them cannot make a cycle. */
function joinPeers(units: Unit[], most: number): Unit[] {
  if (most === 1) return units;
  const joinable = groupBy(units, (unit) =>
    unit.files.length > 1 || unit.files.some(isRisky) ? unit : `${unit.level} ${unit.folder}`,
  );
  return [...joinable.values()]
    .flatMap((peers) => chunk(peers, most))
    .map((peers) => ({
      ...must(peers[0]),
      files: peers.flatMap(({ files }) => files),
      needs: peers.flatMap(({ needs }) => needs),
    }));
}

function unitsOf(all: readonly string[], imports: ImportGraph, scope: Settings['scope']): Unit[] {
  const isPort = scope.order === 'dependencies' || scope.outputs.length > 0;
  const headers = isPort ? headersBySource(all, imports) : new Map<string, string[]>();
  const { paths, graph } = withoutHeaders(all, imports, headers);
  const unitOf = (cycle: string[], needs: string[], level: number): Unit => ({
    files: headers.size > 0 ? cycle.flatMap((path) => [path, ...(headers.get(path) ?? [])]) : cycle,
    folder: commonFolder(cycle),
    needs,
    level,
  });
  if (graph.size === 0) return paths.map((path) => unitOf([path], [], 0));
  const cycles = components(paths, graph).flatMap((cycle) =>
    cycle.length <= scope.max_cycle_files ? [cycle] : chunk(cutCycle(cycle, graph), 1),
  );

  // Units come after what they import, so an import of a file not yet seen is one that was cut.
  const levels = new Map<string, number>();
  return cycles.map((cycle) => {
    const needs: string[] = [];
    let level = 0;
    for (const path of cycle) {
      for (const imported of importsOf(graph, path).keys()) {
        const below = levels.get(imported);
        if (below === undefined) continue;
        needs.push(imported);
        level = Math.max(level, below + 1);
      }
    }
    for (const path of cycle) levels.set(path, level);
    return unitOf(cycle, needs, level);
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
  if (paths.length === 1) return folder;
  const holdsAll = (): boolean => paths.every((path) => path.startsWith(`${folder}/`));
  while (folder !== '.' && !holdsAll()) folder = posix.dirname(folder);
  return folder;
}
