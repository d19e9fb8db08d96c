import { closeSync, constants, fstatSync, openSync, readFileSync, type PathLike } from 'node:fs';

/** Null for a link, a larger file, and what cannot be read at once, such as a named pipe. */
export function readSmallFile(
  path: PathLike,
  mostBytes: number,
): { mode: number; content: Buffer } | null {
  let file: number | undefined;
  try {
    file = openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    const stats = fstatSync(file);
    if (!stats.isFile() || stats.size > mostBytes) return null;
    return { mode: stats.mode, content: readFileSync(file) };
  } catch {
    return null;
  } finally {
    if (file !== undefined) closeSync(file);
  }
}
