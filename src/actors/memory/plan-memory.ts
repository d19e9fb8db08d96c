import { userOf } from '../../domain/access/caller.js';
import type { MemoryEntry } from '../../domain/memory/entry.js';
import { withinBudget, type Recollection, type Reminder } from '../../domain/memory/recall.js';
import { messageOf } from '../../domain/problem.js';
import { DAY_MS } from '../../domain/time.js';
import type { Leaf } from '../../domain/work.js';
import type { Hosted } from './hosted.js';
import { Memory } from './memory.js';
import { PaidMeaning } from './paid-meaning.js';
import { entriesFor } from './recalling.js';
import { Study } from './study.js';

/** The memory of a hosted plan. If it fails, the user is told once, and the plan goes on without. */
export class PlanMemory {
  readonly #study: Study;
  readonly #meaning: PaidMeaning;
  #memory: Promise<Memory> | undefined;
  #hasFailed = false;

  constructor(private readonly shop: Hosted) {
    this.#study = new Study(shop.services, shop.writer);
    this.#meaning = new PaidMeaning(shop);
  }

  async learn(): Promise<void> {
    if (this.#hasFailed) return;
    await this.#study.catchUp().catch((error: unknown) => this.#fail(error));
  }

  async recall(
    leaf: Leaf | null,
    reminder: Reminder,
    signal: AbortSignal,
  ): Promise<Recollection[]> {
    await this.learn();
    if (this.#hasFailed) return [];
    const recalled = await this.#find(leaf, reminder, signal).catch((error: unknown) => {
      signal.throwIfAborted();
      this.#fail(error);
      return [];
    });
    if (recalled.length === 0) return [];
    const entries = recalled.map(({ id }) => id);
    const procedures = recalled.flatMap(({ id, kind }) => (kind === 'procedural' ? id : []));
    this.shop.writer.writeFor(leaf, { type: 'MEMORY_RECALLED', data: { entries, procedures } });
    return recalled;
  }

  async #find(leaf: Leaf | null, reminder: Reminder, signal: AbortSignal): Promise<Recollection[]> {
    const { record, settings } = this.shop;
    const [memory, keeper] = [await (this.#memory ??= this.#open()), await this.shop.gatekeeper()];
    const shown = new Set(reminder.shown);
    const admits = (entry: MemoryEntry): boolean =>
      this.#holds(entry) &&
      (entry.kind !== 'episodic' || entry.paths.every((path) => keeper.mayShow(leaf, path)));
    const occasion = { ...reminder, goal: record.goal, sessionId: record.sessionId, leaf, admits };
    const entries = await entriesFor(memory, occasion, await this.#meaning.for(leaf, signal));
    return withinBudget(
      entries.filter(({ id }) => !shown.has(id)),
      Math.min(reminder.tokens, settings.memory.max_tokens),
    );
  }

  #holds({ kind, source, updated_at }: MemoryEntry): boolean {
    const { record, settings, services } = this.shop;
    // Within its own plan, a correction is for the subtree that it names.
    if (source.by === 'correction')
      return source.plan_id !== record.id && source.plan_id !== record.follows?.plan_id;
    if (kind === 'semantic' || source.session_id === record.sessionId) return true;
    return services.now() - Date.parse(updated_at) < settings.memory.keep_days * DAY_MS;
  }

  async #open(): Promise<Memory> {
    const { shop } = this;
    const project = await (await shop.repository()).project({ pin: false });
    return new Memory(await shop.services.memory(), { user: userOf(shop.record), project });
  }

  #fail(error: unknown): void {
    if (!this.#hasFailed)
      this.shop.writer.notice(`The plan goes on without memory. ${messageOf(error)}`);
    this.#hasFailed = true;
  }
}
