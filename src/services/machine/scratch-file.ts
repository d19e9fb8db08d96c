import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** Gives `work` a path that only this user can reach, and deletes what is there afterwards. */
export async function withScratchFile<T>(work: (path: string) => Promise<T>): Promise<T> {
  const folder = await mkdtemp(join(tmpdir(), 'cleveragents-'));
  return work(join(folder, 'file')).finally(() => rm(folder, { recursive: true, force: true }));
}
