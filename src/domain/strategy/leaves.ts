import { posix } from 'node:path';

import { chunk, groupBy, must, sum } from '../collections.js';
import type { Settings } from '../settings/schema.js';
import { components, cutCycle, importsOf, type ImportGraph } from './cycles.js';
import { isRisky } from './risk.js';

export interface SourceFile {
  path: string;
  bytes: number;
}

/** A leaf before it has an id and a place in the tree. */
export interface LeafDraft {
  files: string[];
  folder: string;
  /** Files of other leaves that must be done first. */
  neededFiles: string[];
  weight: number;
  risky: boolean;
}

/** Starting a worker costs about as much as this much text. */
const FIXED_COST_BYTES = 1024;
const COST_PER_IMPORT_BYTES = 256;

/** Splits the files into leaves, so that no leaf needs, even indirectly, itself. */
export function draftLeaves(
  files: readonly SourceFile[],
  graph: ImportGraph,
  scope: Settings['scope'],
): LeafDraft[] {
  const bytes = new Map(files.map((file) => [file.path, file.bytes]));
  const weightOf = (path: string): number =>
    FIXED_COST_BYTES + must(bytes.get(path)) + COST_PER_IMPORT_BYTES * importsOf(graph, path).size;
  const units = components([...bytes.keys()], graph).flatMap((cycle) =>
    cycle.length <= scope.max_cycle_files ? [cycle] : chunk(cutCycle(cycle, graph), 1),
  );

  // Units come after what they import, so an import of a file not yet seen is one that was cut.
  const levels = new Map<string, number>();
  const drafts = units.map((paths) => {
    const neededFiles = paths
      .flatMap((path) => [...importsOf(graph, path).keys()])
      .filter((path) => levels.has(path));
    const level = neededFiles.reduce((most, path) => Math.max(most, must(levels.get(path)) + 1), 0);
    for (const path of paths) levels.set(path, level);
    const [folder, weight, risky] = [
      commonFolder(paths),
      sum(paths, weightOf),
      paths.some(isRisky),
    ];
    return { files: paths, folder, neededFiles, weight, risky, level };
  });

  // Units of one level never need each other, so joining them cannot make a cycle.
  const joinable = groupBy(drafts, (draft) =>
    draft.risky || draft.files.length > 1 ? draft : `${draft.level} ${draft.folder}`,
  );
  return [...joinable.values()].flatMap((peers) => chunk(peers, scope.files_per_leaf)).map(join);
}

function join(drafts: readonly LeafDraft[]): LeafDraft {
  const { folder, risky } = must(drafts[0]);
  return {
    files: drafts.flatMap(({ files }) => files).sort(),
    neededFiles: drafts.flatMap(({ neededFiles }) => neededFiles),
    weight: sum(drafts, ({ weight }) => weight),
    folder,
    risky,
  };
}

function commonFolder(paths: readonly string[]): string {
  let folder = posix.dirname(must(paths[0]));
  const holdsAll = (): boolean => paths.every((path) => path.startsWith(`${folder}/`));
  while (folder !== '.' && !holdsAll()) folder = posix.dirname(folder);
  return folder;
}
