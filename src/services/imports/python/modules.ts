import { posix } from 'node:path';

import { foldersAbove, NearestIndex } from '../folders.js';
import type { Sources } from '../sources.js';
import { STANDARD_LIBRARY } from './standard-library.js';
import type { Dialect, Import } from './statements.js';

/** What can be a module's file. Of two for one module, the later wins. */
const ENDINGS = ['.pyi', '.pyx', '.py', '/__init__.pyi', '/__init__.py'];
const SOURCE_FOLDERS = ['src', 'lib'];
const MANIFESTS = /(^|\/)(pyproject\.toml|setup\.(py|cfg))$/;

/** Finds modules without `sys.path`, which only a running program knows. */
export class Modules {
  /** By the module's path, which has no ending. */
  readonly #files = new Map<string, string>();
  readonly #packages = new Set<string>();
  /** By the name that a module has once its project is installed, with slashes for dots. */
  readonly #installed = new NearestIndex();

  constructor(sources: Sources) {
    const paths = sources.matching(/\.py[ix]?$/);
    for (const ending of ENDINGS) {
      for (const path of paths.filter((path) => `./${path}`.endsWith(ending))) {
        const module = path.slice(0, -ending.length) || '.';
        this.#files.set(module, path);
        if (ending.startsWith('/')) this.#packages.add(module);
      }
    }
    const projects = new Set(sources.matching(MANIFESTS).map((path) => posix.dirname(path)));
    for (const [module, file] of this.#files) {
      const isInPackage = this.#packages.has(posix.dirname(file));
      for (const [index, root] of this.#rootsAbove(file).entries()) {
        const isSourceRoot = projects.has(root) || SOURCE_FOLDERS.includes(posix.basename(root));
        if (!isSourceRoot && !(isInPackage && index === 0)) continue;
        this.#installed.add(root === '.' ? module : module.slice(root.length + 1), file);
      }
    }
  }

  find({ level, module, name }: Import, from: string, dialect: Dialect): string | undefined {
    const wanted = [...(name ? [[...module, name]] : []), module].map((names) => names.join('/'));
    const inFolders = (folders: string[]): string | undefined =>
      firstOf(folders, (folder) => firstOf(wanted, (path) => this.#files.get(under(folder, path))));
    if (level > 0) return inFolders(foldersAbove(from).slice(level - 1, level));

    const beside = (): string | undefined => {
      const file = inFolders([posix.dirname(from)]);
      return file === from ? undefined : file;
    };
    const sibling = dialect === 'implicit' ? beside() : undefined;
    if (sibling) return sibling;
    const roots = this.#rootsAbove(from);
    if (STANDARD_LIBRARY.has(module[0] ?? '')) return inFolders([...roots.slice(0, 1), '.']);
    return (
      inFolders(
        roots.flatMap((root) => [root, ...SOURCE_FOLDERS.map((sub) => under(root, sub))]),
      ) ??
      (dialect === 'unknown' ? beside() : undefined) ??
      firstOf(wanted, (path) => this.#installed.find(path, from))
    );
  }

  /** A script's folder, the folder that holds a package, and those above, the nearest first. */
  #rootsAbove(path: string): string[] {
    return foldersAbove(path).filter((folder) => folder === '.' || !this.#packages.has(folder));
  }
}

function under(folder: string, path: string): string {
  if (path === '') return folder;
  return folder === '.' ? path : `${folder}/${path}`;
}

function firstOf(items: string[], find: (item: string) => string | undefined): string | undefined {
  for (const item of items) {
    const found = find(item);
    if (found) return found;
  }
  return undefined;
}
