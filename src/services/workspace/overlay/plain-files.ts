// Most files are small, and are stored as they are. To start git for one costs far more than the
// work, so this process does it. Whatever is in doubt, or goes wrong, is left to git.
import * as fs from 'node:fs';

import { isSameVersion, type Delta } from '../../git/deltas.js';
import type { IndexEntry, IndexFile } from '../../git/index-file.js';
import { MAX_BLOB_BYTES } from '../../git/store/object-reader.js';
import { oidOf } from '../../git/store/pack-format.js';
import { rawIn } from '../../machine/raw-paths.js';
import { readSmallFile } from '../../machine/small-file.js';
import type { Origin } from '../origin.js';
import type { Namespace } from './namespace.js';

/** With more files or bytes than these, git is quicker and holds up nothing in this process. */
const MAX_FILES = 256;
const MAX_READ_BYTES = 4 * MAX_BLOB_BYTES;
const [FILE_MODE, PROGRAM_MODE] = ['100644', '100755'];

export interface Reading {
  edited: (Delta & { content: Buffer })[];
  /** The paths that git has to look at. */
  left: readonly string[];
}

/** Reads the tracked files among these raw paths, none of which is inside another. */
export function readPlainFiles(
  { conversions, objectFormat }: Origin,
  { view }: Namespace,
  index: IndexFile,
  paths: readonly string[],
): Reading {
  if (paths.length > MAX_FILES) return { edited: [], left: paths };
  const isPlain = conversions.plainIn(view);
  const [edited, left] = [[] as Reading['edited'], [] as string[]];
  let readBytes = 0;
  for (const path of paths) {
    const before = index.versionOf(path);
    const isWanted = before && isFile(before.mode) && readBytes < MAX_READ_BYTES && isPlain(path);
    const file = isWanted && readSmallFile(rawIn(view, path), MAX_BLOB_BYTES);
    if (!file || file.content.includes('\r')) {
      left.push(path);
      continue;
    }
    const { content } = file;
    const mode = file.mode & 0o100 ? PROGRAM_MODE : FILE_MODE;
    const after = { mode, oid: oidOf(objectFormat, 'blob', content) };
    if (!isSameVersion(before, after)) edited.push({ path, before, after, content });
    readBytes += content.length;
  }
  return { edited, left };
}

/** Checks out files whose folders are there, and resolves to those that are left to git. */
export async function writePlainFiles(
  { conversions, store }: Origin,
  namespace: Namespace,
  files: readonly IndexEntry[],
): Promise<readonly IndexEntry[]> {
  if (files.length > MAX_FILES) return files;
  const isPlain = conversions.plainIn(namespace.view);
  const writes = files.map(async (file) => {
    const { path, version } = file;
    if (!version || !isFile(version.mode) || !isPlain(path)) return [file];
    const content = await store.reader.blob(version.oid).catch(() => null);
    return content && write(rawIn(namespace.view, path), version.mode, content) ? [] : [file];
  });
  return (await Promise.all(writes)).flat();
}

/** Whether git's mode is that of a regular file. */
export function isFile(mode: string): boolean {
  return mode === FILE_MODE || mode === PROGRAM_MODE;
}

/** It is a new file, as git's would be: the old one may be a link, or have other names. */
function write(path: fs.PathLike, mode: string, content: Buffer): boolean {
  try {
    if (fs.lstatSync(path, { throwIfNoEntry: false })) fs.unlinkSync(path);
    fs.writeFileSync(path, content, { flag: 'wx', mode: mode === PROGRAM_MODE ? 0o777 : 0o666 });
    return true;
  } catch {
    return false;
  }
}
