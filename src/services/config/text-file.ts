import { mkdir, readFile, stat } from 'node:fs/promises';
import { dirname } from 'node:path';

import { messageOf, Problem } from '../../domain/problem.js';

/** A file that a user wrote, or null if there is none. */
export async function readText(path: string, maxMib = 1): Promise<string | null> {
  try {
    const stats = await stat(path);
    if (!stats.isFile()) throw new Error('it is not a regular file');
    if (stats.size > maxMib * 2 ** 20) throw new Error(`it is over the limit of ${maxMib} MiB`);
    return new TextDecoder('utf-8', { fatal: true }).decode(await readFile(path));
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return null;
    const hint = `It has to be a readable text file, saved as UTF-8, of up to ${maxMib} MiB.`;
    throw new Problem('bad_input', `Cannot read ${path}: ${messageOf(error)}.`, hint);
  }
}

/** Replaces a file whole or not at all. */
export async function writeText(path: string, text: string): Promise<void> {
  const { default: writeFileAtomic } = await import('write-file-atomic');
  try {
    await mkdir(dirname(path), { recursive: true });
    await writeFileAtomic(path, text);
  } catch (error) {
    const hint = 'Check the permissions and the disk space there.';
    throw new Problem('system_failed', `Cannot write ${path}: ${messageOf(error)}.`, hint);
  }
}
