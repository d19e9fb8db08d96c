import { posix } from 'node:path';

import type { GuestEntry } from './provider.js';

export const MAX_ENTRIES = 500_000;
export const MAX_LISTING_BYTES = 128 * 2 ** 20;
const MAX_PATH_BYTES = 4095;

const KINDS = { f: 'file', d: 'folder', l: 'link' } as const;
/** An entry is this, its path and its target, each followed by a zero byte. */
const HEAD = /^([fdl]) ([0-7]{1,4}) (\d{1,15}) ([-\d./]{1,100})$/;

export const isGit = (name: string): boolean => name.toLowerCase() === '.git';

const isName = (name: string): boolean => !['', '.', '..'].includes(name) && !isGit(name);

/** Null unless it is a tree: each path is there once, after its folder, and under no link. */
export function parseListing(listing: Buffer): GuestEntry[] | null {
  const fields = listing.toString('latin1').split('\0', 3 * MAX_ENTRIES + 2);
  if (fields.pop() !== '' || fields.length % 3 !== 0) return null;
  const entries = new Map<string, GuestEntry>();
  for (let at = 0; at < fields.length; at += 3) {
    const [head = '', path = '', target = ''] = fields.slice(at, at + 3);
    const [, letter, mode = '', size, stamp = ''] = HEAD.exec(head) ?? [];
    const folder = posix.dirname(path);
    const isSound =
      letter !== undefined &&
      Math.max(path.length, target.length) <= MAX_PATH_BYTES &&
      (letter !== 'l' || target !== '') &&
      path.split('/').every(isName) &&
      !entries.has(path) &&
      (folder === '.' || entries.get(folder)?.kind === 'folder');
    if (!isSound) return null;
    const kind = KINDS[letter as keyof typeof KINDS];
    entries.set(path, {
      ...{ path, kind, target, mode: parseInt(mode, 8) & 0o777, size: Number(size) },
      stamp: kind === 'folder' ? mode : `${letter} ${size} ${stamp}`,
    });
  }
  return [...entries.values()];
}
