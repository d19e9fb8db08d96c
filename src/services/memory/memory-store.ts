import { join } from 'node:path';

import type { Cluster } from '../cluster/cluster.js';
import type { MemoryProvider } from './provider.js';

type Closable = MemoryProvider & { close(): Promise<void> };

export interface MemoryStore {
  open: () => Promise<MemoryProvider>;
  close: () => Promise<void>;
}

/** Nothing is loaded or created before the first use. A program's `own` is its own to close. */
export function memoryStore(
  home: string,
  cluster: () => Promise<Cluster | null>,
  own?: MemoryProvider,
): MemoryStore {
  let opening: Promise<Closable> | undefined;
  const open = async (): Promise<Closable> => {
    const [{ SqliteMemory }, servers] = [await import('./sqlite-memory.js'), await cluster()];
    if (!servers) return new SqliteMemory(join(home, 'memory.db'));
    const [{ SharedMemory }, log] = [await import('./shared-memory.js'), await servers.memoryLog()];
    const copy = new SqliteMemory(join(home, `memory-${await log.identity()}.db`));
    return new SharedMemory(log, copy);
  };
  return {
    open: async () =>
      own ??
      (opening ??= open().catch((error: unknown) => {
        opening = undefined;
        throw error;
      })),
    async close() {
      const opened = opening?.catch(() => null);
      opening = undefined;
      await (await opened)?.close();
    },
  };
}
