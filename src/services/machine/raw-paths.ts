// A file's name need not be UTF-8. A raw path has one latin1 character for each of its bytes.
import { lstatSync, readdirSync, type BigIntStats, type Dirent } from 'node:fs';

const BEYOND_ASCII = /[\x80-\uffff]/;

export function toRaw(path: string): string {
  return Buffer.from(path).toString('latin1');
}

export function fromRaw(raw: string): string {
  return Buffer.from(raw, 'latin1').toString();
}

/** A raw path in an ordinary folder, as `node:fs` takes it. */
export function rawIn(folder: string, raw: string): string | Buffer {
  if (!BEYOND_ASCII.test(raw)) return `${folder}/${raw}`;
  return Buffer.from(`${toRaw(folder)}/${raw}`, 'latin1');
}

/** What the folder `raw` holds, by raw paths from `root`. Null if it cannot be read. */
export function listRaw(root: string, raw: string): Map<string, Dirent> | null {
  try {
    const entries = readdirSync(rawIn(root, raw), { withFileTypes: true, encoding: 'latin1' });
    return new Map(entries.map((entry) => [raw ? `${raw}/${entry.name}` : entry.name, entry]));
  } catch {
    return null;
  }
}

/** Undefined if nothing can be found there. */
export function statRaw(root: string, raw: string): BigIntStats | undefined {
  try {
    return lstatSync(rawIn(root, raw), { bigint: true, throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}
