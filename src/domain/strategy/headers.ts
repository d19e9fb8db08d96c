import { posix } from 'node:path';

import { groupBy, must, pushTo } from '../collections.js';
import { importsOf, type ImportGraph } from './cycles.js';

const SOURCE = /\.(c|cc|cpp|cxx|c\+\+)$/i;
const HEADER = /\.(h|hh|hpp|hxx|h\+\+)$/i;

/**
 * The C and C++ headers of each source file: those of its name that lie beside it, or else that it
 * alone of that name includes.
 */
export function headersBySource(
  paths: readonly string[],
  graph: ImportGraph,
): Map<string, string[]> {
  const nameOf = (path: string): string => posix.parse(path).name;
  const stemOf = (path: string): string => posix.join(posix.dirname(path), nameOf(path));
  const sources = paths.filter((path) => SOURCE.test(path));
  const beside = groupBy(sources, stemOf);
  const includers = new Map<string, string[]>();
  for (const source of sources) {
    for (const header of importsOf(graph, source).keys()) {
      if (nameOf(header) === nameOf(source)) pushTo(includers, header, source);
    }
  }
  const headers = new Map<string, string[]>();
  for (const header of paths.filter((path) => HEADER.test(path))) {
    const owners = beside.get(stemOf(header)) ?? includers.get(header);
    if (owners?.length === 1) pushTo(headers, must(owners[0]), header);
  }
  return headers;
}

/** The graph in which each source file stands for its headers too. */
export function withoutHeaders(
  paths: readonly string[],
  graph: ImportGraph,
  headers: ReadonlyMap<string, string[]>,
): { paths: readonly string[]; graph: ImportGraph } {
  if (headers.size === 0) return { paths, graph };
  const owners = new Map(
    [...headers].flatMap(([source, own]) => own.map((path) => [path, source])),
  );
  const joined = new Map<string, Map<string, number>>();
  for (const path of paths) {
    const from = owners.get(path) ?? path;
    const imports = joined.get(from) ?? new Map<string, number>();
    for (const [imported, strength] of importsOf(graph, path)) {
      const to = owners.get(imported) ?? imported;
      if (to !== from) imports.set(to, (imports.get(to) ?? 0) + strength);
    }
    joined.set(from, imports);
  }
  return { paths: paths.filter((path) => !owners.has(path)), graph: joined };
}
