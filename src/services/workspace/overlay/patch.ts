import { lutimesSync } from 'node:fs';
import { join } from 'node:path';

import { unique } from '../../../domain/collections.js';
import { singleQuote } from '../../../domain/wording.js';
import { foldersOf } from '../../git/deltas.js';
import type { IndexFile } from '../../git/index-file.js';
import type { Supplies } from '../dependencies.js';
import { replaceFile } from './files.js';
import type { Slot } from '../slot.js';
import { changesBetween, Move, setsAttributes, withStats } from './move.js';
import type { Namespace } from './namespace.js';
import { isWithin, rawIn, statRaw, toRaw } from './raw-paths.js';

/** Each path costs a look at every take and capture. Past this many, a new mount is cheaper. */
const MAX_PATHS = 128;

/**
 * What the product itself has written to an overlay's upper layer since it was mounted. To put a few
 * files right in place is much cheaper than to mount anew.
 */
export class Patch {
  commit: string;
  index: IndexFile;
  /** By raw path, how each looked once it was written. Null stands for a deletion. */
  readonly #signatures = new Map<string, string | null>();

  constructor(
    private readonly slot: Slot,
    private readonly namespace: Namespace,
    /** The workspace's folder in the upper layer. */
    private readonly upper: string,
    below: { commit: string; index: IndexFile },
  ) {
    ({ commit: this.commit, index: this.index } = below);
  }

  get paths(): string[] {
    return [...this.#signatures.keys()];
  }

  /** Of the outermost paths in the upper layer, those that commands wrote, and what they deleted of this patch. */
  byCommands(found: readonly string[]): string[] {
    const outermost = new Set(found);
    if (outermost.has('')) return [''];
    return unique([...found, ...this.paths]).filter((path) => {
      const signature = this.#signatures.get(path);
      if (signature === null) return outermost.has(path);
      if (signature && signature === signatureOf(this.upper, path)) return false;
      return !foldersOf(path).some((folder) => outermost.has(folder));
    });
  }

  /** Undoes `written` and moves to `commit`. It resolves to false, and does nothing, if that takes a new mount. */
  async extend(
    commit: string,
    written: readonly string[],
    { supplies, caches }: { supplies: Supplies; caches: readonly string[] },
  ): Promise<boolean> {
    const strays = written.filter((path) => !this.index.hasFile(path));
    // Strays are cleared last, so the files would be checked out under their attributes.
    if (strays.some((path) => path === '' || this.index.hasFolder(path) || setsAttributes(path)))
      return false;
    const changes = [
      ...written.flatMap((path) => this.index.filesAt(path)),
      ...(await changesBetween(this.namespace, this.commit, commit)),
    ];
    const latest = new Map(changes.map((change) => [change.path, change]));
    if (unique([...this.paths, ...latest.keys(), ...written]).length > MAX_PATHS) return false;
    const move = new Move(this.index, [...latest.values()]);
    // To delete from these would hide the layers that hold them.
    const below = [...supplies.copied, ...supplies.mounted].map(({ path }) => toRaw(path));
    const reachesBelow = (path: string): boolean =>
      ['.git', ...below].some((other) => isWithin(path, other) || isWithin(other, path));
    if ([...written, ...latest.keys(), ...move.gone].some(reachesBelow)) return false;

    if (latest.size + strays.length > 0) await move.run(this.namespace, this.slot.indexFile);
    if (strays.length > 0) await this.namespace.runOn(cleanBut(caches), strays);
    if (latest.size > 0 || commit !== this.commit) this.#record(commit, move);
    return true;
  }

  #record(commit: string, { changes }: Move): void {
    const { view } = this.namespace;
    for (const { path, version } of changes) {
      if (version) this.#sign(path);
      else this.#signatures.set(path, null);
    }
    this.index = this.index.with(withStats(view, changes));
    this.commit = commit;
    replaceFile(join(view, '.git/index'), this.index.toBytes());
    replaceFile(join(view, '.git/HEAD'), `${commit}\n`);
    for (const path of ['.git/index', '.git/HEAD']) this.#sign(path);
  }

  /** The clock of a file system ticks slowly, and a write within one tick would leave its time as it is. */
  #sign(path: string): void {
    const now = new Date();
    lutimesSync(rawIn(this.namespace.view, path), now, now);
    this.#signatures.set(path, signatureOf(this.upper, path));
  }
}

/** It is empty where it cannot tell, as on a disk that keeps whole seconds. */
function signatureOf(root: string, path: string): string {
  const stats = statRaw(root, path);
  if (!stats || stats.mtimeNs % 1_000_000_000n === 0n) return '';
  return `${stats.ino} ${stats.mode} ${stats.size} ${stats.mtimeNs} ${stats.ctimeNs}`;
}

/** What is named like a cache and is not ignored would be taken for the next user's work. */
function cleanBut(caches: readonly string[]): string {
  const kept = caches.map((pattern) => singleQuote(`--exclude=${pattern}`)).join(' ');
  return `xargs -0 git clean -ffdxq ${kept} -- <"$1"; exec xargs -0 git clean -ffdq -- <"$1"`;
}
