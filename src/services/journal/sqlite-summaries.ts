import { hostname } from 'node:os';

import { isRunning } from '../machine/processes.js';
import type { Database, Query } from '../sqlite/database.js';
import { Damaged } from '../sqlite/failures.js';
import type { Holder, StreamKind, Streams, Summaries } from './journal.js';

/** The part of the journal that reads no fact, and so loads no schema. */
export class SqliteSummaries implements Summaries {
  constructor(protected readonly database: Database) {}

  summaries<Kind extends StreamKind>(kind: Kind, prefix = ''): Promise<Streams[Kind]['summary'][]> {
    // A range, unlike a match of the prefix, is found in the index.
    const sql = `SELECT id, summary FROM streams
      WHERE kind = ? AND id >= ? AND id < ? ORDER BY rowid DESC`;
    return this.database.read((query) =>
      query<{ id: string; summary: string }>(sql, kind, prefix, `${prefix}\u{10ffff}`).map(
        ({ id, summary }) =>
          parseStored<Streams[Kind]['summary']>(summary, `the report of ${kind} ${id}`),
      ),
    );
  }

  holder(planId: string): Promise<Holder | null> {
    return this.database.read((query) => liveHolder(query, planId));
  }
}

/** The fence of each plan whose lease this process has given up, and had no room to say so. */
export const unrecordedReleases = new Map<string, number>();

export function liveHolder(query: Query, planId: string): Holder | null {
  const sql = 'SELECT holder, fence FROM streams WHERE id = ? AND expires_ms > ?';
  const [row] = query<{ holder: string; fence: number }>(sql, planId, Date.now());
  if (!row || unrecordedReleases.get(planId) === row.fence) return null;
  const holder = parseStored<Holder>(row.holder, `the lease of plan ${planId}`);
  return holder.machine === hostname() && !isRunning(holder.pid) ? null : holder;
}

export function parseStored<T>(json: string, what: string): T {
  try {
    return JSON.parse(json) as T;
  } catch {
    throw new Damaged(`${what} cannot be read`);
  }
}
