import { WEAK, type Edge, type Scanner } from '../scanner.js';
import type { Sources } from '../sources.js';
import { readModuleTree, type Module, type ModuleTree } from './module-tree.js';
import type { Path } from './outline.js';

const MAX_ALIASES_PER_PATH = 32;

/** A module, or an item in it. */
interface Target {
  module: Module;
  item?: string;
}

/** Reads Rust. A `mod x;` takes no name from `x`, so it is where a cycle with a child is cut. */
export async function scanner(sources: Sources, paths: readonly string[]): Promise<Scanner> {
  const tree = await readModuleTree(sources, paths);
  return (path) => {
    const modules = tree.get(path) ?? [];
    const taken = new Map<string, Edge>();
    for (const module of modules) {
      for (const used of module.outline.paths.values()) {
        const target = resolve(used, module, tree, new Set());
        if (target) taken.set(`${target.module.file} ${target.item}`, [target.module.file, 1]);
      }
    }
    const declared = new Set(modules.flatMap(({ declared }) => declared));
    return [...[...declared].map((file): Edge => [file, WEAK]), ...taken.values()];
  };
}

/**
 * Where a path leads, if that is in the repository. A re-export is followed to its source: most
 * files would otherwise need `lib.rs`, which needs them all.
 */
function resolve(path: Path, from: Module, tree: ModuleTree, seen: Set<Path>): Target | undefined {
  const moduleOf = (file?: string): Target | undefined => {
    const module = tree.get(file ?? '')?.[0];
    return module && { module };
  };
  const member = (module: Module, name: string): Target | undefined => {
    if (name === 'crate') return moduleOf(module.crate.root);
    if (name === 'self') return { module };
    const near = name === 'super' ? module.parent : module.children.get(name);
    if (near) return { module: near };
    const alias = module.outline.aliases.get(name);
    if (!alias || alias === path || seen.has(alias) || seen.size >= MAX_ALIASES_PER_PATH) return;
    return resolve(alias, module, tree, seen.add(alias));
  };

  const isGlobal = path.names[0] === '';
  const [first = '', ...rest] = isGlobal ? path.names.slice(1) : path.names;
  const { root, package: owner } = from.crate;
  const top = owner?.is2015 && (isGlobal || path.isUse) ? moduleOf(root)?.module : undefined;
  let target =
    (isGlobal ? undefined : member(from, first)) ??
    (top && member(top, first)) ??
    moduleOf(owner?.libraries.get(first));
  for (const name of rest) {
    if (!target || target.item) break;
    target = member(target.module, name) ?? { module: target.module, item: name };
  }
  return target;
}
