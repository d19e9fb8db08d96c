import { setImmediate as nextTurn } from 'node:timers/promises';

import { Chronicle } from '../../domain/chronicle/chronicle.js';
import { must } from '../../domain/collections.js';
import type { Journal } from '../../services/journal/journal.js';

const MAX_KEPT_PLANS = 16;
const IDLE_MS = 60_000;

interface Kept {
  chronicle?: Chronicle;
  /** Reads take turns, so that no fact is folded twice. */
  turn: Promise<unknown>;
  timer: NodeJS.Timeout;
}

/** The chronicles of the plans that someone is looking at. */
export class Chronicles {
  /** The one that was used last comes last. */
  readonly #kept = new Map<string, Kept>();

  constructor(private readonly journal: Journal) {}

  /** Resolves once it has all of the journal, or has read for `budgetMs`. */
  read(id: string, budgetMs = Infinity): Promise<Chronicle> {
    const kept = this.#use(id);
    const reading = kept.turn.then(() => this.#catchUp(id, kept, performance.now() + budgetMs));
    // A fold that has failed half-way leaves nothing to build on.
    kept.turn = reading.catch(() => delete kept.chronicle);
    return reading;
  }

  #use(id: string): Kept {
    const kept = this.#kept.get(id) ?? {
      turn: Promise.resolve(),
      timer: setTimeout(() => this.#drop(id), IDLE_MS).unref(),
    };
    kept.timer.refresh();
    this.#kept.delete(id);
    this.#kept.set(id, kept);
    if (this.#kept.size > MAX_KEPT_PLANS) this.#drop(must(this.#kept.keys().next().value));
    return kept;
  }

  #drop(id: string): void {
    clearTimeout(this.#kept.get(id)?.timer);
    this.#kept.delete(id);
  }

  async #catchUp(id: string, kept: Kept, untilMs: number): Promise<Chronicle> {
    for (;;) {
      const page = await this.journal.read('plan', id, kept.chronicle?.record.seq ?? 0);
      for (const entry of page) {
        if (kept.chronicle) kept.chronicle.fold(entry);
        else kept.chronicle = new Chronicle(id, entry);
      }
      if (page.length === 0 || performance.now() > untilMs) return must(kept.chronicle);
      // SQLite answers at once, and a server has plans to host meanwhile.
      await nextTurn();
    }
  }
}
