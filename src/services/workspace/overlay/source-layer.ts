import { constants, copyFileSync, existsSync, lstatSync, mkdirSync, utimesSync } from 'node:fs';
import { basename, join, posix } from 'node:path';

import { unique } from '../../../domain/collections.js';
import { foldersOf, parseDiffs, RAW_DIFF, type Delta } from '../../git/deltas.js';
import type { IndexEntry, IndexFile } from '../../git/index-file.js';
import { replaceFile } from '../remove.js';
import type { Slot } from '../slot.js';
import type { Namespace } from './namespace.js';
import { rawIn } from './raw-paths.js';

/** The checkout under all overlays. It never changes. */
export interface SharedCheckout {
  commit: string;
  tree: string;
  index: IndexFile;
}

const CHECK_OUT =
  '[ ! -s "$1" ] || xargs -0 rm -rf -- <"$1"; exec git checkout-index --all --force';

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

  /** `written` are the raw paths that commands have written over. Nothing may be mounted. */
  async moveTo(commit: string, written: readonly string[]): Promise<void> {
    const before = this.index;
    const overwritten = written.flatMap((path) => before.filesAt(path));
    this.#update(overwritten.filter(({ version }) => isFile(version.mode)).map(this.#renew));
    if (commit !== this.commit) {
      const { bytes } = await this.slot.git.run(['diff-tree', ...RAW_DIFF, this.commit, commit]);
      const [deltas = []] = parseDiffs(bytes.toString('latin1'));
      await this.#checkOut(deltas);
      replaceFile(join(this.#root, '.git/HEAD'), `${commit}\n`);
      this.commit = commit;
    }
    if (this.index !== before) replaceFile(join(this.#root, '.git/index'), this.index.toBytes());
  }

  readonly #renew = (file: IndexEntry): IndexEntry => {
    const own = rawIn(this.#root, file.path);
    if (existsSync(own)) {
      utimesSync(own, new Date(), new Date());
    } else {
      mkdirSync(rawIn(this.#root, posix.dirname(file.path)), { recursive: true });
      copyFileSync(rawIn(this.#sharedRoot, file.path), own, constants.COPYFILE_FICLONE);
    }
    return file;
  };

  /** Writes through a mount, so that Linux marks what is deleted and filters see the whole tree. */
  async #checkOut(deltas: readonly Delta[]): Promise<void> {
    const entries = deltas.map(({ path, after }) => ({ path, version: after }));
    const next = this.index.with(entries);
    // Git takes attributes from the index only where it finds no file.
    const gone = deltas
      .filter(({ path, after }) => !after || posix.basename(path) === '.gitattributes')
      .map(({ path }) => foldersOf(path).find((folder) => !next.hasFolder(folder)) ?? path);
    replaceFile(this.slot.indexFile, next.only(entries).toBytes());
    const lowers = [this.shared.tree];
    await this.namespace.mount({ target: this.slot.tree, lowers, upper: this.tree });
    await this.namespace.runOn(CHECK_OUT, unique(gone));
    await this.namespace.unmount();
    this.#update(entries);
  }

  /** With the stats of the files, `git status` in the workspace need not read them. */
  #update(entries: readonly IndexEntry[]): void {
    if (entries.length === 0) return;
    const options = { bigint: true, throwIfNoEntry: false } as const;
    this.index = this.index.with(
      entries.map((entry) =>
        entry.version
          ? { ...entry, stats: lstatSync(rawIn(this.#root, entry.path), options) }
          : entry,
      ),
    );
  }
}

function isFile(mode: string): boolean {
  return mode.startsWith('100');
}
