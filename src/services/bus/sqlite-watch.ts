import type { Database } from '../sqlite/database.js';

interface Waiter {
  planId: string;
  seq: number;
  wake(): void;
}

const HEADS = 'SELECT id, seq FROM streams WHERE id IN (SELECT value FROM json_each(?))';

/** Wakes the followers of plans. One look serves them all, however many wait. */
export class SqliteWatch {
  readonly #waiters = new Set<Waiter>();
  #timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly database: Database,
    private readonly pollMs: number,
  ) {}

  /**
   * Resolves to true once the plan may have a fact after `seq`. So it does when `signal` cuts the wait
   * short, since one may have come after the last look. From then on it resolves to false.
   */
  past(planId: string, seq: number, signal: AbortSignal): Promise<boolean> {
    if (signal.aborted) return Promise.resolve(false);
    return new Promise((resolve) => {
      const wake = (): void => {
        signal.removeEventListener('abort', wake);
        this.#waiters.delete(waiter);
        if (this.#waiters.size === 0) this.#timer = void clearInterval(this.#timer);
        resolve(true);
      };
      const waiter = { planId, seq, wake };
      signal.addEventListener('abort', wake);
      this.#waiters.add(waiter);
      this.#timer ??= setInterval(() => void this.#look(), this.pollMs);
    });
  }

  /** If the journal fails, each follower meets that in its own read. */
  async #look(): Promise<void> {
    const ids = JSON.stringify([...this.#waiters].map(({ planId }) => planId));
    const rows = await this.database
      .read((query) => query<{ id: string; seq: number }>(HEADS, ids))
      .catch(() => null);
    const heads = new Map(rows?.map(({ id, seq }) => [id, seq]));
    for (const waiter of this.#waiters)
      if (!rows || (heads.get(waiter.planId) ?? 0) > waiter.seq) waiter.wake();
  }
}
