// When a file is emptied and written again, ext4 sends it to the disk at once. These two avoid that.
import {
  closeSync,
  constants,
  existsSync,
  ftruncateSync,
  openSync,
  unlinkSync,
  writeFileSync,
} from 'node:fs';

/** For the product's own scratch files. */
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
