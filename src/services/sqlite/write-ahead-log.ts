import { closeSync, openSync, readSync } from 'node:fs';

// The format: https://www.sqlite.org/fileformat.html#the_write_ahead_log
const HEADER_BYTES = 32;
const FRAME_HEADER_BYTES = 24;
/** The last bit tells the byte order of the checksums. */
const MAGIC = 0x377f0682;

type Checksum = [number, number];

/**
 * SQLite takes the first bad frame of a log for the place of a crash, and drops all from there on
 * without a word. This tells what is wrong with a log that no crash can have left, or returns null.
 * SQLite locks nothing in this file, so to close it here frees no lock of another connection.
 */
export function faultInLog(path: string): string | null {
  const fault = scan(path);
  // A process that writes meanwhile can make one look fail, but not the next in the same place.
  return fault !== null && fault === scan(path) ? fault : null;
}

function scan(path: string): string | null {
  let file: number;
  try {
    file = openSync(path, 'r');
  } catch {
    // There is none, or SQLite will say why it cannot be read.
    return null;
  }
  try {
    const header = new DataView(new ArrayBuffer(HEADER_BYTES + 1));
    if (readSync(file, header, 0, header.byteLength, 0) <= HEADER_BYTES) return null;
    const isLittleEndian = header.getUint32(0) === MAGIC;
    const sum = add([0, 0], header, 0, 24, isLittleEndian);
    if ((header.getUint32(0) & ~1) !== MAGIC || !isAt(sum, header, 24))
      return 'its write-ahead log has a bad header';
    const frame = firstLostFrame(file, header, isLittleEndian);
    return frame === null ? null : `frame ${frame} of its write-ahead log is bad`;
  } finally {
    closeSync(file);
  }
}

/** Each transaction is synced before the next begins, so a crash leaves no whole one after a bad frame. */
function firstLostFrame(file: number, header: DataView, isLittleEndian: boolean): number | null {
  const size = FRAME_HEADER_BYTES + header.getUint32(8);
  const frame = new DataView(new ArrayBuffer(size));
  let before: Checksum = [header.getUint32(24), header.getUint32(28)];
  let firstBad: number | null = null;
  let isSoundSinceCommit = false;
  for (let n = 0; readSync(file, frame, 0, size, HEADER_BYTES + n * size) === size; n++) {
    // A frame with another salt is left from the log's last use.
    const isCurrent = frame.getBigUint64(8) === header.getBigUint64(16);
    const start = add(before, frame, 0, 8, isLittleEndian);
    const isSound =
      isCurrent && isAt(add(start, frame, FRAME_HEADER_BYTES, size, isLittleEndian), frame, 16);
    const commits = isCurrent && frame.getUint32(4) !== 0;
    if (!isSound) [firstBad, isSoundSinceCommit] = [firstBad ?? n + 1, false];
    if (commits && isSoundSinceCommit) return firstBad;
    if (commits && firstBad !== null) isSoundSinceCommit = true;
    before = [frame.getUint32(16), frame.getUint32(20)];
  }
  return null;
}

function add(
  sum: Checksum,
  bytes: DataView,
  from: number,
  to: number,
  isLittleEndian: boolean,
): Checksum {
  let [first, second] = sum;
  for (let at = from; at < to; at += 8) {
    first = (first + bytes.getInt32(at, isLittleEndian) + second) | 0;
    second = (second + bytes.getInt32(at + 4, isLittleEndian) + first) | 0;
  }
  return [first >>> 0, second >>> 0];
}

function isAt([first, second]: Checksum, bytes: DataView, at: number): boolean {
  return first === bytes.getUint32(at) && second === bytes.getUint32(at + 4);
}
