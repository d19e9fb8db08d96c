import { existsSync } from 'node:fs';

import { Database, type Layout } from '../sqlite/database.js';
import type { RegisterKind, Registers, Revised } from './registers.js';

const LAYOUT: Layout = {
  noun: 'store of trust and triggers',
  comfort: 'Plans are kept apart from it.',
  migrations: [
    `CREATE TABLE registers (
       kind TEXT NOT NULL, key TEXT NOT NULL, revision INTEGER NOT NULL, value TEXT NOT NULL,
       PRIMARY KEY (kind, key));`,
  ],
};

/** A file of its own, which only a write makes. */
export class SqliteRegisters implements Registers {
  readonly #database: Database;

  constructor(path: string) {
    this.#database = new Database(path, LAYOUT);
  }

  async read(kind: RegisterKind, key: string): Promise<Revised> {
    const sql = 'SELECT revision, value FROM registers WHERE kind = ? AND key = ?';
    const [row] = await this.#select<{ revision: number; value: string }>(sql, kind, key);
    return { revision: row?.revision ?? 0, value: row && (JSON.parse(row.value) as unknown) };
  }

  swap(kind: RegisterKind, key: string, value: unknown, revision: number): Promise<boolean> {
    const sql = `INSERT INTO registers VALUES (?, ?, ?, ?)
      ON CONFLICT DO UPDATE SET revision = excluded.revision, value = excluded.value
      WHERE revision = excluded.revision - 1 RETURNING revision`;
    return this.#database.write(
      (query) => query(sql, kind, key, revision + 1, JSON.stringify(value)).length > 0,
    );
  }

  async keys(kind: RegisterKind, prefix: string): Promise<string[]> {
    const sql = 'SELECT key FROM registers WHERE kind = ? AND key >= ? AND key < ?';
    const rows = await this.#select<{ key: string }>(sql, kind, prefix, `${prefix}~`);
    return rows.map(({ key }) => key);
  }

  close(): Promise<void> {
    return this.#database.close();
  }

  async #select<Row>(sql: string, ...values: string[]): Promise<Row[]> {
    if (!existsSync(this.#database.path)) return [];
    return this.#database.read((query) => query<Row>(sql, ...values));
  }
}
