import { must } from '../../domain/collections.js';
import type { Trial } from '../../domain/merging/batching.js';
import type { QueueEntry } from '../../domain/merging/entries.js';
import { rejectedEntries, secondChances } from '../../domain/merging/second-chance.js';
import { openIn } from '../../domain/records/lifecycle.js';
import type { Workshop } from '../workshop.js';
import { tryBatch } from './merging.js';

/** Tries a plan's rejected changes once more, on the final head. */
export class SecondChance {
  /** The trials that were started ahead of time, by all that their result depends on. */
  readonly #rehearsed = new Map<string, Promise<Trial | null>>();

  constructor(private readonly shop: Workshop) {}

  /** Resolves to whether any was merged. */
  async give(signal: AbortSignal): Promise<boolean> {
    const { record, writer } = this.shop;
    const entries = rejectedEntries(record);
    if (entries.length === 0) return false;
    const before = record.head;
    const search = this.#search(entries);
    for (let next = search.next(); !next.done;) {
      const [onto, batch] = [must(record.head), next.value];
      const trial =
        (await this.#rehearsed.get(this.#keyOf(onto, batch))) ??
        (await this.#try(signal, onto, batch));
      signal.throwIfAborted();
      const { head, leaves, fixed, green, failure } = trial;
      if (!failure && leaves.length > 0) {
        writer.write({ type: 'CHANGES_MERGED', data: { head, leaves, fixed, green } });
        for (const id of leaves) {
          const data = { title: record.tree.leaf(id).title, outcome: 'completed' as const };
          writer.write({ type: 'SUBPLAN_COMPLETE', subplan_id: id, data });
        }
      }
      next = search.next(trial);
    }
    const leaves = entries.flatMap(({ changes }) => changes.map(({ leafId }) => leafId));
    writer.write({ type: 'CHANGES_RECONSIDERED', data: { leaves } });
    return record.head !== before;
  }

  /**
   * The merge queue's trial. While the plan's last batch is validated the other cores are idle, so
   * the second chance starts on the head that this batch would give.
   */
  async tryNextBatch(
    signal: AbortSignal,
    input: { head: string; batch: QueueEntry[] },
  ): Promise<Trial> {
    const mistaken = new AbortController();
    const onComposed = (await this.#mayRehearse(input.batch))
      ? (head: string) =>
          void this.shop.track(mistaken.signal, (signal) => this.#rehearse(signal, head))
      : undefined;
    const trial = await tryBatch(this.shop, signal, { ...input, name: 'head', onComposed });
    if (trial.failure) mistaken.abort();
    return trial;
  }

  /** Two runs of one suite keep out of each other's way only where each has its own ports. */
  async #mayRehearse(batch: readonly QueueEntry[]): Promise<boolean> {
    const { record, settings, services } = this.shop;
    const isLast =
      openIn(record.tree.tallyOf(null)) === batch.flatMap(({ changes }) => changes).length;
    const isApart = async (): Promise<boolean> =>
      !settings.sandbox.network && (await services.sandbox.status(settings.sandbox)) === 'on';
    return isLast && services.machine.cores > 1 && isApart();
  }

  /** It goes as far as the first trial that would move the head. */
  async #rehearse(signal: AbortSignal, head: string): Promise<void> {
    const search = this.#search(rejectedEntries(this.shop.record, head));
    for (let next = search.next(); !next.done;) {
      // One that breaks is made again in earnest, and reports its error then.
      const pending = this.#try(signal, head, next.value).catch(() => null);
      this.#rehearsed.set(this.#keyOf(head, next.value), pending);
      const trial = await pending;
      if (!trial?.failure) return;
      next = search.next(trial);
    }
  }

  #search(entries: readonly QueueEntry[]): ReturnType<typeof secondChances> {
    const { tree } = this.shop.record;
    return secondChances(
      entries,
      ({ changes }) => must(tree.record(must(changes[0]).leafId).failure).excerpt,
    );
  }

  #try(signal: AbortSignal, head: string, batch: QueueEntry[]): Promise<Trial> {
    return tryBatch(this.shop, signal, { head, batch, name: 'reconsidered' });
  }

  #keyOf(head: string, batch: readonly QueueEntry[]): string {
    return [head, this.shop.record.greenSince.size, ...batch.map(({ id }) => id)].join(' ');
  }
}
