import pLimit from 'p-limit';

import type { MemoryEntry, MemoryScope } from '../../domain/memory/entry.js';
import type { MemoryFilter, MemoryProvider, MemoryQuery, VectorIndex } from './provider.js';
import type { Revision, SqliteMemory } from './sqlite-memory.js';

/** The last word on each entry, in the order in which they were said. */
export interface MemoryLog {
  /** It differs for other servers, and for the same ones once they have lost their store. */
  identity(): Promise<string>;
  append(scope: MemoryScope, revisions: readonly Omit<Revision, 'position'>[]): Promise<void>;
  pagesAfter(scope: MemoryScope, position: number): AsyncIterable<Revision[]>;
}

/** The memory of a cluster. Its servers have the entries, and each host searches a copy of them. */
export class SharedMemory implements MemoryProvider {
  readonly #inTurn = pLimit(1);

  constructor(
    private readonly log: MemoryLog,
    private readonly copy: SqliteMemory,
  ) {}

  /** Vectors stay in the copy, since each host may have a model of its own. */
  readonly vectors: VectorIndex = {
    lacking: async (scope, ...rest) => (await this.#current(scope)).vectors.lacking(scope, ...rest),
    put: (...args) => this.copy.vectors.put(...args),
    nearest: async (scope, query) => (await this.#current(scope)).vectors.nearest(scope, query),
  };

  put(scope: MemoryScope, entries: readonly MemoryEntry[]): Promise<void> {
    return this.log.append(
      scope,
      entries.map((entry) => ({ id: entry.id, entry })),
    );
  }

  async remove(scope: MemoryScope, ids: readonly string[]): Promise<void> {
    await this.log.append(
      scope,
      ids.map((id) => ({ id, entry: null })),
    );
    await this.#current(scope);
  }

  async list(scope: MemoryScope, filter: MemoryFilter): Promise<MemoryEntry[]> {
    return (await this.#current(scope)).list(scope, filter);
  }

  async search(scope: MemoryScope, query: MemoryQuery): Promise<MemoryEntry[]> {
    return (await this.#current(scope)).search(scope, query);
  }

  close(): Promise<void> {
    return this.copy.close();
  }

  #current(scope: MemoryScope): Promise<SqliteMemory> {
    const { log, copy } = this;
    return this.#inTurn(async () => {
      for await (const page of log.pagesAfter(scope, await copy.positionOf(scope)))
        await copy.copy(scope, page);
      return copy;
    });
  }
}
