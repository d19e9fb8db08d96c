import { statfs } from 'node:fs/promises';
import { availableParallelism, freemem, totalmem } from 'node:os';

/** What this machine has to spare. */
export interface Machine {
  cores: number;
  freeMemoryBytes(): number;
  freeDiskBytes(path: string): Promise<number>;
}

export const thisMachine: Machine = {
  cores: availableParallelism(),

  // macOS counts its file cache as used, so its free memory is always next to nothing.
  freeMemoryBytes: () =>
    process.platform === 'darwin' ? Math.max(freemem(), totalmem() / 4) : process.availableMemory(),

  async freeDiskBytes(path) {
    const { bavail, bsize } = await statfs(path);
    return bavail * bsize;
  },
};
