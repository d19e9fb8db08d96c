import { must } from '../../domain/collections.js';
import { rejectedEntries, secondChances } from '../../domain/second-chance.js';
import type { Workshop } from '../workshop.js';
import { tryBatch } from './merging.js';

/** Tries the rejected changes once more, on the final head. Resolves to whether any was merged. */
export async function reconsider(shop: Workshop, signal: AbortSignal): Promise<boolean> {
  const { record, writer } = shop;
  const entries = rejectedEntries(record);
  if (entries.length === 0) return false;
  const before = record.head;
  const search = secondChances(
    entries,
    ({ changes }) => must(record.tree.record(must(changes[0]).leafId).failure).excerpt,
  );
  for (let next = search.next(); !next.done;) {
    const trial = await tryBatch(shop, signal, { head: must(record.head), batch: next.value });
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
