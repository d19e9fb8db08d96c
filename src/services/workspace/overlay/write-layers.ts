import { lstatSync, mkdirSync, readdirSync } from 'node:fs';
import { basename, join, posix } from 'node:path';

import picomatch from 'picomatch';

import type { IndexFile } from '../../git/index-file.js';
import { isWithin } from '../../machine/paths.js';
import { fromRaw } from '../../machine/raw-paths.js';
import { NO_SUPPLIES, type Supplies } from '../dependencies.js';
import { SCRATCH_NAMES } from '../dependency-copy.js';
import { remove } from '../remove.js';
import type { Slot } from '../slot.js';
import { carryOver } from './writes.js';

/**
 * The upper layers of one slot: the first for its tree, and one for each mounted dependency. Each
 * mount gets new ones, with nothing in them but the caches.
 */
export class WriteLayers {
  readonly #isCache: (path: string) => boolean;
  #supplies = NO_SUPPLIES;
  #generation = 0;
  #removal: Promise<void> | undefined;

  constructor(
    private readonly slot: Slot,
    caches: readonly string[],
  ) {
    this.#isCache = matchAsGit(caches);
  }

  /** Whether the mounted dependencies are as they were, but for the caches that may stay. */
  areDependenciesClean(emptyCaches: boolean): boolean {
    return this.#supplies.mounted
      .flatMap((_, at) => readdirSync(this.upper(at + 1)))
      .every((name) => !emptyCaches && this.#isKeptInDependency(name));
  }

  upper(position: number, generation = this.#generation): string {
    return join(this.#folder(generation), String(position));
  }

  /**
   * Nothing may be mounted. Returns the raw paths that were kept for their names, apart from
   * those in dependencies: git has yet to say whether they are ignored.
   */
  renew(supplies: Supplies, index: IndexFile, emptyCaches: boolean): string[] {
    const [old, oldSupplies] = [this.#generation++, this.#supplies];
    this.#supplies = supplies;
    for (let at = 0; at <= supplies.mounted.length; at++)
      mkdirSync(this.upper(at), { recursive: true });
    return old === 0 || emptyCaches ? [] : this.#keepCaches(old, oldSupplies, index);
  }

  /** Starts to delete the layers that the last `renew` has replaced. */
  async dropOld(): Promise<void> {
    const old = this.#generation - 1;
    if (old === 0) return;
    await this.#removal;
    // Nobody has to wait for this. What it fails to delete goes with the pool.
    this.#removal = remove(this.#folder(old)).catch(() => undefined);
  }

  async close(): Promise<void> {
    await this.#removal;
  }

  #keepCaches(old: number, { copied, mounted }: Supplies, index: IndexFile): string[] {
    const hasSameSupplies = copied === this.#supplies.copied;
    const layers = (position: number, root = ''): { from: string; to: string } => ({
      from: join(this.upper(position, old), root),
      to: join(this.upper(position), root),
    });
    const isInDependency = (path: string): boolean =>
      copied.some((dependency) => isWithin(path, dependency.path));
    const supplied = [...this.#supplies.copied, ...this.#supplies.mounted];
    const leadsToDependency = (path: string): boolean =>
      supplied.some((dependency) => isWithin(dependency.path, path));

    // Further down, a folder with the name of a cache is as likely to be part of a package.
    for (const at of hasSameSupplies ? mounted.keys() : []) {
      carryOver(layers(at + 1), (raw) =>
        this.#isKeptInDependency(fromRaw(raw)) ? 'keep' : 'drop',
      );
    }
    const tree = layers(0, basename(this.slot.path));
    // A link in place of the workspace could lead anywhere.
    if (!lstatSync(tree.from, { throwIfNoEntry: false })?.isDirectory()) return [];
    const kept = carryOver(tree, (raw) => {
      const path = fromRaw(raw);
      if (isInDependency(path)) {
        if (!hasSameSupplies) return 'drop';
        return this.#isKeptInDependency(path) ? 'keep' : 'look inside';
      }
      if (path === '.git' || index.hasFile(raw)) return 'drop';
      // Kept whole, it could be or hold a link, which a mount would follow.
      if (leadsToDependency(path)) return 'look inside';
      return this.#isCache(path) && !index.hasFolder(raw) ? 'keep' : 'look inside';
    });
    return kept.filter((raw) => !isInDependency(fromRaw(raw)));
  }

  #isKeptInDependency(path: string): boolean {
    return this.#isCache(path) || SCRATCH_NAMES.includes(posix.basename(path));
  }

  #folder(generation: number): string {
    return join(this.slot.folder, `writes-${generation}`);
  }
}

/** As in `.gitignore`, a name matches at any depth and a path from the top, with all that is inside. */
function matchAsGit(patterns: readonly string[]): (path: string) => boolean {
  const globs = patterns
    .map((pattern) => pattern.replace(/\/+$/, ''))
    .map((pattern) => (pattern.includes('/') ? pattern.replace(/^\//, '') : `**/${pattern}`));
  return picomatch([...globs, ...globs.map((glob) => `${glob}/**`)], { dot: true });
}
