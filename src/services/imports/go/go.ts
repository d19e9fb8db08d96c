import { posix } from 'node:path';

import { must, pushTo } from '../../../domain/collections.js';
import type { Edge, Scanner } from '../scanner.js';
import type { Sources } from '../sources.js';
import { Modules } from './modules.js';
import { readOutline, type Outline } from './outline.js';

/** With an edge to each file of a larger package, the graph would grow with the square of its size. */
const MAX_FILES_PER_IMPORT = 64;

interface Package {
  name: string;
  /** Without its tests. */
  files: string[];
  /** The files that declare each top-level name, which are several under build constraints. */
  declarers: Map<string, string[]>;
}

const isTest = (path: string): boolean => path.endsWith('_test.go');
const keyOf = (path: string, name: string): string => `${posix.dirname(path)} ${name}`;

/** Reads Go, where a file imports a folder and sees the names of the files beside it. */
export async function scanner(sources: Sources, paths: readonly string[]): Promise<Scanner> {
  const outlines = new Map<string, Outline>();
  for (const path of paths) outlines.set(path, await readOutline(sources, path));
  const { packages, importable } = packagesOf(outlines);
  const modules = new Modules(sources);
  const folders = new Set(sources.matching(/\.go$/).map((path) => posix.dirname(path)));

  return (path) => {
    const { packageName, imports, free, selected } = must(outlines.get(path));
    const imported = imports.flatMap(({ path: importPath, alias }) => {
      const folder = modules.foldersOf(importPath, path).find((folder) => folders.has(folder));
      const target = importable.get(folder ?? '');
      if (!target) return [];
      return needed(target, alias === '.' ? free : [...(selected.get(alias ?? target.name) ?? [])]);
    });
    const neighbours = declarersOf(must(packages.get(keyOf(path, packageName))), free);
    const own = isTest(path) && packages.get(keyOf(path, packageName.replace(/_test$/, '')));
    const files = own
      ? new Set([...imported, ...needed(own, free), ...neighbours])
      : [...imported, ...neighbours.filter((file) => !isTest(file))];
    return [...files].map((file): Edge => [file, 1]);
  };
}

function packagesOf(outlines: ReadonlyMap<string, Outline>) {
  const packages = new Map<string, Package>();
  /** By folder. A generator or an external test may lie there too, in a package of its own. */
  const importable = new Map<string, Package>();
  for (const [path, { packageName: name, declared }] of outlines) {
    const own: Package = packages.get(keyOf(path, name)) ?? {
      name,
      files: [],
      declarers: new Map(),
    };
    packages.set(keyOf(path, name), own);
    for (const declaration of declared) pushTo(own.declarers, declaration, path);
    if (isTest(path)) continue;
    own.files.push(path);
    const rival = importable.get(posix.dirname(path))?.files.length ?? 0;
    if (name !== 'main' && name !== '' && own.files.length > rival) {
      importable.set(posix.dirname(path), own);
    }
  }
  return { packages, importable };
}

function needed(target: Package, names: readonly string[]): string[] {
  if (target.files.length <= MAX_FILES_PER_IMPORT) return target.files;
  return declarersOf(target, names).filter((file) => !isTest(file));
}

function declarersOf({ declarers }: Package, names: readonly string[]): string[] {
  return names.flatMap((name) => {
    const files = name === '_' ? [] : (declarers.get(name) ?? []);
    return files.length <= MAX_FILES_PER_IMPORT ? files : [];
  });
}
