import { must } from '../../../domain/collections.js';
import { NearestIndex, suffixesOf } from '../folders.js';
import type { Edge, Scanner } from '../scanner.js';
import type { Sources } from '../sources.js';
import { readOutline, type Outline } from './outline.js';

const MAX_NAME_PARTS = 32;

/** Reads Java. Types are found by the package that their file declares, wherever it lies. */
export async function scanner(sources: Sources, paths: readonly string[]): Promise<Scanner> {
  const outlines = new Map<string, Outline>();
  const types = new NearestIndex();
  for (const path of paths) {
    const outline = await readOutline(sources, path);
    outlines.set(path, outline);
    for (const type of outline.topLevelTypes) types.add(outline.prefix + type, path);
  }
  // A file out of scope gets no edge, but may be nearer than its namesake in another project.
  for (const path of sources.matching(/\.java$/).filter((path) => !outlines.has(path))) {
    const names = suffixesOf(path.slice(0, -'.java'.length)).map((end) => end.replaceAll('/', '.'));
    const name = names.find((name) => types.has(name));
    if (name) types.add(name, path);
  }
  return (path) => edgesOf(must(outlines.get(path)), path, types);
}

function edgesOf(outline: Outline, path: string, types: NearestIndex): Edge[] {
  const { prefix, ownNames, imports, wildcards, mentions } = outline;
  const packages = [prefix, ...wildcards.map((name) => `${name}.`)];
  /** The top-level type in a name that may go on to a nested type or a member. */
  const qualified = (name: string): string | undefined => {
    const [first, ...rest] = name.split('.', MAX_NAME_PARTS);
    let type = first;
    return rest.map((part) => (type += `.${part}`)).find((type) => types.has(type));
  };
  const mentioned = [...mentions].map((name) => {
    const first = must(name.split('.', 1)[0]);
    if (ownNames.has(first)) return undefined;
    return (
      packages.map((prefix) => prefix + first).find((type) => types.has(type)) ?? qualified(name)
    );
  });
  return [...[...imports, ...wildcards].map(qualified), ...new Set(mentioned)].flatMap((type) => {
    const file = type && types.find(type, path);
    return file ? [[file, 1] satisfies Edge] : [];
  });
}
