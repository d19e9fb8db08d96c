import { setTimeout as sleep } from 'node:timers/promises';

import type { StatementSyncInstance } from '@photostructure/sqlite';

import { BUSY_TIMEOUT_MS, closeUntouched, open, pragma, type Connection } from './connection.js';
import { Damaged, isCorruption, isUnreadable, problemWith, TooNew } from './failures.js';
import { JOURNAL, type Layout } from './layout.js';

export type { Layout };

/** Up to this size, the whole file is checked before a process first writes to it. */
const CHECKED_BYTES = 64 * 2 ** 20;
/** Other processes get to write between two steps. */
const PAGES_PER_SHRINK = 1024;
const SHRINK_PAUSE_MS = 10;
const READER_WAIT_MS = 1000;
const INCREMENTAL = 2;

type Value = string | number | Uint8Array | null;

/** Runs one statement and returns its rows. */
export type Query = <Row = never>(sql: string, ...values: Value[]) => Row[];

/** An SQLite file, which is created on first use. Damage is reported, and never repaired. */
export class Database {
  #opening: Promise<Connection> | undefined;
  readonly #statements = new Map<string, StatementSyncInstance>();
  #mayWrite = false;
  #hasMetUnreadable = false;

  constructor(
    readonly path: string,
    private readonly layout: Layout = JOURNAL,
  ) {}

  /** `work` may throw `Damaged` or `TooNew` about what it finds. */
  read<T>(work: (query: Query) => T): Promise<T> {
    return this.#use((connection) => work(this.#queryOn(connection)));
  }

  /** Runs `work` as one transaction, which is on disk when the promise resolves. */
  write<T>(work: (query: Query) => T): Promise<T> {
    return this.#use((connection) => {
      if (!this.#mayWrite && this.#isDueForCheck(connection)) this.#check(connection);
      this.#mayWrite = true;
      return transaction(this.#queryOn(connection), 'BEGIN IMMEDIATE', (query) => {
        // A later release may have come to the file since it was opened here.
        const [row] = query<{ user_version: number }>('PRAGMA user_version');
        if (row?.user_version !== this.layout.migrations.length) throw new TooNew();
        return work(query);
      });
    });
  }

  /** For reads that must not see another process's write between them. */
  snapshot<T>(work: (query: Query) => T): Promise<T> {
    return this.read((query) => transaction(query, 'BEGIN', work));
  }

  /** Looks at every page. */
  check(): Promise<void> {
    return this.#use((connection) => this.#check(connection));
  }

  /**
   * Gives the pages of deleted rows back to the disk, in steps that need next to no room. A file of
   * an earlier release first has to be rewritten, which keeps writers out, so that takes `isIdle`.
   */
  async shrink({ isIdle }: { isIdle: boolean }): Promise<void> {
    const step = (connection: Connection): boolean => {
      if (pragma(connection, 'freelist_count') === 0) return false;
      const isIncremental = pragma(connection, 'auto_vacuum') === INCREMENTAL;
      if (isIncremental) connection.exec(`PRAGMA incremental_vacuum(${PAGES_PER_SHRINK})`);
      else if (isIdle) connection.exec('PRAGMA auto_vacuum = INCREMENTAL; VACUUM');
      return isIncremental;
    };
    while (await this.#use(step)) await sleep(SHRINK_PAUSE_MS);
    // This keeps writers out while it waits for readers, so it soon leaves the log to the next.
    await this.#use((connection) => {
      connection.exec(`PRAGMA busy_timeout = ${READER_WAIT_MS}`);
      try {
        connection.exec('PRAGMA wal_checkpoint(TRUNCATE)');
      } finally {
        connection.exec(`PRAGMA busy_timeout = ${BUSY_TIMEOUT_MS}`);
      }
    });
  }

  /** It lasts until `close`. */
  loadExtension(path: string): Promise<void> {
    return this.#use((connection) => {
      connection.enableLoadExtension(true);
      connection.loadExtension(path);
      connection.enableLoadExtension(false);
    });
  }

  async close(): Promise<void> {
    const [opening, isSuspect] = [this.#opening, this.#hasMetUnreadable];
    [this.#opening, this.#mayWrite, this.#hasMetUnreadable] = [undefined, false, false];
    this.#statements.clear();
    const connection = await opening?.catch(() => undefined);
    if (connection && isSuspect) closeUntouched(connection, this.path);
    else connection?.close();
  }

  async #use<T>(work: (connection: Connection) => T): Promise<T> {
    try {
      return work(await (this.#opening ??= this.#open()));
    } catch (error) {
      if (isUnreadable(error)) this.#hasMetUnreadable = true;
      if (isCorruption(error)) this.#mayWrite = false;
      throw problemWith(this.path, this.layout, error);
    }
  }

  /** A server goes on once there is room again, or a backup is in place. */
  #open(): Promise<Connection> {
    return open(this.path, this.layout).catch((error: unknown) => {
      this.#opening = undefined;
      throw error;
    });
  }

  #queryOn(connection: Connection): Query {
    return (sql, ...values) => {
      const statement = this.#statements.get(sql) ?? connection.prepare(sql);
      this.#statements.set(sql, statement);
      return statement.all(...values) as never[];
    };
  }

  #isDueForCheck(connection: Connection): boolean {
    if (this.layout.isUnchecked) return false;
    const bytes = pragma(connection, 'page_count') * pragma(connection, 'page_size');
    return this.#hasMetUnreadable || bytes <= CHECKED_BYTES;
  }

  #check(connection: Connection): void {
    const [row] = this.#queryOn(connection)<{ quick_check: string }>('PRAGMA quick_check(1)');
    this.#mayWrite = row?.quick_check === 'ok';
    if (!this.#mayWrite) throw new Damaged(row?.quick_check.split('\n').at(-1));
  }
}

function transaction<T>(query: Query, begin: string, work: (query: Query) => T): T {
  query(begin);
  try {
    const result = work(query);
    query('COMMIT');
    return result;
  } catch (error) {
    rollBack(query);
    throw error;
  }
}

function rollBack(query: Query): void {
  try {
    query('ROLLBACK');
  } catch {
    // After a full disk or an I/O error, SQLite has already rolled back.
  }
}
