import type { Entry, SessionFact } from '../domain/facts.js';
import { Problem } from '../domain/problem.js';
import { foldSession, type SessionRecord } from '../domain/records/session.js';
import { NO_FENCE, type Journal } from '../services/journal/journal.js';

const MAX_WRITE_TRIES = 1000;

export async function readSession(journal: Journal, id: string): Promise<SessionRecord> {
  return foldSession(id, await readEntries(journal, id));
}

/** Any process may write to a session, so one that loses the race reads again and retries. */
export async function writeSession(
  journal: Journal,
  id: string,
  fact: SessionFact,
): Promise<SessionRecord> {
  for (let tries = 0; tries < MAX_WRITE_TRIES; tries++) {
    const past = await readEntries(journal, id);
    const entries = [{ seq: past.length + 1, timeMs: Date.now(), fact }];
    const summary = foldSession(id, [...past, ...entries]);
    const batch = { kind: 'session' as const, id, entries, summary };
    if (await journal.append(batch, past.length, NO_FENCE)) return summary;
  }
  const message = `Session ${id} changed ${MAX_WRITE_TRIES} times during one write.`;
  throw new Problem('unavailable', message, 'Try again.');
}

async function readEntries(journal: Journal, id: string): Promise<Entry<SessionFact>[]> {
  const entries: Entry<SessionFact>[] = [];
  for (;;) {
    const page = await journal.read('session', id, entries.length);
    if (page.length === 0) return entries;
    entries.push(...page);
  }
}
