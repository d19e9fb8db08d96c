import { readdirSync } from 'node:fs';
import { join, relative } from 'node:path';

import { ResolverFactory } from 'oxc-resolver';

import { foldersAbove } from '../folders.js';
import type { Edge } from '../scanner.js';
import type { Request } from './requests.js';

const EXTENSIONS = ['.ts', '.tsx', '.js', '.jsx', '.mts', '.cts', '.mjs', '.cjs', '.d.ts', '.json'];

const ALIASES = new Map([
  ['.js', ['.js', '.ts', '.tsx', '.d.ts']],
  ['.jsx', ['.jsx', '.tsx']],
  ['.mjs', ['.mjs', '.mts']],
  ['.cjs', ['.cjs', '.cts']],
]);

export const RESOLUTION = {
  extensions: EXTENSIONS,
  extensionAlias: Object.fromEntries(ALIASES),
  conditionNames: ['source', 'import', 'require', 'node', 'default'],
};

const UNALIASED = ['', ...EXTENSIONS];

/** Goes up, then down, by names that hold no query or fragment and that have one spelling. */
const PLAIN_RELATIVE = /^(?:\.\/|(?:\.\.\/)+)(?:\w[\w.-]*\/)*\w[\w.-]*$/;

/** A folder's entries by their names in lower case. Null is for all that only oxc can judge. */
type Folder = Map<string, { name: string; path: string; isFile: boolean } | null>;

/** The folder of the latest importer. Files come folder by folder, and ask for much the same. */
interface Place {
  prefix: string;
  /** Which tsconfig holds, if any, can differ between the files of one folder. */
  hasTsconfig: boolean;
  /** What each specifier leads to without a tsconfig. */
  targets: Map<string, string | undefined>;
}

/**
 * Finds the file that a specifier names. Most are plain relative paths, and are looked up in
 * listings of their folders, since oxc would ask the file system about each candidate. A miss, a
 * symlink, and a name that differs in case alone are left to oxc.
 */
export class Resolver {
  readonly #withTsconfig = new ResolverFactory({ ...RESOLUTION, tsconfig: 'auto' });
  /** A tsconfig that cannot be loaded fails every request, also those that do not need it. */
  readonly #plain = new ResolverFactory(RESOLUTION);
  readonly #folders = new Map<string, Folder | null>();
  #place: Place | undefined;

  constructor(private readonly root: string) {}

  /** `importer` and the edges are paths from the root. A request that leads nowhere has no edge. */
  edgesOf(importer: string, requests: readonly Request[]): Edge[] {
    const edges: Edge[] = [];
    for (const [specifier, strength] of requests) {
      const target = this.#resolve(importer, specifier);
      if (target) edges.push([target, strength]);
    }
    return edges;
  }

  #resolve(importer: string, specifier: string): string | undefined {
    const listed = PLAIN_RELATIVE.test(specifier) && this.#lookUp(importer, specifier);
    if (listed) return listed;
    const place = this.#placeOf(importer);
    const target =
      (place.hasTsconfig
        ? this.#withTsconfig.resolveFileSync(join(this.root, importer), specifier).path
        : undefined) ?? this.#withoutTsconfig(place, specifier);
    return target && relative(this.root, target);
  }

  #placeOf(importer: string): Place {
    const prefix = importer.slice(0, importer.lastIndexOf('/') + 1);
    if (this.#place?.prefix === prefix) return this.#place;
    const hasTsconfig = foldersAbove(importer).some(
      (above) => this.#folder(above === '.' ? '' : `${above}/`)?.has('tsconfig.json') !== false,
    );
    return (this.#place = { prefix, hasTsconfig, targets: new Map() });
  }

  #withoutTsconfig({ prefix, targets }: Place, specifier: string): string | undefined {
    if (specifier.startsWith('node:')) return undefined;
    if (!targets.has(specifier))
      targets.set(specifier, this.#plain.sync(join(this.root, prefix, '.'), specifier).path);
    return targets.get(specifier);
  }

  #lookUp(importer: string, specifier: string): string | undefined {
    let [end, start] = [importer.lastIndexOf('/') + 1, specifier.startsWith('./') ? 2 : 0];
    for (; specifier.startsWith('../', start); start += 3) {
      if (end === 0) return undefined;
      end = importer.lastIndexOf('/', end - 2) + 1;
    }
    const nameAt = specifier.lastIndexOf('/') + 1;
    const folder = this.#folder(importer.slice(0, end) + specifier.slice(start, nameAt));
    const name = specifier.slice(nameAt);
    const dot = name.lastIndexOf('.');
    const aliases = dot > 0 ? ALIASES.get(name.slice(dot)) : undefined;
    const stem = aliases ? name.slice(0, dot) : name;
    for (const extension of aliases ?? UNALIASED) {
      const candidate = stem + extension;
      const entry = folder?.get(candidate.toLowerCase());
      if (entry === undefined) continue;
      return entry?.isFile && entry.name === candidate ? entry.path : undefined;
    }
    return undefined;
  }

  /** `prefix` is empty or ends in a slash. It is null unless it names real folders all the way. */
  #folder(prefix: string): Folder | null {
    let folder = this.#folders.get(prefix);
    if (folder !== undefined) return folder;
    folder = prefix === '' || this.#isRealFolder(prefix) ? this.#list(prefix) : null;
    this.#folders.set(prefix, folder);
    return folder;
  }

  #isRealFolder(prefix: string): boolean {
    const nameAt = prefix.lastIndexOf('/', prefix.length - 2) + 1;
    const name = prefix.slice(nameAt, -1);
    const entry = this.#folder(prefix.slice(0, nameAt))?.get(name.toLowerCase());
    return entry?.isFile === false && entry.name === name;
  }

  #list(prefix: string): Folder {
    const folder: Folder = new Map();
    for (const entry of readdirSync(join(this.root, prefix), { withFileTypes: true })) {
      const [{ name }, isFile] = [entry, entry.isFile()];
      const key = name.toLowerCase();
      const isClear = (isFile || entry.isDirectory()) && !folder.has(key);
      folder.set(key, isClear ? { name, path: prefix + name, isFile } : null);
    }
    return folder;
  }
}
