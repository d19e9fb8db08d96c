import { constants, copyFileSync, existsSync, mkdirSync, renameSync, utimesSync } from 'node:fs';
import { basename, join, posix } from 'node:path';

import { unique } from '../../../domain/collections.js';
import { setsAttributes } from '../../git/deltas.js';
import type { IndexEntry, IndexFile } from '../../git/index-file.js';
import { rawIn } from '../../machine/raw-paths.js';
import { replaceFile, writeIndex } from './files.js';
import type { Slot } from '../slot.js';
import { changesBetween, Move, withStats } from './move.js';
import type { Namespace } from './namespace.js';
import { isFile } from './plain-files.js';

/** The checkout under all overlays. It never changes. */
export interface SharedCheckout {
  commit: string;
  tree: string;
  index: IndexFile;
}

/**
 * The layer that turns the shared checkout into one slot's commit, down to the HEAD and the index
 * of its `.git`. Each slot has its own, because build tools go by time: a file has to look new
 * whenever it differs from what this slot's caches were built from.
 */
export class SourceLayer {
  readonly tree: string;
  commit: string;
  index: IndexFile;
  readonly #root: string;
  readonly #sharedRoot: string;

  constructor(
    private readonly slot: Slot,
    private readonly namespace: Namespace,
    private readonly shared: SharedCheckout,
  ) {
    ({ commit: this.commit, index: this.index } = shared);
    this.tree = join(slot.folder, 'source');
    this.#root = join(this.tree, basename(slot.path));
    this.#sharedRoot = join(shared.tree, basename(slot.path));
    mkdirSync(join(this.#root, '.git'), { recursive: true });
  }

  /**
   * `written` are the raw paths that the upper layer had written over. `patched` is the workspace's
   * folder in that layer, if it holds exactly `commit`. Nothing may be mounted.
   */
  async moveTo(commit: string, written: readonly string[], patched?: string): Promise<void> {
    const before = this.index;
    const overwritten = written.flatMap((path) => before.filesAt(path));
    const files = new Map(overwritten.map((file) => [file.path, file]));
    const changes = await changesBetween(this.slot.origin, this.commit, commit);
    for (const { path } of changes) files.delete(path);
    const renewed = [...files.values()].filter(({ version }) => isFile(version.mode));
    for (const { path } of renewed) this.#renew(path);
    this.#update(renewed);
    const left = patched ? this.#takeFrom(patched, changes) : changes;
    if (left.length > 0) await this.#checkOut(left);
    if (commit !== this.commit) replaceFile(join(this.#root, '.git/HEAD'), `${commit}\n`);
    this.commit = commit;
    if (this.index !== before) writeIndex(join(this.#root, '.git/index'), this.index, before);
  }

  /** To move a file down takes no mount, and less time than to write it. Returns the other changes. */
  #takeFrom(patched: string, changes: readonly IndexEntry[]): readonly IndexEntry[] {
    // Files that were written before the attributes changed have to be written again.
    if (changes.some(({ path }) => setsAttributes(path))) return changes;
    const isReady = ({ path, version }: IndexEntry): boolean =>
      version !== null && isFile(version.mode) && isFile(this.index.versionOf(path)?.mode ?? '');
    const ready = changes.filter(isReady);
    for (const folder of unique(ready.map(({ path }) => posix.dirname(path))))
      mkdirSync(rawIn(this.#root, folder), { recursive: true });
    for (const { path } of ready) renameSync(rawIn(patched, path), rawIn(this.#root, path));
    this.#update(ready);
    return changes.filter((change) => !isReady(change));
  }

  async #checkOut(changes: readonly IndexEntry[]): Promise<void> {
    const lowers = [this.shared.tree];
    await this.namespace.mount({ target: this.slot.tree, lowers, upper: this.tree });
    await new Move(this.index, changes).run(this.slot, this.namespace);
    await this.namespace.unmount();
    this.#update(changes);
  }

  #renew(path: string): void {
    const own = rawIn(this.#root, path);
    if (existsSync(own)) return utimesSync(own, new Date(), new Date());
    mkdirSync(rawIn(this.#root, posix.dirname(path)), { recursive: true });
    copyFileSync(rawIn(this.#sharedRoot, path), own, constants.COPYFILE_FICLONE);
  }

  #update(entries: readonly IndexEntry[]): void {
    if (entries.length > 0) this.index = this.index.with(withStats(this.#root, entries));
  }
}
