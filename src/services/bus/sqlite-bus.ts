import { setTimeout as sleep } from 'node:timers/promises';

import { planCommandSchema, type PlanCommand } from '../../domain/commands.js';
import type { Entry, PlanFact } from '../../domain/facts.js';
import type { Journal } from '../journal/journal.js';
import type { Database } from '../sqlite/database.js';
import type { Bus } from './bus.js';
import { followJournal } from './following.js';
import { SqliteWatch } from './sqlite-watch.js';

/** SQLite tells no other process of a write, so readers look. A look costs microseconds. */
const POLL_MS = 40;

export class SqliteBus implements Bus {
  readonly #watch: SqliteWatch;

  constructor(
    private readonly database: Database,
    private readonly journal: Journal,
  ) {
    this.#watch = new SqliteWatch(database, POLL_MS);
  }

  async send(planId: string, command: PlanCommand): Promise<void> {
    const sql = 'INSERT INTO commands (plan, command) VALUES (?, ?)';
    await this.database.write((query) => query(sql, planId, JSON.stringify(command)));
  }

  async commands(planId: string, signal: AbortSignal): Promise<AsyncIterable<PlanCommand>> {
    // What is there was meant for an earlier host.
    await this.database.write((query) => query('DELETE FROM commands WHERE plan = ?', planId));
    return this.#poll(planId, signal);
  }

  follow(planId: string, afterSeq: number, signal: AbortSignal): AsyncIterable<Entry<PlanFact>[]> {
    return followJournal(this.journal, planId, afterSeq, (seq) =>
      this.#watch.past(planId, seq, signal),
    );
  }

  async *#poll(planId: string, signal: AbortSignal): AsyncIterable<PlanCommand> {
    const sql = 'SELECT id, command FROM commands WHERE plan = ? AND id > ? ORDER BY id';
    for (let lastId = 0; await pause(signal);) {
      const rows = await this.database.read((query) =>
        query<{ id: number; command: string }>(sql, planId, lastId),
      );
      for (const { id, command } of rows) {
        lastId = id;
        // A command of a newer release is passed over, and its sender waits for the lease.
        const parsed = planCommandSchema.safeParse(JSON.parse(command));
        if (parsed.success) yield parsed.data;
      }
    }
  }
}

/** Resolves to false if `signal` cut the wait short. */
function pause(signal: AbortSignal): Promise<boolean> {
  return sleep(POLL_MS, true, { signal }).catch(() => false);
}
