import { statfsSync } from 'node:fs';

import { isDiskFull } from '../../domain/problem.js';

/** A program that runs out of room deletes what it had begun, so a full disk has a little left. */
const FULL_BELOW_BYTES = 2 ** 20;

export function isFull(folder: string): boolean {
  try {
    const { blocks, bavail, bsize, files, ffree } = statfsSync(folder);
    // Some file systems count neither.
    return (blocks > 0 && bavail * bsize < FULL_BELOW_BYTES) || (files > 0 && ffree === 0);
  } catch {
    return false;
  }
}

/** In the system's own words, by which `isDiskFull` knows it. */
export const noSpaceIn = (folder: string): string => `No space left on device, in ${folder}`;

/** Git often says only that it could not write. This adds the cause, if one of `folders` is full. */
export function withFullDisk(message: string, folders: readonly (string | undefined)[]): string {
  if (isDiskFull(message) || !/writ|creat|space/i.test(message)) return message;
  const full = folders.find((folder) => folder !== undefined && isFull(folder));
  return full === undefined ? message : `${message}\n${noSpaceIn(full)}`;
}

/** Where a program with this environment may write, if it is git. */
export function foldersWritten(cwd: string, env: NodeJS.ProcessEnv): (string | undefined)[] {
  return [cwd, env.GIT_DIR, env.GIT_WORK_TREE, env.GIT_INDEX_FILE?.replace(/[^/]*$/, '')];
}
