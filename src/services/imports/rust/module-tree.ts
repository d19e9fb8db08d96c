import { posix } from 'node:path';

import { groupBy, pushTo } from '../../../domain/collections.js';
import { foldersAbove, pathFrom } from '../folders.js';
import type { Sources } from '../sources.js';
import { readPackages, type Package } from './cargo.js';
import { readOutline, type Outline } from './outline.js';

export interface Module {
  file: string;
  outline: Outline;
  parent?: Module;
  children: Map<string, Module>;
  /** The files that its `mod` declarations name. */
  declared: string[];
  crate: { root: string; package?: Package };
}

/** The modules of each file: its own first, then those that are inline. */
export type ModuleTree = Map<string, Module[]>;

/** Follows `mod` from the crate roots of each package that holds one of `paths`. */
export async function readModuleTree(
  sources: Sources,
  paths: readonly string[],
): Promise<ModuleTree> {
  const packages = readPackages(sources);
  const packageOf = (path: string): Package | undefined =>
    packages.get(foldersAbove(path).find((folder) => packages.has(folder)) ?? '');
  const members = groupBy(new Set([...sources.matching(/\.rs$/), ...paths]), packageOf);
  const wanted = [...new Set(paths.map(packageOf))];
  const named = [...packages.values()].flatMap((owner) =>
    owner.roots.map((root) => ({ root, owner })),
  );
  const inWanted = new Set(wanted);
  // Any file that no `mod` has reached is a root, as those in tests/, examples/ and src/bin/ are.
  const roots = [
    ...named.filter(({ root }) => sources.tracked.has(root) && inWanted.has(packageOf(root))),
    ...wanted
      .flatMap((owner) => (members.get(owner) ?? []).map((root) => ({ root, owner })))
      .map((crate) => ({ ...crate, rank: rankOf(crate.root) }))
      .sort((a, b) => a.rank - b.rank),
  ];
  const tree: ModuleTree = new Map();
  for (const { root, owner } of roots) {
    if (tree.has(root)) continue;
    const crate = { root, package: owner };
    await load({ sources, tree }, { file: root, crate }, posix.dirname(root));
  }
  return tree;
}

/** A file that may declare another comes before it. */
function rankOf(path: string): number {
  return 2 * path.split('/').length - (/(^|\/)(lib|main|mod)\.rs$/.test(path) ? 1 : 0);
}

interface Walk {
  sources: Sources;
  tree: ModuleTree;
}

/** Adds a file's module or an inline one. The files of its children are in `folder`. */
async function load(
  walk: Walk,
  place: Pick<Module, 'file' | 'crate' | 'parent'>,
  folder: string,
  inline?: Outline,
): Promise<Module> {
  const { sources, tree } = walk;
  const { file, crate } = place;
  const outline = inline ?? (await readOutline(sources, file));
  const module: Module = { ...place, outline, children: new Map(), declared: [] };
  pushTo(tree, file, module);
  for (const { name, places, body } of outline.modules) {
    const given = places.map((path) => pathFrom(inline ? folder : posix.dirname(file), path));
    const usual = posix.join(folder, name);
    if (body) {
      const child = await load(walk, { file, crate, parent: module }, given[0] ?? usual, body);
      if (!module.children.has(name)) module.children.set(name, child);
      continue;
    }
    for (const path of given.length > 0 ? given : [`${usual}.rs`, `${usual}/mod.rs`]) {
      if (!sources.tracked.has(path)) continue;
      const below = given.length > 0 ? posix.dirname(path) : usual;
      const child =
        tree.get(path)?.[0] ?? (await load(walk, { file: path, crate, parent: module }, below));
      module.declared.push(path);
      if (!module.children.has(name)) module.children.set(name, child);
    }
  }
  return module;
}
