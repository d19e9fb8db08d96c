import { hostname } from 'node:os';

import { must } from '../../domain/collections.js';
import { FACT_VERSION, type Entry } from '../../domain/facts.js';
import type { Database } from '../sqlite/database.js';
import { Damaged, TooNew } from '../sqlite/failures.js';
import { checkedFact } from './checked-facts.js';
import type { Batch, Holder, Journal, Lease, StreamKind, Streams } from './journal.js';
import {
  liveHolder,
  parseStored,
  SqliteSummaries,
  unrecordedReleases,
} from './sqlite-summaries.js';

const PAGE_FACTS = 1000;
const LEASE_TTL_MS = 30_000;
const LEASE_RENEWALS_PER_TTL = 6;

/** One JSON text for a page costs half of what its rows do, one by one. */
const PAGE_SQL = `SELECT group_concat(concat('[', seq, ',', time_ms, ',', version, ',', fact, ']')) AS rows,
    (SELECT seq FROM streams WHERE id = ?) AS last
  FROM (SELECT * FROM facts WHERE stream = ? AND seq > ? ORDER BY seq LIMIT ?)`;

type Page = { rows: string | null; last: number | null };
type FactRow = [seq: number, timeMs: number, version: number, fact: unknown];

export class SqliteJournal extends SqliteSummaries implements Journal {
  constructor(
    database: Database,
    private readonly leaseTtlMs = LEASE_TTL_MS,
  ) {
    super(database);
  }

  append<Kind extends StreamKind>(
    { kind, id, entries, summary, bodies }: Batch<Kind>,
    expectedSeq: number,
    fence: number,
  ): Promise<boolean> {
    return this.database.write((query) => {
      const [stream = { seq: 0, fence: 0 }] = query<{ seq: number; fence: number }>(
        'SELECT seq, fence FROM streams WHERE id = ?',
        id,
      );
      if (stream.seq !== expectedSeq || stream.fence !== fence) return false;
      query(
        `INSERT INTO streams (id, kind, seq, summary) VALUES (?, ?, ?, ?)
         ON CONFLICT DO UPDATE SET seq = excluded.seq, summary = excluded.summary`,
        ...[id, kind, expectedSeq + entries.length, JSON.stringify(summary)],
      );
      for (const { seq, timeMs, fact } of entries) {
        const row = [id, seq, timeMs, FACT_VERSION, JSON.stringify(fact)];
        query('INSERT INTO facts VALUES (?, ?, ?, ?, ?)', ...row);
      }
      for (const [bodyId, body] of bodies ?? []) {
        query('INSERT OR IGNORE INTO bodies VALUES (?, ?, ?)', id, bodyId, Buffer.from(body));
      }
      return true;
    });
  }

  read<Kind extends StreamKind>(
    kind: Kind,
    id: string,
    afterSeq: number,
  ): Promise<Entry<Streams[Kind]['fact']>[]> {
    const toEntry = (row: FactRow, at: number): Entry<Streams[Kind]['fact']> => {
      const [seq, timeMs, version, stored] = row;
      if (seq !== afterSeq + at + 1) throw missing(at);
      const fact = version > FACT_VERSION ? 'newer' : checkedFact(kind, stored);
      if (fact === 'newer') throw new TooNew();
      if (fact === 'damaged') throw new Damaged(`fact ${seq} of ${kind} ${id} cannot be read`);
      return { seq, timeMs, fact };
    };
    const missing = (at: number): Damaged =>
      new Damaged(`fact ${afterSeq + at + 1} of ${kind} ${id} is missing`);
    return this.database.read((query) => {
      const { rows, last } = must(query<Page>(PAGE_SQL, id, id, afterSeq, PAGE_FACTS)[0]);
      const parsed = parseStored<FactRow[]>(`[${rows ?? ''}]`, `a fact of ${kind} ${id}`);
      // SQLite promises no order within an aggregate, unless it sorts the texts once more.
      const entries = parsed.sort((a, b) => a[0] - b[0]).map(toEntry);
      if (entries.length < Math.min(PAGE_FACTS, (last ?? 0) - afterSeq))
        throw missing(entries.length);
      return entries;
    });
  }

  readBody(planId: string, bodyId: string): Promise<string | null> {
    return this.database.read((query) => {
      const sql = 'SELECT body FROM bodies WHERE stream = ? AND id = ?';
      const [row] = query<{ body: Uint8Array }>(sql, planId, bodyId);
      return row ? Buffer.from(row.body).toString() : null;
    });
  }

  async dropBodies(planId: string): Promise<void> {
    await this.database.write((query) => query('DELETE FROM bodies WHERE stream = ?', planId));
  }

  async shrink(): Promise<void> {
    const sql = 'SELECT id FROM streams WHERE expires_ms > ?';
    const isIdle = await this.database.read((query) =>
      query<{ id: string }>(sql, Date.now()).every(({ id }) => !liveHolder(query, id)),
    );
    await this.database.shrink({ isIdle });
  }

  check(): Promise<void> {
    return this.database.check();
  }

  lease(planId: string, hosting: boolean): Promise<Lease | Holder> {
    return this.database.write((query) => {
      const holder = liveHolder(query, planId);
      if (holder) return holder;
      const self: Holder = { machine: hostname(), pid: process.pid, hosting };
      const [taken] = query<{ fence: number }>(
        'UPDATE streams SET fence = fence + 1, holder = ?, expires_ms = ? WHERE id = ? RETURNING fence',
        ...[JSON.stringify(self), Date.now() + this.leaseTtlMs, planId],
      );
      return this.#keepAlive(planId, must(taken, `plan ${planId}`).fence);
    });
  }

  #keepAlive(planId: string, fence: number): Lease {
    const expireAt = (timeMs: number): Promise<unknown> => {
      const sql = 'UPDATE streams SET expires_ms = ? WHERE id = ? AND fence = ?';
      return this.database.write((query) => query(sql, timeMs, planId, fence));
    };
    // If this fails the lease runs out by itself, and the holder's next append says why.
    const renew = (): void => void expireAt(Date.now() + this.leaseTtlMs).catch(() => null);
    const timer = setInterval(renew, this.leaseTtlMs / LEASE_RENEWALS_PER_TTL).unref();
    const release = async (): Promise<void> => {
      clearInterval(timer);
      await expireAt(0).catch(() => unrecordedReleases.set(planId, fence));
    };
    return { fence, release };
  }
}
