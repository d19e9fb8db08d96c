import { unique } from './collections.js';
import { matchOutputs } from './scope.js';
import type { Leaf, Paths, Product } from './work.js';

export const NO_PATHS: Paths = { subjects: [], outputs: [] };

/** What a commit did to the files. */
export interface Footprint {
  /** The paths that it adds, changes or deletes. */
  written: readonly string[];
  deleted: ReadonlySet<string>;
  /** Deleted files that git finds again, by their old names. */
  renames: ReadonlyMap<string, string>;
  /** The target of each symlink that it writes. */
  links: ReadonlyMap<string, string>;
}

export const UNTOUCHED: Footprint = {
  written: [],
  deleted: new Set(),
  renames: new Map(),
  links: new Map(),
};

type LeafPaths = Pick<Leaf, 'files' | 'products' | 'repair'>;

const isSpelledOut = (output: string): boolean => !output.includes('*');

function productsOf({ files, products }: LeafPaths): Product[] {
  return products.length > 0 ? products : files.map((input) => ({ input, outputs: [] }));
}

/** The paths that a leaf's worker is given. */
export function pathsBefore(leaf: LeafPaths): Paths {
  const outputs = leaf.products.flatMap(({ outputs }) => outputs.filter(isSpelledOut));
  return { subjects: pathsAfter(leaf, UNTOUCHED).subjects, outputs: unique(outputs) };
}

/**
 * The paths that judge a leaf's change. An output that was never written is named all the same, so
 * that a validation of it fails rather than having nothing to run on.
 */
export function pathsAfter(leaf: LeafPaths, { written, deleted, renames }: Footprint): Paths {
  const present = written.filter((path) => !deleted.has(path));
  const all: string[] = [];
  // A repair has no files of its own, and is judged on those that it wrote.
  const own = leaf.repair ? { files: present, products: [] } : leaf;
  const subjects = productsOf(own).map(({ input, outputs }) => {
    const made = outputs.flatMap((output) => present.filter(matchOutputs([output])));
    const output = made[0] ?? outputs.find(isSpelledOut) ?? null;
    for (const path of made.length > 0 || output === null ? made : [output]) all.push(path);
    if (input === null || !deleted.has(input)) return { original: input, file: input, output };
    // A port can change a file past git's recognition, and its output is then what it became.
    const found = renames.get(input);
    const file = made.find((path) => path === found) ?? made[0] ?? found ?? null;
    return { original: input, file, output };
  });
  return { subjects, outputs: unique(all) };
}

/** What is deleted and lives on under no other name. `subjects` tell which inputs became outputs. */
export function deletionsOf(
  { deleted, renames }: Footprint,
  { subjects }: Paths = NO_PATHS,
): string[] {
  const ported = new Set(subjects.map(({ original, file }) => file && original));
  return [...deleted].filter((path) => !renames.has(path) && !ported.has(path));
}

/** How many of a leaf's several files its change does nothing about. */
export function skippedBy(leaf: LeafPaths, { written }: Footprint): number {
  if (leaf.files.length < 2) return 0;
  const paths = new Set(written);
  const done = productsOf(leaf)
    .filter(({ outputs }) => outputs.length > 0 && written.some(matchOutputs(outputs)))
    .map(({ input }) => input);
  return leaf.files.filter((file) => !paths.has(file) && !done.includes(file)).length;
}

export function joinPaths(list: readonly Paths[]): Paths {
  return {
    subjects: list.flatMap(({ subjects }) => subjects),
    outputs: unique(list.flatMap(({ outputs }) => outputs)),
  };
}

/** Every name by which a command's output might speak of these files. */
export function namesOf({ subjects, outputs }: Paths): string[] {
  const inputs = subjects.flatMap(({ original, file }) => [original ?? [], file ?? []].flat());
  return unique([...inputs, ...outputs]);
}
