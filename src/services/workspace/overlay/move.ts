import { posix } from 'node:path';

import { unique } from '../../../domain/collections.js';
import { foldersOf, setsAttributes } from '../../git/deltas.js';
import type { IndexEntry, IndexFile } from '../../git/index-file.js';
import { statRaw } from '../../machine/raw-paths.js';
import type { Origin } from '../origin.js';
import type { Slot } from '../slot.js';
import { overwrite } from './files.js';
import type { Namespace } from './namespace.js';
import { writePlainFiles } from './plain-files.js';

/** Git refuses to check out the names that lead elsewhere, or that some disk takes for `.git`. */
const MAY_MEAN_GIT = /^\.\.?$|^\.?git|[^ -~]|\\/i;
const CHECK_OUT =
  '[ ! -s "$1" ] || xargs -0 rm -rf -- <"$1"; exec git checkout-index --all --force';

/** What to write and to delete to get from one commit to another, by raw paths. */
export async function changesBetween(
  { store }: Origin,
  from: string,
  to: string,
): Promise<IndexEntry[]> {
  if (from === to) return [];
  return (await store.reader.diff(from, to)).map(({ path, after }) => ({ path, version: after }));
}

/** Some files to check out or to delete, without a look at any other. */
export class Move {
  /** The paths to clear first, with the folders that they leave empty. */
  readonly gone: string[];

  constructor(
    private readonly index: IndexFile,
    readonly changes: readonly IndexEntry[],
  ) {
    // Git takes attributes from the index only where it finds no file.
    const gone = changes.filter(
      ({ path, version }) => !version || (setsAttributes(path) && index.hasFile(path)),
    );
    const next = gone.length > 0 ? index.with(changes) : index;
    this.gone = unique(
      gone.map(({ path }) => foldersOf(path).find((folder) => !next.hasFolder(folder)) ?? path),
    );
  }

  /** It works through a mount, so that Linux marks what is deleted and filters see the whole tree. */
  async run({ origin, indexFile }: Slot, namespace: Namespace): Promise<void> {
    const left = this.#isInPlace()
      ? await writePlainFiles(origin, namespace, this.changes)
      : this.changes;
    if (left.length === 0) return;
    overwrite(indexFile, this.index.only(left).toBytes());
    await namespace.runOn(CHECK_OUT, this.gone);
  }

  /** Whether it only writes into folders that are there, under the attributes that hold there. */
  #isInPlace(): boolean {
    const { index } = this;
    const hasFolder = (path: string): boolean =>
      !path.includes('/') || index.hasFolder(posix.dirname(path));
    return this.changes.every(
      ({ path, version }) =>
        version &&
        !setsAttributes(path) &&
        (index.hasFile(path) ||
          (hasFolder(path) && !index.hasFolder(path) && !MAY_MEAN_GIT.test(posix.basename(path)))),
    );
  }
}

/** With the stats of the files in `root`, git in the workspace need not read them. */
export function withStats(root: string, entries: readonly IndexEntry[]): IndexEntry[] {
  return entries.map((entry) => ({ ...entry, stats: statRaw(root, entry.path) }));
}
