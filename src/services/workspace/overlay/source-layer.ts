import { constants, copyFileSync, existsSync, mkdirSync, utimesSync } from 'node:fs';
import { basename, join, posix } from 'node:path';

import type { IndexEntry, IndexFile } from '../../git/index-file.js';
import { replaceFile } from './files.js';
import type { Slot } from '../slot.js';
import { changesBetween, Move, withStats } from './move.js';
import type { Namespace } from './namespace.js';
import { rawIn } from './raw-paths.js';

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

  /** `written` are the raw paths that the upper layer had written over. Nothing may be mounted. */
  async moveTo(commit: string, written: readonly string[]): Promise<void> {
    const before = this.index;
    const overwritten = written.flatMap((path) => before.filesAt(path));
    const files = new Map(overwritten.map((file) => [file.path, file]));
    const changes = await changesBetween(this.namespace, this.commit, commit);
    for (const { path } of changes) files.delete(path);
    const renewed = [...files.values()].filter(({ version }) => isFile(version.mode));
    for (const { path } of renewed) this.#renew(path);
    this.#update(renewed);
    if (commit !== this.commit) {
      const move = new Move(this.index, changes);
      const lowers = [this.shared.tree];
      await this.namespace.mount({ target: this.slot.tree, lowers, upper: this.tree });
      await move.run(this.namespace, this.slot.indexFile);
      await this.namespace.unmount();
      this.#update(move.changes);
      replaceFile(join(this.#root, '.git/HEAD'), `${commit}\n`);
      this.commit = commit;
    }
    if (this.index !== before) replaceFile(join(this.#root, '.git/index'), this.index.toBytes());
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

function isFile(mode: string): boolean {
  return mode.startsWith('100');
}
