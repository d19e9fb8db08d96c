import { mkdirSync } from 'node:fs';
import { dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

import type { DatabaseSyncInstance, StatementSyncInstance } from '@photostructure/sqlite';

import { messageOf, newerRelease, Problem } from '../../domain/problem.js';

const BUSY_TIMEOUT_MS = 20_000;
const OPEN_TRIES = 50;
const OPEN_RETRY_MS = 20;

/** What a file holds. */
export interface Layout {
  /** What an error calls it, and what that says of the loss. */
  noun: string;
  comfort: string;
  /** Each entry takes the file one version further. Add to the list; never edit it. */
  migrations: readonly string[];
  /** They come after those that make each transaction durable. */
  pragmas?: string;
  hasExtensions?: boolean;
}

const MIGRATIONS = [
  `CREATE TABLE streams (
     id TEXT PRIMARY KEY, kind TEXT NOT NULL, seq INTEGER NOT NULL, summary TEXT NOT NULL,
     fence INTEGER NOT NULL DEFAULT 0, holder TEXT, expires_ms INTEGER);
   CREATE TABLE facts (
     stream TEXT NOT NULL, seq INTEGER NOT NULL, time_ms INTEGER NOT NULL,
     version INTEGER NOT NULL, fact TEXT NOT NULL, PRIMARY KEY (stream, seq)) WITHOUT ROWID;
   CREATE TABLE bodies (
     stream TEXT NOT NULL, id TEXT NOT NULL, body BLOB NOT NULL, PRIMARY KEY (stream, id));
   CREATE TABLE commands (
     id INTEGER PRIMARY KEY AUTOINCREMENT, plan TEXT NOT NULL, command TEXT NOT NULL);`,
];

/** The file that the journal and the bus share. */
const JOURNAL: Layout = {
  noun: 'journal',
  comfort: 'What was recorded is kept, and plans resume from it.',
  migrations: MIGRATIONS,
};

type Value = string | number | Uint8Array | null;

/** Runs one statement and returns its rows. */
export type Query = <Row = never>(sql: string, ...values: Value[]) => Row[];

/** An SQLite file, which is created on first use. */
export class Database {
  #opening: Promise<DatabaseSyncInstance> | undefined;
  readonly #statements = new Map<string, StatementSyncInstance>();

  constructor(
    readonly path: string,
    private readonly layout: Layout = JOURNAL,
  ) {}

  read<T>(work: (query: Query) => T): Promise<T> {
    return this.#use((connection) =>
      work((sql, ...values) => {
        const statement = this.#statements.get(sql) ?? connection.prepare(sql);
        this.#statements.set(sql, statement);
        return statement.all(...values) as never[];
      }),
    );
  }

  /** It lasts until `close`. */
  loadExtension(path: string): Promise<void> {
    return this.#use((connection) => {
      connection.enableLoadExtension(true);
      connection.loadExtension(path);
      connection.enableLoadExtension(false);
    });
  }

  async #use<T>(work: (connection: DatabaseSyncInstance) => T): Promise<T> {
    try {
      return work(await (this.#opening ??= open(this.path, this.layout)));
    } catch (error) {
      if (error instanceof Problem) throw error;
      throw new Problem(
        'journal_failed',
        `The ${this.layout.noun} ${this.path} failed: ${messageOf(error)}.`,
        `Check the disk space and permissions there. ${this.layout.comfort}`,
      );
    }
  }

  /** Runs `work` as one transaction, which is on disk when the promise resolves. */
  write<T>(work: (query: Query) => T): Promise<T> {
    return this.#transaction('BEGIN IMMEDIATE', work);
  }

  /** For reads that must not see another process's write between them. */
  snapshot<T>(work: (query: Query) => T): Promise<T> {
    return this.#transaction('BEGIN', work);
  }

  #transaction<T>(begin: string, work: (query: Query) => T): Promise<T> {
    return this.read((query) => {
      query(begin);
      try {
        const result = work(query);
        query('COMMIT');
        return result;
      } catch (error) {
        rollBack(query);
        throw error;
      }
    });
  }

  async close(): Promise<void> {
    const opening = this.#opening;
    this.#opening = undefined;
    this.#statements.clear();
    (await opening?.catch(() => undefined))?.close();
  }
}

function rollBack(query: Query): void {
  try {
    query('ROLLBACK');
  } catch {
    // After a full disk or an I/O error, SQLite has already rolled back.
  }
}

async function open(path: string, layout: Layout): Promise<DatabaseSyncInstance> {
  const { DatabaseSync } = await import('@photostructure/sqlite');
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  for (let tries = 1; ; tries++) {
    const connection = new DatabaseSync(path, {
      timeout: BUSY_TIMEOUT_MS,
      allowExtension: layout.hasExtensions ?? false,
    });
    try {
      connection.exec(
        `PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; ${layout.pragmas ?? ''}`,
      );
      migrate(connection, path, layout);
      return connection;
    } catch (error) {
      connection.close();
      // SQLite ignores the busy time-out when two processes turn a new file to WAL at once.
      if (tries === OPEN_TRIES || !messageOf(error).includes('locked')) throw error;
      await sleep(OPEN_RETRY_MS);
    }
  }
}

function migrate(
  connection: DatabaseSyncInstance,
  path: string,
  { noun, migrations }: Layout,
): void {
  const version = (): number =>
    (connection.prepare('PRAGMA user_version').get() as { user_version: number }).user_version;
  if (version() === migrations.length) return;
  connection.exec('BEGIN IMMEDIATE');
  if (version() > migrations.length) throw newerRelease(path, noun);
  for (const migration of migrations.slice(version())) connection.exec(migration);
  connection.exec(`PRAGMA user_version = ${migrations.length}; COMMIT`);
}
