import { posix } from 'node:path';

import { groupBy, must, sum } from '../collections.js';
import { count } from '../wording.js';
import { components, importsOf, type ImportGraph } from './cycles.js';
import { commonFolder, type SourceFile } from './leaves.js';
import type { Area } from './proposal.js';

/** Up to this many files are listed one by one. A larger scope is refined area by area. */
export const MAX_LISTED_FILES = 200;
const MAX_FOLDER_LINES = 60;
const MAX_AREAS = 8;
const MAX_NAMED = 10;

/** The files, by the file or folder directly in `folder` that holds each. */
function entriesOf(files: readonly SourceFile[], folder: string): Map<string, SourceFile[]> {
  const start = folder === '.' ? 0 : folder.length + 1;
  return groupBy(files, ({ path }) => {
    const end = path.indexOf('/', start);
    return end < 0 ? path : path.slice(0, end);
  });
}

const topOf = (files: readonly SourceFile[]): string => commonFolder(files.map(({ path }) => path));

const kib = (files: readonly SourceFile[]): string =>
  `${Math.ceil(sum(files, ({ bytes }) => bytes) / 1024)} KiB`;

function mostCommon(counts: Iterable<[string, number]>, most: number): [string, number][] {
  return [...counts].sort(([, a], [, b]) => b - a).slice(0, most);
}

/** What a strategist is shown of some files. Its size does not grow with their number. */
export function surveyOf(files: readonly SourceFile[], graph: ImportGraph): string {
  const listing =
    files.length <= MAX_LISTED_FILES
      ? files.map((file) => `${file.path} (${kib([file])})`)
      : folderLines(files, topOf(files), MAX_FOLDER_LINES);
  return [
    `${count(files.length, 'file')}, ${kib(files)}.`,
    ...listing,
    ...importLines(files, graph),
  ].join('\n');
}

/** Each folder gets a share of the lines that goes by its share of the files. */
function folderLines(files: readonly SourceFile[], folder: string, lines: number): string[] {
  const types = [...groupBy(files, ({ path }) => posix.extname(path) || 'other')].map(
    ([type, { length }]): [string, number] => [type, length],
  );
  const kinds = mostCommon(types, 3).map(([type, amount]) => `${amount} ${type}`);
  const own = `${folder}/: ${count(files.length, 'file')} (${kinds.join(', ')}), ${kib(files)}, such as ${must(files[0]).path}`;
  const folders = [...entriesOf(files, folder)]
    .filter(([name, [first]]) => name !== first?.path)
    .sort(([, a], [, b]) => b.length - a.length);
  const shown = folders.slice(0, Math.max(0, Math.floor(lines) - 1));
  const spare = lines - 1 - shown.length;
  const rest = folders.length - shown.length;
  return [
    own + (rest > 0 ? `; ${count(rest, 'folder')} in it not shown` : ''),
    ...shown.flatMap(([name, members]) =>
      folderLines(members, name, 1 + (spare * members.length) / files.length),
    ),
  ];
}

function importLines(files: readonly SourceFile[], whole: ImportGraph): string[] {
  const graph = within(whole, files);
  const importers = new Map<string, number>();
  for (const imports of graph.values())
    for (const path of imports.keys()) importers.set(path, (importers.get(path) ?? 0) + 1);
  if (importers.size === 0) return [];
  const cycles = components([...graph.keys()], graph)
    .filter(({ length }) => length > 1)
    .sort((a, b) => b.length - a.length);
  const named = mostCommon(importers, MAX_NAMED).map(([path, amount]) => `${path} (${amount})`);
  const [largest] = cycles;
  return [
    `Most imported: ${named.join(', ')}.`,
    `Import cycles: ${cycles.length}${largest ? `. The largest has ${largest.length} files, such as ${largest[0]}` : ''}.`,
  ];
}

/** The part of a graph that covers these files alone. */
export function within(graph: ImportGraph, files: readonly SourceFile[]): ImportGraph {
  const paths = new Set(files.map(({ path }) => path));
  return new Map(
    [...paths].map((path) => [
      path,
      new Map([...importsOf(graph, path)].filter(([to]) => paths.has(to))),
    ]),
  );
}

/** Neighbouring folders, in a few areas of about equal size. Loose files are left as they are. */
export function areasOf(files: readonly SourceFile[]): (Area & { files: SourceFile[] })[] {
  const folders = foldersOf(files, topOf(files), files.length / MAX_AREAS);
  const share = sum(folders, ([, members]) => members.length) / MAX_AREAS;
  let before = 0;
  const runs = groupBy(folders, ([, members]) =>
    Math.floor(((before += members.length) - members.length / 2) / share),
  );
  return [...runs.values()].map((run) => {
    const paths = run.map(([name]) => name);
    const title = paths.length === 1 ? `${paths[0]}/` : `${paths[0]}/ to ${paths.at(-1)}/`;
    return { title, paths, files: run.flatMap(([, members]) => members) };
  });
}

/** A folder over `most` files gives way to those in it, if they hold most of its files. */
function foldersOf(
  files: readonly SourceFile[],
  folder: string,
  most: number,
): [string, SourceFile[]][] {
  return [...entriesOf(files, folder)]
    .filter(([name, [first]]) => name !== first?.path)
    .flatMap(([name, members]): [string, SourceFile[]][] => {
      const inner = members.length > most ? foldersOf(members, name, most) : [];
      return 2 * sum(inner, ([, { length }]) => length) > members.length
        ? inner
        : [[name, members]];
    });
}
