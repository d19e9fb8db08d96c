// When a file is emptied and written again, ext4 sends it to the disk at once. These avoid that.
import {
  closeSync,
  constants,
  existsSync,
  ftruncateSync,
  openSync,
  unlinkSync,
  writeFileSync,
  writeSync,
} from 'node:fs';

import type { IndexFile } from '../../git/index-file.js';

/** For the product's own files, where nothing else can have taken their place. */
export function overwrite(path: string, content: string | Buffer): void {
  const file = openSync(path, constants.O_WRONLY | constants.O_CREAT);
  try {
    writeFileSync(file, content);
    ftruncateSync(file, Buffer.byteLength(content));
  } finally {
    closeSync(file);
  }
}

/** For a file in an overlay, which would be copied up before it could be overwritten. */
export function replaceFile(path: string, content: string | Buffer): void {
  if (existsSync(path)) unlinkSync(path);
  writeFileSync(path, content);
}

/** `earlier` is the index that the file holds. */
export function writeIndex(path: string, index: IndexFile, earlier: IndexFile): void {
  const edits = index.editsSince(earlier);
  if (!edits) return replaceFile(path, index.toBytes());
  const file = openSync(path, constants.O_WRONLY | constants.O_NOFOLLOW);
  try {
    for (const { bytes, offset } of edits) writeSync(file, bytes, 0, bytes.length, offset);
  } finally {
    closeSync(file);
  }
}
