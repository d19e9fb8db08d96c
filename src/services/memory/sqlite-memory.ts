import { must } from '../../domain/collections.js';
import { scopeKey, type MemoryEntry, type MemoryScope } from '../../domain/memory/entry.js';
import { Database } from '../sqlite/database.js';
import { deleteRow, entryIn, listRows, putRow, shelfOf } from './entry-rows.js';
import { MEMORY_LAYOUT } from './layout.js';
import type { MemoryFilter, MemoryProvider, MemoryQuery } from './provider.js';
import { SqliteVectors } from './sqlite-vectors.js';
import { bestRows } from './word-index.js';

/** One message of a log that this file is a copy of. A null `entry` was removed. */
export interface Revision {
  position: number;
  id: string;
  entry: MemoryEntry | null;
}

const POSITION = 'SELECT position FROM positions WHERE scope = ?';

/** Memory in one file, which any number of processes may share. */
export class SqliteMemory implements MemoryProvider {
  readonly vectors: SqliteVectors;
  readonly #database: Database;

  constructor(path: string) {
    this.#database = new Database(path, MEMORY_LAYOUT);
    this.vectors = new SqliteVectors(this.#database);
  }

  put(scope: MemoryScope, entries: readonly MemoryEntry[]): Promise<void> {
    const key = scopeKey(scope);
    return this.#database.write((query) => entries.forEach((entry) => putRow(query, key, entry)));
  }

  async remove(scope: MemoryScope, ids: readonly string[]): Promise<void> {
    const key = scopeKey(scope);
    await this.#database.write((query) => ids.forEach((id) => deleteRow(query, key, id)));
    await this.#scrub();
  }

  list(scope: MemoryScope, filter: MemoryFilter): Promise<MemoryEntry[]> {
    return this.#database.read((query) => listRows(query, scopeKey(scope), filter));
  }

  search(scope: MemoryScope, { kind, text, limit }: MemoryQuery): Promise<MemoryEntry[]> {
    return this.#database.snapshot((query) =>
      bestRows(query, shelfOf(scopeKey(scope), kind), text, limit).map((n) =>
        entryIn(must(query<{ entry: string }>('SELECT entry FROM entries WHERE n = ?', n)[0])),
      ),
    );
  }

  /** How far the scope's log has been copied. */
  positionOf(scope: MemoryScope): Promise<number> {
    return this.#database.read(
      (query) => query<Revision>(POSITION, scopeKey(scope))[0]?.position ?? 0,
    );
  }

  /** Those that another process has copied meanwhile are passed over. */
  async copy(scope: MemoryScope, revisions: readonly Revision[]): Promise<void> {
    const key = scopeKey(scope);
    await this.#database.write((query) => {
      const reached = query<Revision>(POSITION, key)[0]?.position ?? 0;
      for (const { position, id, entry } of revisions.filter((one) => one.position > reached)) {
        if (entry) putRow(query, key, entry);
        else deleteRow(query, key, id);
        query('REPLACE INTO positions VALUES (?, ?)', key, position);
      }
    });
    if (revisions.some(({ entry }) => !entry)) await this.#scrub();
  }

  /** Until then, the write-ahead log has what was removed. */
  async #scrub(): Promise<void> {
    await this.#database.read((query) => query('PRAGMA wal_checkpoint(TRUNCATE)'));
  }

  close(): Promise<void> {
    return this.#database.close();
  }
}
