import { randomUUID } from 'node:crypto';
import { linkSync, mkdirSync, renameSync, rmSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';

import type { DatabaseSyncInstance, DatabaseSyncOptions } from '@photostructure/sqlite';

import { Damaged, isLocked, isUnreadable, TooNew } from './failures.js';
import type { Layout } from './layout.js';
import { faultInLog } from './write-ahead-log.js';

export type Connection = DatabaseSyncInstance;

export const BUSY_TIMEOUT_MS = 20_000;
const OPEN_RETRY_MS = 20;
/** The log is cut back to this once a large transaction has left it. */
const KEPT_LOG_BYTES = 8 * 2 ** 20;
const SMALLEST_PAGE_BYTES = 512;

async function connect(path: string, options?: DatabaseSyncOptions): Promise<Connection> {
  const { DatabaseSync } = await import('@photostructure/sqlite');
  return new DatabaseSync(path, { timeout: BUSY_TIMEOUT_MS, ...options });
}

/** Opens the file, at this release's version. One that is damaged or newer is not written to. */
export async function open(path: string, layout: Layout): Promise<Connection> {
  if (!isThere(path)) await create(path, layout);
  else if (sizeOf(`${path}-wal`)) await peek(path);
  const deadlineMs = performance.now() + BUSY_TIMEOUT_MS;
  for (;;) {
    const connection = await connect(path, { allowExtension: layout.hasExtensions ?? false });
    try {
      // In this order, since another process may be giving it both.
      const hasTables = pragma(connection, 'schema_version') > 0;
      const version = versionOf(connection, layout);
      if (hasTables && version === 0) throw new Damaged('it has tables, and no version');
      // On macOS, a plain sync leaves the writes in the drive's cache.
      connection.exec(
        `PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;
         PRAGMA journal_size_limit = ${KEPT_LOG_BYTES}; ${layout.pragmas ?? ''}`,
      );
      if (version < layout.migrations.length) migrate(connection, layout);
      return connection;
    } catch (error) {
      if (isUnreadable(error)) closeUntouched(connection, path);
      else connection.close();
      // SQLite ignores the busy time-out when two processes turn a file to WAL at once.
      if (performance.now() > deadlineMs || !isLocked(error)) throw error;
      await sleep(OPEN_RETRY_MS);
    }
  }
}

const sizeOf = (path: string): number | undefined =>
  statSync(path, { throwIfNoEntry: false })?.size;

/** SQLite would take an empty file for a new one, and delete a log that it cannot use. */
function isThere(path: string): boolean {
  // In this order, since another process may be making them.
  const [logBytes, bytes] = [sizeOf(`${path}-wal`), sizeOf(path)];
  if (bytes === undefined && !logBytes) return false;
  if (bytes === undefined) throw new Damaged('it is gone, and its write-ahead log is still there');
  if (bytes < SMALLEST_PAGE_BYTES) throw new Damaged(`it has only ${bytes} bytes`);
  const fault = faultInLog(`${path}-wal`);
  if (fault) throw new Damaged(fault);
  return true;
}

/** It appears whole, so neither a kill nor a full disk leaves a file that looks damaged. */
async function create(path: string, layout: Layout): Promise<void> {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  const draft = `${path}-new-${randomUUID()}`;
  try {
    const connection = await connect(draft);
    try {
      connection.exec(
        'PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF; PRAGMA auto_vacuum = INCREMENTAL',
      );
      // A prepared statement would keep the draft open.
      connection.exec(`BEGIN; ${upgrade(layout, 0)}`);
      connection.exec('PRAGMA synchronous = FULL; PRAGMA journal_mode = WAL');
    } finally {
      connection.close();
    }
    publish(draft, path);
  } finally {
    rmSync(draft, { force: true });
  }
}

function publish(draft: string, path: string): void {
  try {
    linkSync(draft, path);
  } catch {
    // Another process was first, or else the disk has no hard links.
    if (sizeOf(path) === undefined) renameSync(draft, path);
  }
}

export function pragma(connection: Connection, name: string): number {
  return Object.values(connection.prepare(`PRAGMA ${name}`).get() as object)[0] as number;
}

function versionOf(connection: Connection, { migrations }: Layout): number {
  const version = pragma(connection, 'user_version');
  if (version > migrations.length) throw new TooNew();
  return version;
}

function migrate(connection: Connection, layout: Layout): void {
  connection.exec('BEGIN IMMEDIATE');
  try {
    connection.exec(upgrade(layout, versionOf(connection, layout)));
  } finally {
    if (connection.isTransaction) connection.exec('ROLLBACK');
  }
}

function upgrade({ migrations }: Layout, from: number): string {
  const steps = [...migrations.slice(from), `PRAGMA user_version = ${migrations.length}`, 'COMMIT'];
  return steps.join(';');
}

/**
 * The last connection to close moves the log into the file and deletes it, unless it may only read.
 * The driver closes one only once its statements are collected, so the reader has to be part of it.
 */
export function closeUntouched(connection: Connection, path: string): void {
  try {
    if (sizeOf(`${path}-wal`))
      connection.prepare('ATTACH ? AS reader').run(`${pathToFileURL(path).href}?mode=ro`);
  } catch {
    // The file has been moved, or its first page was lost while it was open.
  }
  connection.close();
}

/** Meets damage to the header and the schema on a connection that cannot write. */
async function peek(path: string): Promise<void> {
  const connection = await connect(path, { readOnly: true });
  try {
    connection.exec('SELECT 1 FROM sqlite_schema LIMIT 1');
  } catch (error) {
    if (isUnreadable(error)) throw error;
  } finally {
    connection.close();
  }
}
