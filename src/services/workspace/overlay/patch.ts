import { lutimesSync, mkdirSync, renameSync } from 'node:fs';
import { join } from 'node:path';

import { unique } from '../../../domain/collections.js';
import { foldersOf, setsAttributes } from '../../git/deltas.js';
import type { IndexFile } from '../../git/index-file.js';
import { isWithin } from '../../machine/paths.js';
import { rawIn, toRaw } from '../../machine/raw-paths.js';
import type { Supplies } from '../dependencies.js';
import { overwrite, writeIndex } from './files.js';
import { excluding, type Slot } from '../slot.js';
import { changesBetween, Move, withStats } from './move.js';
import type { Namespace } from './namespace.js';
import { isSameSignature, signatureOf, type Signature } from './signature.js';

/** Each path costs a look at every take and capture. Past this many, a new mount is cheaper. */
const MAX_PATHS = 256;
const INDEX = '.git/index';

/**
 * What the product itself has written to an overlay's upper layer since it was mounted. To put a few
 * files right in place is much cheaper than to mount anew.
 */
export class Patch {
  commit: string;
  index: IndexFile;
  /** By raw path, how each looked once it was written. Null stands for a deletion. */
  readonly #signatures = new Map<string, Signature | null | undefined>();

  constructor(
    private readonly slot: Slot,
    private readonly namespace: Namespace,
    /** The workspace's folder in the upper layer. */
    readonly upper: string,
    below: { commit: string; index: IndexFile },
  ) {
    ({ commit: this.commit, index: this.index } = below);
  }

  get paths(): string[] {
    return [...this.#signatures.keys()];
  }

  get isFull(): boolean {
    return this.#signatures.size > MAX_PATHS;
  }

  /** Of the outermost paths in the upper layer, those that commands wrote, and what they deleted of this patch. */
  byCommands(found: readonly string[]): string[] {
    const outermost = new Set(found);
    if (outermost.has('')) return [''];
    return unique([...found, ...this.paths]).filter((path) => {
      const signature = this.#signatures.get(path);
      if (signature === null) return outermost.has(path);
      if (signature && isSameSignature(signature, signatureOf(this.upper, path))) return false;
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
      ...(await changesBetween(this.slot.origin, this.commit, commit)),
    ];
    const latest = new Map(changes.map((change) => [change.path, change]));
    if (unique([...latest.keys(), ...written]).length > MAX_PATHS) return false;
    const move = new Move(this.index, [...latest.values()]);
    // To delete from these would hide the layers that hold them.
    const below = [...supplies.copied, ...supplies.mounted].map(({ path }) => toRaw(path));
    const reachesBelow = (path: string): boolean =>
      ['.git', ...below].some((other) => isWithin(path, other) || isWithin(other, path));
    if ([...written, ...latest.keys(), ...move.gone].some(reachesBelow)) return false;

    await move.run(this.slot, this.namespace);
    if (strays.length > 0) {
      overwrite(this.slot.indexFile, this.index.only(move.changes).toBytes());
      await this.namespace.runOn(cleanBut(caches), strays);
    }
    if (latest.size > 0 || commit !== this.commit) this.#record(commit, move);
    return true;
  }

  /**
   * Takes over the index file that an intact patch has written, which Linux would otherwise copy up
   * whole at its first edit. Nothing may be mounted.
   */
  inheritIndex(from: Patch): void {
    if (!from.#signatures.has(INDEX)) return;
    mkdirSync(join(this.upper, '.git'), { recursive: true });
    renameSync(join(from.upper, INDEX), join(this.upper, INDEX));
    writeIndex(join(this.upper, INDEX), this.index, from.index);
    this.#sign(INDEX, this.upper);
  }

  #record(commit: string, { changes }: Move): void {
    const { view } = this.namespace;
    for (const { path, version } of changes) {
      if (version) this.#sign(path);
      else this.#signatures.set(path, null);
    }
    const earlier = this.index;
    this.index = this.index.with(withStats(view, changes));
    writeIndex(join(view, INDEX), this.index, earlier);
    this.#sign(INDEX);
    if (commit === this.commit) return;
    overwrite(join(view, '.git/HEAD'), `${commit}\n`);
    this.#sign('.git/HEAD');
    this.commit = commit;
  }

  /** The clock of a file system ticks slowly, and a write within one tick would leave its time as it is. */
  #sign(path: string, root = this.namespace.view): void {
    const now = new Date();
    lutimesSync(rawIn(root, path), now, now);
    this.#signatures.set(path, signatureOf(this.upper, path));
  }
}

/** What is named like a cache and is not ignored would be taken for the next user's work. */
function cleanBut(caches: readonly string[]): string {
  return `xargs -0 git clean -ffdxq ${excluding(caches)} -- <"$1"; exec xargs -0 git clean -ffdq -- <"$1"`;
}
