import { groupBy } from '../collections.js';
import { causeOf } from '../output.js';
import { isDone } from '../records/leaf.js';
import type { PlanRecord } from '../records/plan.js';
import { without, type Trial } from './batching.js';
import { companionsOf, entriesAmong, isStale, type QueueEntry } from './entries.js';

/** Leaving each entry out in turn costs a run for each, and finds a set only if one entry spoils it. */
const MAX_LEFT_OUT_IN_TURN = 8;

/** The rejected entries that the plan tries once more before it gives up on them. */
export function rejectedEntries(record: PlanRecord, head = record.head): QueueEntry[] {
  const { tree, status } = record;
  const isRejected = (id: string): boolean =>
    tree.failed.has(id) && tree.record(id).rejected !== null && !isStale(record, id);
  const isOver = (id: string): boolean => isRejected(id) || isDone(tree.record(id).status);
  const entries = entriesAmong(record, [...tree.failed].filter(isRejected)).filter(
    ({ changes: [first] }) => first && companionsOf(record, first.leafId).every(isOver),
  );
  const hasNew = entries.some(({ changes }) =>
    changes.some(({ leafId }) => !tree.record(leafId).reconsidered),
  );
  const isImplied = entries.length === 1 && entries[0]?.base === head;
  return hasNew && !isImplied && status.pilot === null ? entries : [];
}

/**
 * Looks for entries that pass on the final head. It yields each set to try, and is told how that
 * went; a set that passes is merged at once. It asks for at most twice as many runs as there are
 * entries, and a few more. `excerptOf` gives what an entry was turned down with.
 */
export function* secondChances(
  entries: readonly QueueEntry[],
  excerptOf: (entry: QueueEntry) => string,
): Generator<QueueEntry[], void, Pick<Trial, 'merged' | 'failure' | 'lead'>> {
  let left = [...entries];
  const setAside: QueueEntry[] = [];
  const byCause = groupBy(entries, (entry) => causeOf(excerptOf(entry)));
  // All together, and then without those that the output blames.
  for (let isLed = true; isLed && left.length > 0;) {
    const { merged, failure, lead } = yield left;
    if (!failure) {
      // What was set aside may have lacked only these.
      if (merged.length > 0) for (const entry of setAside) yield [entry];
      return;
    }
    if (merged.length === 1) return;
    // An error that some were turned down for is still theirs. One that all were says nothing.
    const cause = causeOf(failure.excerpt);
    const alike = (cause !== undefined && byCause.size > 1 && byCause.get(cause)) || [];
    const blamed = merged.filter(({ id }) => alike.some((entry) => entry.id === id));
    if (blamed.length === 0 && lead) blamed.push(lead);
    isLed = blamed.length > 0;
    setAside.push(...blamed);
    left = without(merged, setAside);
  }

  // The output gives nothing to go by.
  for (const entry of left) if (!(yield [entry]).failure) left = without(left, [entry]);
  if (left.length < 3 || left.length > MAX_LEFT_OUT_IN_TURN) return;
  for (const entry of left) if (!(yield without(left, [entry])).failure) return;
}
