import { scopeKey, type MemoryEntry, type MemoryScope } from '../../domain/memory/entry.js';
import type { Database } from '../sqlite/database.js';
import { entryIn } from './entry-rows.js';
import type { VectorIndex, VectorQuery } from './provider.js';

const bytesOf = (vector: readonly number[]): Uint8Array =>
  new Uint8Array(Float32Array.from(vector).buffer);

/**
 * Vectors are in a plain table, and sqlite-vec only compares them. So the file opens without the
 * extension, and another model, of any size, needs no migration.
 */
export class SqliteVectors implements VectorIndex {
  #loading: Promise<void> | undefined;

  constructor(private readonly database: Database) {}

  lacking(scope: MemoryScope, model: string, limit: number): Promise<MemoryEntry[]> {
    return this.database.read((query) =>
      query<{ entry: string }>(
        `SELECT entry FROM entries WHERE n IN (
           SELECT n FROM entries WHERE scope = ?
           AND NOT EXISTS (SELECT 1 FROM vectors WHERE vectors.entry = n AND model = ?)
           ORDER BY n DESC LIMIT ?)
         ORDER BY n DESC`,
        scopeKey(scope),
        model,
        limit,
      ).map(entryIn),
    );
  }

  put(
    scope: MemoryScope,
    model: string,
    vectors: ReadonlyMap<string, readonly number[]>,
  ): Promise<void> {
    return this.database.write((query) => {
      for (const [id, vector] of vectors)
        query(
          'REPLACE INTO vectors SELECT n, ?, ? FROM entries WHERE scope = ? AND id = ?',
          model,
          bytesOf(vector),
          scopeKey(scope),
          id,
        );
    });
  }

  async nearest(scope: MemoryScope, wanted: VectorQuery): Promise<MemoryEntry[]> {
    const { kind, model, minSimilarity, limit } = wanted;
    await (this.#loading ??= import('sqlite-vec').then(({ getLoadablePath }) =>
      this.database.loadExtension(getLoadablePath()),
    ));
    const vector = bytesOf(wanted.vector);
    return this.database.read((query) =>
      query<{ entry: string }>(
        `SELECT entry FROM entries JOIN (
           SELECT n, vec_distance_cosine(vector, ?) AS distance
           FROM entries JOIN vectors ON vectors.entry = n
           WHERE scope = ? AND kind = ? AND model = ? AND length(vector) = ?
           ORDER BY distance NULLS LAST, n DESC LIMIT ?) USING (n)
         WHERE distance <= ? ORDER BY distance, n DESC`,
        vector,
        scopeKey(scope),
        kind,
        model,
        vector.length,
        limit,
        1 - minSimilarity,
      ).map(entryIn),
    );
  }
}
