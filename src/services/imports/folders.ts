import { posix } from 'node:path';

import { pushTo } from '../../domain/collections.js';

/** The folders that hold `path`, from its own up to the top, which is `.`. */
export function foldersAbove(path: string): string[] {
  const folders: string[] = [];
  for (let end = path.lastIndexOf('/'); end > 0; end = path.lastIndexOf('/', end - 1)) {
    folders.push(path.slice(0, end));
  }
  return [...folders, '.'];
}

/** `a/b/c`, `b/c` and `c`. */
export function suffixesOf(path: string): string[] {
  const parts = path.split('/');
  return parts.map((_, index) => parts.slice(index).join('/'));
}

/** Where `path`, as written in a file of `folder`, leads. It never ends in a slash. */
export function pathFrom(folder: string, path: string): string {
  return posix.isAbsolute(path) ? path : posix.join(folder, path, '.');
}

/** Files by a name that several projects of one repository may each have a file for. */
export class NearestIndex {
  readonly #files = new Map<string, string[]>();
  /** For a name with several files: the one under each folder, or null if there are more. */
  readonly #byFolder = new Map<string, Map<string, string | null>>();

  /** All files must be added before the first `find`. */
  add(name: string, path: string): void {
    if (this.#files.get(name)?.at(-1) !== path) pushTo(this.#files, name, path);
  }

  has(name: string): boolean {
    return this.#files.has(name);
  }

  /** The file that shares the most folders with `from`. A tie gives none. */
  find(name: string, from: string): string | undefined {
    const files = this.#files.get(name) ?? [];
    if (files.length <= 1) return files[0];
    const byFolder = this.#byFolder.get(name) ?? onlyFileByFolder(files);
    this.#byFolder.set(name, byFolder);
    const nearest = foldersAbove(from).find((folder) => byFolder.has(folder));
    return byFolder.get(nearest ?? '.') ?? undefined;
  }
}

function onlyFileByFolder(files: readonly string[]): Map<string, string | null> {
  const only = new Map<string, string | null>();
  for (const file of files) {
    for (const folder of foldersAbove(file)) only.set(folder, only.has(folder) ? null : file);
  }
  // A file in the folder itself is nearer than those below it.
  for (const file of files) only.set(posix.dirname(file), file);
  return only;
}
