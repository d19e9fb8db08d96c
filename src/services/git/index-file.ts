import { createHash } from 'node:crypto';
import { readFileSync, type BigIntStats } from 'node:fs';

import { must } from '../../domain/collections.js';
import type { Version } from './deltas.js';
import { SparseList } from './sparse-list.js';

export interface IndexEntry {
  path: string;
  /** Null takes the path out. */
  version: Version | null;
  /** Without these, git has to read the file to know whether it has changed. */
  stats?: BigIntStats;
}

/** The file that was read. All indexes that are made from it share this. */
interface Source {
  hash: string;
  bytes: Buffer;
  /** Where each entry starts, and where the last one ends. */
  offsets: readonly number[];
}

/** The position of an entry in the source, or the bytes of a new one as latin1 text, which takes less memory. */
type Entry = number | string;

/** What has to be written into the file of one index to make it that of another. */
export interface IndexEdit {
  offset: number;
  bytes: Buffer;
}

/** The entries in their order. Indexes that differ only in the versions of some files share this. */
interface Order {
  entries: readonly Entry[];
  /** The source's own. Its file also has extensions and a checksum, which an edit would outdate. */
  isRead?: true;
  /** Where each entry starts in the file, once that is needed. */
  offsets?: readonly number[];
  /** The folders that have been found in it so far. */
  folders?: Set<string>;
}

/**
 * To hash a larger index would cost more than all else that a leaf does. Zeros stand for "no
 * checksum", as they do under git's own `index.skipHash`.
 */
const MAX_HASHED_ENTRIES = 10_000;
const HEADER_BYTES = 12;
const STAT_BYTES = 40;
const MODE_AT = 24;
const MAX_NAME_LENGTH = 0xfff;
const NS_PER_SECOND = 1_000_000_000n;

/**
 * A git index of version 2 (see `man gitformat-index`), held in memory. Git reads and writes a whole
 * index for any change to it, so work on a few files of a large repository goes through an index of
 * those files alone, which this makes. Paths are bytes, as latin1 text, and so sort as git's do.
 */
export class IndexFile {
  private constructor(
    private readonly source: Source,
    private readonly order: Order,
    /** By position, the entries that stand in for those of `order`. */
    private readonly replaced = new SparseList<string>(),
  ) {}

  static read(file: string, hash: string): IndexFile {
    const bytes = readFileSync(file);
    if (bytes.readUInt32BE(4) !== 2) throw new Error(`${file} is no git index of version 2`);
    const [nameAt, offsets, entries] = [nameOffset(hash), [HEADER_BYTES], [] as number[]];
    for (let at = HEADER_BYTES, left = bytes.readUInt32BE(8); left > 0; left--) {
      at += padded(bytes.indexOf(0, at + nameAt) - at);
      entries.push(entries.length);
      offsets.push(at);
    }
    return new IndexFile({ hash, bytes, offsets }, { entries, isRead: true });
  }

  hasFile(path: string): boolean {
    return this.#pathAt(this.#seek(path)) === path;
  }

  hasFolder(path: string): boolean {
    const known = (this.order.folders ??= new Set());
    if (!known.has(path) && this.#pathAt(this.#seek(`${path}/`))?.startsWith(`${path}/`))
      known.add(path);
    return known.has(path);
  }

  versionOf(path: string): Version | undefined {
    const at = this.#seek(path);
    return this.#pathAt(at) === path ? this.#versionAt(at) : undefined;
  }

  has(path: string): boolean {
    return this.hasFile(path) || this.hasFolder(path);
  }

  /** The file at `path`, or those in that folder. The top folder is ''. */
  filesAt(path: string): { path: string; version: Version }[] {
    const [from, to] = this.#rangeOf(path);
    return Array.from({ length: to - from }, (_, offset) => ({
      path: must(this.#pathAt(from + offset)),
      version: this.#versionAt(from + offset),
    }));
  }

  /** No path may come twice. */
  with(changes: readonly IndexEntry[]): IndexFile {
    const replaced: [number, string][] = [];
    for (const { path, version, stats } of changes) {
      const at = this.#seek(path);
      if (!version || this.#pathAt(at) !== path) return this.#rebuiltWith(changes);
      replaced.push([at, this.#encode(path, version, stats)]);
    }
    return new IndexFile(this.source, this.order, this.replaced.with(replaced));
  }

  /** An index of the same repository that holds nothing else. */
  only(entries: readonly IndexEntry[]): IndexFile {
    return new IndexFile(this.source, { entries: [] }).with(entries);
  }

  toBytes(): Buffer {
    const entries = this.#entries();
    const header = Buffer.from('DIRC\0\0\0\x02\0\0\0\0');
    header.writeUInt32BE(entries.length, 8);
    const parts: Buffer[] = [header];
    for (let at = 0; at < entries.length; at++) {
      const first = must(entries[at]);
      // Entries that are still neighbours are copied as one.
      let count = 1;
      while (typeof first === 'number' && entries[at + 1] === first + count) {
        at++;
        count++;
      }
      parts.push(this.#bytesOf(first, count));
    }
    const hash = createHash(this.source.hash);
    if (!this.#isHashed) return Buffer.concat([...parts, hash.digest().fill(0)]);
    for (const part of parts) hash.update(part);
    return Buffer.concat([...parts, hash.digest()]);
  }

  /** What turns the file of a related index into its own. Null if that takes a new file. */
  editsSince(earlier: IndexFile): IndexEdit[] | null {
    const isAsRead = earlier.order.isRead && earlier.replaced.isEmpty;
    if (earlier.order !== this.order || isAsRead || this.#isHashed) return null;
    const offsets = (this.order.offsets ??= this.#offsets());
    return this.replaced
      .differences(earlier.replaced)
      .map((at) => ({ offset: must(offsets[at]), bytes: this.#bytesOf(this.#entryAt(at)) }));
  }

  get #isHashed(): boolean {
    return this.order.entries.length <= MAX_HASHED_ENTRIES;
  }

  #offsets(): number[] {
    const { offsets } = this.source;
    let end = HEADER_BYTES;
    return this.order.entries.map((entry) => {
      const start = end;
      end +=
        typeof entry === 'number' ? must(offsets[entry + 1]) - must(offsets[entry]) : entry.length;
      return start;
    });
  }

  #entryAt(position: number): Entry {
    return this.replaced.at(position) ?? must(this.order.entries[position]);
  }

  #versionAt(position: number): Version {
    const bytes = this.#bytesOf(this.#entryAt(position));
    const oid = bytes.toString('hex', STAT_BYTES, nameOffset(this.source.hash) - 2);
    return { mode: bytes.readUInt32BE(MODE_AT).toString(8), oid };
  }

  #entries(): Entry[] {
    const entries = this.order.entries.slice();
    for (const at of this.replaced.differences()) entries[at] = this.#entryAt(at);
    return entries;
  }

  #rebuiltWith(changes: readonly IndexEntry[]): IndexFile {
    const [old, entries] = [this.#entries(), [] as Entry[]];
    let next = 0;
    const keepUpTo = (end: number): void => {
      while (next < end) entries.push(must(old[next++]));
    };
    for (const { path, version, stats } of changes.toSorted((a, b) => (a.path < b.path ? -1 : 1))) {
      const at = this.#seek(path);
      keepUpTo(at);
      if (version) entries.push(this.#encode(path, version, stats));
      if (this.#pathAt(at) === path) next++;
    }
    keepUpTo(old.length);
    return new IndexFile(this.source, { entries });
  }

  #bytesOf(entry: Entry, count = 1): Buffer {
    const { bytes, offsets } = this.source;
    return typeof entry === 'number'
      ? bytes.subarray(offsets[entry], offsets[entry + count])
      : Buffer.from(entry, 'latin1');
  }

  #rangeOf(path: string): [from: number, to: number] {
    if (path === '') return [0, this.order.entries.length];
    const at = this.#seek(path);
    // The byte after "/" is "0".
    return this.#pathAt(at) === path
      ? [at, at + 1]
      : [this.#seek(`${path}/`), this.#seek(`${path}0`)];
  }

  /** The position of the first entry that does not sort before `path`. */
  #seek(path: string): number {
    let [low, high] = [0, this.order.entries.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (this.#sortsBefore(must(this.order.entries[middle]), path)) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  /** It makes no text of a name in the source, which would be most of the cost of a search. */
  #sortsBefore(entry: Entry, path: string): boolean {
    if (typeof entry !== 'number') return this.#pathOf(entry) < path;
    const { bytes, offsets, hash } = this.source;
    const nameAt = must(offsets[entry]) + nameOffset(hash);
    for (let at = 0; at < path.length; at++) {
      const difference = (bytes[nameAt + at] ?? 0) - path.charCodeAt(at);
      if (difference !== 0) return difference < 0;
    }
    return false;
  }

  #pathAt(position: number): string | undefined {
    const entry = this.order.entries[position];
    return entry === undefined ? undefined : this.#pathOf(entry);
  }

  #pathOf(entry: Entry): string {
    const { bytes, offsets, hash } = this.source;
    if (typeof entry !== 'number')
      return entry.slice(nameOffset(hash), entry.indexOf('\0', nameOffset(hash)));
    const nameAt = must(offsets[entry]) + nameOffset(hash);
    return bytes.toString('latin1', nameAt, bytes.indexOf(0, nameAt));
  }

  #encode(path: string, { mode, oid }: Version, stats?: BigIntStats): string {
    const nameAt = nameOffset(this.source.hash);
    const bytes = Buffer.allocUnsafe(padded(nameAt + path.length)).fill(0);
    for (const [field, value] of (stats ? statFields(stats) : []).entries()) {
      bytes.writeUInt32BE(Number(BigInt.asUintN(32, value)), 4 * field);
    }
    bytes.writeUInt32BE(parseInt(mode, 8), MODE_AT);
    bytes.write(oid, STAT_BYTES, 'hex');
    bytes.writeUInt16BE(Math.min(path.length, MAX_NAME_LENGTH), nameAt - 2);
    bytes.write(path, nameAt, 'latin1');
    return bytes.toString('latin1');
  }
}

function statFields({ ctimeNs, mtimeNs, dev, ino, mode, uid, gid, size }: BigIntStats): bigint[] {
  const times = [ctimeNs, mtimeNs].flatMap((ns) => [ns / NS_PER_SECOND, ns % NS_PER_SECOND]);
  return [...times, dev, ino, mode, uid, gid, size];
}

/** The name follows the stats, the object id and two bytes of flags. */
function nameOffset(hash: string): number {
  return STAT_BYTES + (hash === 'sha1' ? 20 : 32) + 2;
}

/** An entry ends in one to eight zero bytes. */
function padded(length: number): number {
  return (length + 8) & ~7;
}
