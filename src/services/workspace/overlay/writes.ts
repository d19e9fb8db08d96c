import { lstatSync, mkdirSync, renameSync } from 'node:fs';
import { posix } from 'node:path';

import type { IndexFile } from '../../git/index-file.js';
import { isWithin, listRaw, rawIn, statRaw } from './raw-paths.js';

/** One folder as each part of an overlay has it. */
export interface Stack {
  view: string;
  upper: string;
  lowers: readonly string[];
}

/**
 * The raw paths, none inside another, beyond which nothing differs from `index`. They are read from
 * the upper layer, which holds only what was written. The top folder is ''.
 */
export function writtenPaths(stack: Stack, index: IndexFile, folder = ''): string[] {
  if (folder === '' && !lstatSync(stack.upper, { throwIfNoEntry: false })) return [];
  const entries = isMerged(stack, folder) && listRaw(stack.upper, folder);
  // Git takes a folder with a `.git` for another repository, unless it is told all that is tracked there.
  if (!entries || entries.has(`${folder}/.git`)) return [folder];
  return [...entries].flatMap(([path, entry]) => {
    const isKnownFolder = path === '.git' || index.hasFolder(path);
    if (entry.isDirectory() && isKnownFolder) return writtenPaths(stack, index, path);
    // A device marks a deletion.
    return entry.isCharacterDevice() && !index.has(path) && !isWithin(path, '.git') ? [] : [path];
  });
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
