import { isUtf8 } from 'node:buffer';
import { hash } from 'node:crypto';
import { closeSync, constants, openSync, readSync } from 'node:fs';

/** A larger file is generated or data, and is taken to import nothing. */
export const MAX_SCANNED_BYTES = 2 * 2 ** 20;

/** A symlink may lead anywhere, and to open a named pipe would never end. */
const FLAGS = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK;
const NO_FILE = ['ENOENT', 'ENOTDIR', 'EISDIR', 'ELOOP'];

/** Room for `blob SIZE\0`, which git hashes along with the bytes. */
const HEADER_BYTES = 32;
const SHA1_DIGITS = 40;

/** Serves every read, which spares each a `stat` and an allocation. */
let buffer: Buffer | undefined;

/** A file's text, with `\n` for every line end. What is no plain file, or is too large, has none. */
export function readText(file: string): string {
  try {
    const bytes = load(file);
    return bytes.length > MAX_SCANNED_BYTES ? '' : decode(bytes);
  } catch (error) {
    if (NO_FILE.includes(String((error as NodeJS.ErrnoException).code))) return '';
    throw error;
  }
}

/** The same if the file holds exactly the blob `oid`, and else null. */
export function readIfBlob(file: string, oid: string): string | null {
  try {
    const bytes = load(file);
    const header = `blob ${bytes.length}\0`;
    const object = room().subarray(HEADER_BYTES - header.length, HEADER_BYTES + bytes.length);
    object.write(header, 'latin1');
    const isSame = hash(oid.length === SHA1_DIGITS ? 'sha1' : 'sha256', object) === oid;
    return isSame ? decode(bytes) : null;
  } catch {
    return null;
  }
}

function room(): Buffer {
  return (buffer ??= Buffer.allocUnsafeSlow(HEADER_BYTES + MAX_SCANNED_BYTES + 1));
}

/** The bytes hold until the next call. */
function load(file: string): Buffer {
  const [into, descriptor] = [room(), openSync(file, FLAGS)];
  try {
    for (let end = HEADER_BYTES; ;) {
      const count = readSync(descriptor, into, end, into.length - end, null);
      if (count === 0) return into.subarray(HEADER_BYTES, end);
      end += count;
    }
  } finally {
    closeSync(descriptor);
  }
}

function decode(bytes: Buffer): string {
  const text = charactersOf(bytes);
  return text.includes('\r') ? text.replace(/\r\n?/g, '\n') : text;
}

const UTF8 = new TextDecoder();

/** For files that other programs own, and that are not ours to refuse. */
export function charactersOf(bytes: Buffer): string {
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return new TextDecoder('utf-16le').decode(bytes);
  if (bytes[0] === 0xfe && bytes[1] === 0xff) return new TextDecoder('utf-16be').decode(bytes);
  const text = UTF8.decode(bytes);
  // In Shift JIS, GBK and Big5 a character can end in the byte of a backslash, which escapes nothing.
  return isUtf8(bytes) ? text : text.replaceAll('\uFFFD\\', '\uFFFD');
}
