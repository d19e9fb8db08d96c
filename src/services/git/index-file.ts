import { createHash } from 'node:crypto';
import { readFileSync, type BigIntStats } from 'node:fs';

import { must } from '../../domain/collections.js';
import type { Version } from './deltas.js';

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

/** The position of an entry in the source, or the bytes of a new one. */
type Entry = number | Buffer;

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
    private readonly entries: readonly Entry[],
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
    return new IndexFile({ hash, bytes, offsets }, entries);
  }

  hasFile(path: string): boolean {
    return this.#pathAt(this.#seek(path)) === path;
  }

  hasFolder(path: string): boolean {
    return this.#pathAt(this.#seek(`${path}/`))?.startsWith(`${path}/`) ?? false;
  }

  has(path: string): boolean {
    return this.hasFile(path) || this.hasFolder(path);
  }

  /** The file at `path`, or those in that folder. The top folder is ''. */
  filesAt(path: string): { path: string; version: Version }[] {
    const [from, to] = this.#rangeOf(path);
    return this.entries.slice(from, to).map((entry, offset) => {
      const bytes = this.#bytesOf(entry);
      const mode = bytes.readUInt32BE(MODE_AT).toString(8);
      const oid = bytes.toString('hex', STAT_BYTES, nameOffset(this.source.hash) - 2);
      return { path: must(this.#pathAt(from + offset)), version: { mode, oid } };
    });
  }

  /** No path may come twice. */
  with(changes: readonly IndexEntry[]): IndexFile {
    const runs: (readonly Entry[])[] = [];
    let next = 0;
    for (const { path, version, stats } of changes.toSorted((a, b) => (a.path < b.path ? -1 : 1))) {
      const at = this.#seek(path);
      runs.push(this.entries.slice(next, at), version ? [this.#encode(path, version, stats)] : []);
      next = this.#pathAt(at) === path ? at + 1 : at;
    }
    runs.push(this.entries.slice(next));
    const entries: Entry[] = [];
    for (const run of runs) for (const entry of run) entries.push(entry);
    return new IndexFile(this.source, entries);
  }

  /** An index of the same repository that holds nothing else. */
  only(entries: readonly IndexEntry[]): IndexFile {
    return new IndexFile(this.source, []).with(entries);
  }

  toBytes(): Buffer {
    const header = Buffer.from('DIRC\0\0\0\x02\0\0\0\0');
    header.writeUInt32BE(this.entries.length, 8);
    const parts: Buffer[] = [header];
    for (let at = 0; at < this.entries.length; at++) {
      const first = must(this.entries[at]);
      // Entries that are still neighbours are copied as one.
      let count = 1;
      while (typeof first === 'number' && this.entries[at + 1] === first + count) {
        at++;
        count++;
      }
      parts.push(this.#bytesOf(first, count));
    }
    const hash = createHash(this.source.hash);
    for (const part of parts) hash.update(part);
    return Buffer.concat([...parts, hash.digest()]);
  }

  #bytesOf(entry: Entry, count = 1): Buffer {
    const { bytes, offsets } = this.source;
    return typeof entry === 'number'
      ? bytes.subarray(offsets[entry], offsets[entry + count])
      : entry;
  }

  #rangeOf(path: string): [from: number, to: number] {
    if (path === '') return [0, this.entries.length];
    const at = this.#seek(path);
    // The byte after "/" is "0".
    return this.#pathAt(at) === path
      ? [at, at + 1]
      : [this.#seek(`${path}/`), this.#seek(`${path}0`)];
  }

  /** The position of the first entry that does not sort before `path`. */
  #seek(path: string): number {
    let [low, high] = [0, this.entries.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (must(this.#pathAt(middle)) < path) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  #pathAt(position: number): string | undefined {
    const entry = this.entries[position];
    if (entry === undefined) return undefined;
    const isNew = typeof entry !== 'number';
    const bytes = isNew ? entry : this.source.bytes;
    const nameAt = (isNew ? 0 : must(this.source.offsets[entry])) + nameOffset(this.source.hash);
    return bytes.toString('latin1', nameAt, bytes.indexOf(0, nameAt));
  }

  #encode(path: string, { mode, oid }: Version, stats?: BigIntStats): Buffer {
    const nameAt = nameOffset(this.source.hash);
    const bytes = Buffer.allocUnsafe(padded(nameAt + path.length)).fill(0);
    for (const [field, value] of (stats ? statFields(stats) : []).entries()) {
      bytes.writeUInt32BE(Number(BigInt.asUintN(32, value)), 4 * field);
    }
    bytes.writeUInt32BE(parseInt(mode, 8), MODE_AT);
    bytes.write(oid, STAT_BYTES, 'hex');
    bytes.writeUInt16BE(Math.min(path.length, MAX_NAME_LENGTH), nameAt - 2);
    bytes.write(path, nameAt, 'latin1');
    return bytes;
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
