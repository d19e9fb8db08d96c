// Git's packs and their indexes, both of version 2: see `man gitformat-pack`.
import { createHash } from 'node:crypto';
import { crc32, deflateSync } from 'node:zlib';

import { must } from '../../../domain/collections.js';

const TYPE_CODES = { commit: 1, tree: 2, blob: 3 };
const PACK_HEADER = Buffer.from('PACK\0\0\0\x02', 'latin1');
const INDEX_HEADER = Buffer.from('\xfftOc\0\0\0\x02', 'latin1');
const FAN_OUT = 256;
/** Compression would save less of a small object than it costs to set up. */
const MAX_STORED_BYTES = 4096;
const ADLER_BASE = 65521;

export type ObjectType = keyof typeof TYPE_CODES;

export interface PackedObject {
  oid: string;
  /** As it stands in a pack. None is a delta, so it can stand anywhere in any pack. */
  bytes: Buffer;
}

/** The hash that made this object id. */
export function hashOf(oid: string): string {
  return oid.length === 40 ? 'sha1' : 'sha256';
}

export function oidOf(hash: string, type: ObjectType, content: Buffer): string {
  return createHash(hash).update(`${type} ${content.length}\0`).update(content).digest('hex');
}

export function packObject(oid: string, type: ObjectType, content: Buffer): PackedObject {
  const header: number[] = [];
  let byte = (TYPE_CODES[type] << 4) | (content.length & 0xf);
  for (let size = content.length >>> 4; size > 0; size >>>= 7) {
    header.push(byte | 0x80);
    byte = size & 0x7f;
  }
  const stream = content.length > MAX_STORED_BYTES ? [deflateSync(content)] : stored(content);
  return { oid, bytes: Buffer.concat([Buffer.from([...header, byte]), ...stream]) };
}

/** The two files that hold these objects, of which there are some. They must come to less than 2 GiB. */
export function packOf(objects: readonly PackedObject[]): {
  name: string;
  pack: Buffer;
  index: Buffer;
} {
  const byOid = new Map(objects.map(({ oid, bytes }) => [oid, bytes]));
  const oids = [...byOid.keys()].sort();
  const hash = hashOf(must(oids[0]));
  const bodies = oids.map((oid) => must(byOid.get(oid)));
  const pack = Buffer.concat([PACK_HEADER, numbers([oids.length]), ...bodies]);
  const checksum = createHash(hash).update(pack).digest();

  const upTo = new Array<number>(FAN_OUT).fill(0);
  for (const [at, oid] of oids.entries()) upTo[parseInt(oid.slice(0, 2), 16)] = at + 1;
  let [count, end] = [0, PACK_HEADER.length + 4];
  const index = Buffer.concat([
    INDEX_HEADER,
    numbers(upTo.map((last) => (count = Math.max(count, last)))),
    Buffer.from(oids.join(''), 'hex'),
    numbers(bodies.map((body) => crc32(body))),
    numbers(bodies.map(({ length }) => (end += length) - length)),
    checksum,
  ]);
  return {
    name: `pack-${checksum.toString('hex')}`,
    pack: Buffer.concat([pack, checksum]),
    index: Buffer.concat([index, createHash(hash).update(index).digest()]),
  };
}

/** A zlib stream of one block that is not compressed: see RFC 1950 and 1951. */
function stored(content: Buffer): Buffer[] {
  const header = Buffer.from([0x78, 0x01, 0x01, 0, 0, 0, 0]);
  header.writeUInt16LE(content.length, 3);
  header.writeUInt16LE(~content.length & 0xffff, 5);
  let [sum, sumOfSums] = [1, 0];
  for (let at = 0; at < content.length; at++) sumOfSums += sum += content[at] ?? 0;
  return [header, content, numbers([(sumOfSums % ADLER_BASE) * 2 ** 16 + (sum % ADLER_BASE)])];
}

function numbers(values: readonly number[]): Buffer {
  const bytes = Buffer.allocUnsafe(4 * values.length);
  values.forEach((value, at) => bytes.writeUInt32BE(value, 4 * at));
  return bytes;
}
