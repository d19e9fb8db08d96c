import { lstatSync, mkdirSync, renameSync, type Dirent } from 'node:fs';
import { posix } from 'node:path';

import type { IndexFile } from '../../git/index-file.js';
import { isWithin } from '../../machine/paths.js';
import { listRaw, rawIn, statRaw } from '../../machine/raw-paths.js';
import { isSameSignature, signatureOf, type Signature } from './signature.js';

/** The clock of file times lags by up to a tick, and a second change within one would not show. */
const SETTLED_MS = 25;

/** One folder as each part of an overlay has it. */
export interface Stack {
  view: string;
  upper: string;
  lowers: readonly string[];
}

/** Finds what was written to one upper layer. It reads a folder again only if that has changed. */
export class WriteFinder {
  readonly #listings = new Map<string, { signature: Signature; entries: [string, Dirent][] }>();

  /**
   * The raw paths, none inside another, beyond which nothing differs from `index`. They are read
   * from the upper layer, which holds only what was written. The top folder is ''.
   */
  find(stack: Stack, index: IndexFile): string[] {
    const found: string[] = [];
    const search = (folder: string): void => {
      const entries = this.#list(stack, folder);
      if (!entries) found.push(folder);
      for (const [path, entry] of entries ?? []) {
        if (entry.isDirectory() && (path === '.git' || index.hasFolder(path))) search(path);
        // A device marks a deletion.
        else if (!entry.isCharacterDevice() || index.has(path) || isWithin(path, '.git'))
          found.push(path);
      }
    };
    if (lstatSync(stack.upper, { throwIfNoEntry: false })) search('');
    return found;
  }

  /** Null if the folder has to count as a whole. */
  #list(stack: Stack, folder: string): [string, Dirent][] | null {
    const settledMs = Date.now() - SETTLED_MS;
    const [known, signature] = [
      this.#listings.get(folder),
      signatureOf(stack.upper, folder || '.'),
    ];
    if (known && isSameSignature(known.signature, signature)) return known.entries;
    const listing = isMerged(stack, folder) && listRaw(stack.upper, folder);
    // Git takes a folder with a `.git` for another repository, unless it is told all that is tracked there.
    if (!listing || listing.has(`${folder}/.git`)) return null;
    const entries = [...listing];
    if (signature && signature.ctimeMs < settledMs)
      this.#listings.set(folder, { signature, entries });
    return entries;
  }
}

/**
 * A folder that was made anew, or moved here, hides the one below, so that files are gone which the
 * upper layer says nothing about. Any other keeps the inode number of the one below.
 */
function isMerged({ view, lowers }: Stack, folder: string): boolean {
  const inode = statRaw(view, folder)?.ino;
  return inode !== undefined && lowers.some((lower) => statRaw(lower, folder)?.ino === inode);
}

/** Moves what `judge` keeps from one upper layer to a new one, and returns those raw paths. */
export function carryOver(
  { from, to }: { from: string; to: string },
  judge: (path: string) => 'keep' | 'look inside' | 'drop',
  folder = '',
): string[] {
  return [...(listRaw(from, folder) ?? [])].flatMap(([path, entry]) => {
    const verdict = entry.isCharacterDevice() ? 'drop' : judge(path);
    if (verdict === 'look inside' && entry.isDirectory())
      return carryOver({ from, to }, judge, path);
    if (verdict !== 'keep') return [];
    mkdirSync(rawIn(to, posix.dirname(path)), { recursive: true });
    renameSync(rawIn(from, path), rawIn(to, path));
    return [path];
  });
}
