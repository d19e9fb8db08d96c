import { posix } from 'node:path';

import { unique } from '../../../domain/collections.js';
import { foldersOf, parseDiffs, RAW_DIFF } from '../../git/deltas.js';
import type { IndexEntry, IndexFile } from '../../git/index-file.js';
import { overwrite } from './files.js';
import type { Namespace } from './namespace.js';
import { statRaw } from './raw-paths.js';

const CHECK_OUT =
  '[ ! -s "$1" ] || xargs -0 rm -rf -- <"$1"; exec git checkout-index --all --force';

/** What to write and to delete to get from one commit to another, by raw paths. */
export async function changesBetween(
  namespace: Namespace,
  from: string,
  to: string,
): Promise<IndexEntry[]> {
  if (from === to) return [];
  const bytes = await namespace.ask(`exec git diff-tree ${RAW_DIFF.join(' ')} "$@"`, [from, to]);
  const [deltas = []] = parseDiffs(bytes.toString('latin1'));
  return deltas.map(({ path, after }) => ({ path, version: after }));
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
  async run(namespace: Namespace, indexFile: string): Promise<void> {
    overwrite(indexFile, this.index.only(this.changes).toBytes());
    if (this.changes.length > 0) await namespace.runOn(CHECK_OUT, this.gone);
  }
}

/** With the stats of the files in `root`, git in the workspace need not read them. */
export function withStats(root: string, entries: readonly IndexEntry[]): IndexEntry[] {
  return entries.map((entry) => ({ ...entry, stats: statRaw(root, entry.path) }));
}

export function setsAttributes(path: string): boolean {
  return posix.basename(path) === '.gitattributes';
}
