import { posix } from 'node:path';

import { foldersAbove, NearestIndex, pathFrom } from '../folders.js';
import type { Sources } from '../sources.js';

const MODULE = /^[ \t]*module[ \t(]\s*["`]?([^\s"`]+)/m;
/** Only `replace` has an arrow, on its own line or in a block. A local target starts with a dot. */
const REPLACE =
  /^[ \t]*(?:replace[ \t]+)?"?([^\s"]+)"?(?: +v\S+)?[ \t]+=>[ \t]*(?:"(\.[^"\n]*)"|(\.\S*))/gm;

/** The repository's `go.mod` files, which tell the folder of an import path. */
export class Modules {
  readonly #manifests = new NearestIndex();
  /** For each module's folder, the folders of itself and of what it replaces, by module path. */
  readonly #known = new Map<string, Map<string, string>>();

  constructor(sources: Sources) {
    for (const manifest of sources.matching(/(^|\/)go\.mod$/)) {
      const folder = posix.dirname(manifest);
      const text = sources.read(manifest).replace(/\/\/.*/g, '');
      const known = new Map<string, string>();
      for (const [, name = '', quoted, bare = ''] of text.matchAll(REPLACE)) {
        known.set(name, pathFrom(folder, quoted ?? bare));
      }
      const name = MODULE.exec(text)?.[1];
      if (name) {
        known.set(name, folder);
        this.#manifests.add(name, manifest);
      }
      this.#known.set(folder, known);
    }
  }

  /** The folders where the package may be, the likeliest first. */
  foldersOf(importPath: string, from: string): string[] {
    if (importPath.startsWith('.')) return [pathFrom(posix.dirname(from), importPath)];
    const own = foldersAbove(from).find((folder) => this.#known.has(folder)) ?? '.';
    const inModules = [importPath, ...foldersAbove(importPath)].flatMap((name) => {
      const manifest = this.#manifests.find(name, from);
      const folder = this.#known.get(own)?.get(name) ?? (manifest && posix.dirname(manifest));
      return folder ? [pathFrom(folder, importPath.slice(name.length + 1))] : [];
    });
    return [...inModules, posix.join(own, 'vendor', importPath)];
  }
}
