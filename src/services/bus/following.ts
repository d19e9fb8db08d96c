import type { Entry, PlanFact } from '../../domain/facts.js';
import type { Journal } from '../journal/journal.js';

/** `Bus.follow`, by reading the journal. `pause` waits for news, and resolves to false to end it. */
export async function* followJournal(
  journal: Journal,
  planId: string,
  afterSeq: number,
  pause: (seq: number) => Promise<boolean>,
): AsyncIterable<Entry<PlanFact>[]> {
  for (let seq = afterSeq, wasEmpty = false; ;) {
    const page = await journal.read('plan', planId, seq);
    if (page.length > 0 || !wasEmpty) yield page;
    seq = page.at(-1)?.seq ?? seq;
    wasEmpty = page.length === 0;
    if (wasEmpty && !(await pause(seq))) return;
  }
}
