import { hostname } from 'node:os';

import { isRunning } from '../machine/processes.js';
import type { Database, Query } from '../sqlite/database.js';
import type { Holder, StreamKind, Streams, Summaries } from './journal.js';

/** The part of the journal that reads no fact, and so loads no schema. */
export class SqliteSummaries implements Summaries {
  constructor(protected readonly database: Database) {}

  summaries<Kind extends StreamKind>(kind: Kind, prefix = ''): Promise<Streams[Kind]['summary'][]> {
    // A range, unlike a match of the prefix, is found in the index.
    const sql = `SELECT summary FROM streams
      WHERE kind = ? AND id >= ? AND id < ? ORDER BY rowid DESC`;
    return this.database.read((query) =>
      query<{ summary: string }>(sql, kind, prefix, `${prefix}\u{10ffff}`).map(
        ({ summary }) => JSON.parse(summary) as Streams[Kind]['summary'],
      ),
    );
  }

  holder(planId: string): Promise<Holder | null> {
    return this.database.read((query) => liveHolder(query, planId));
  }
}

export function liveHolder(query: Query, planId: string): Holder | null {
  const sql = 'SELECT holder FROM streams WHERE id = ? AND expires_ms > ?';
  const [row] = query<{ holder: string }>(sql, planId, Date.now());
  if (!row) return null;
  const holder = JSON.parse(row.holder) as Holder;
  return holder.machine === hostname() && !isRunning(holder.pid) ? null : holder;
}
