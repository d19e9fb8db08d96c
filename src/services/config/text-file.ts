import { isUtf8 } from 'node:buffer';
import { mkdir, readFile, stat } from 'node:fs/promises';
import { dirname } from 'node:path';

import { messageOf, Problem } from '../../domain/problem.js';

export const MAX_FILE_MIB = 1;

/** A file that a user wrote, or null if there is none. A pipe or a device is never opened. */
export async function readBytes(path: string, maxMib = MAX_FILE_MIB): Promise<Buffer | null> {
  try {
    const stats = await stat(path);
    if (!stats.isFile()) throw new Error('it is not a regular file');
    if (stats.size > maxMib * 2 ** 20) throw new Error(`it is over the limit of ${maxMib} MiB`);
    return await readFile(path);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return null;
    const hint = `It has to be a readable file, and no pipe or device, of up to ${maxMib} MiB.`;
    throw new Problem('bad_input', `Cannot read ${path}: ${messageOf(error)}.`, hint);
  }
}

/** Its text as it was saved, with its BOM and its line ends. */
export async function readAsSaved(path: string, maxMib?: number): Promise<string | null> {
  const bytes = await readBytes(path, maxMib);
  if (bytes === null) return null;
  // Without a BOM, UTF-16 can pass for UTF-8, and only its NULs tell.
  if (isUtf8(bytes) && !bytes.includes(0)) return bytes.toString();
  const line = bytes.toString().split('\uFFFD', 1).join('').split('\n').length;
  const cause = bytes.includes(0) ? 'it is UTF-16, or no text' : `line ${line} is not UTF-8`;
  throw new Problem('bad_input', `Cannot read ${path}: ${cause}.`, 'Save it as UTF-8.');
}

/** The same text, whichever editor saved it. */
export async function readText(path: string, maxMib?: number): Promise<string | null> {
  const saved = await readAsSaved(path, maxMib);
  return saved && plainText(saved);
}

export function plainText(saved: string): string {
  return saved.replace(/^\uFEFF/, '').replace(/\r\n?/g, '\n');
}

/** Plain `text` with the BOM of `saved`, and with the line end that most of its lines have. */
export function savedLike(saved: string, text: string): string {
  const isCrlf = saved.split('\r\n').length > saved.split(/(?<!\r)\n/).length;
  const bom = saved.startsWith('\uFEFF') ? '\uFEFF' : '';
  return bom + (isCrlf ? text.replaceAll('\n', '\r\n') : text);
}

/** Replaces a file whole or not at all, and never by one that could not be read again. */
export async function writeText(path: string, text: string): Promise<void> {
  if (Buffer.byteLength(text) > MAX_FILE_MIB * 2 ** 20) {
    const message = `${path} would be over the limit of ${MAX_FILE_MIB} MiB.`;
    throw new Problem('bad_input', message, 'For a long list of files, use --select or --tasks.');
  }
  const { default: writeFileAtomic } = await import('write-file-atomic');
  try {
    await mkdir(dirname(path), { recursive: true });
    await writeFileAtomic(path, text);
  } catch (error) {
    const hint = 'Check the permissions and the disk space there.';
    throw new Problem('system_failed', `Cannot write ${path}: ${messageOf(error)}.`, hint);
  }
}
