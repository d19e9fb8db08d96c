import { z } from 'zod';

import { typicalTokens } from '../agent/money.js';
import { MEMORY_KINDS, type MemoryEntry } from './entry.js';
import { MAX_ERROR_CHARS, MAX_ERRORS } from './errors.js';
import { sourceText } from './source.js';

/** More than `prompts/memory.md` takes around the entries. */
const FRAME_TOKENS = 160;
/** The usual constant of reciprocal rank fusion. */
const FUSION_OFFSET = 60;

/** What work asks of its host's memory. The host knows whose memory, and which leaf asks. */
export const reminderSchema = z.object({
  /** At the start of a task. Otherwise it is only about the errors. */
  isAtStart: z.boolean(),
  errors: z.array(z.string().max(MAX_ERROR_CHARS)).max(MAX_ERRORS),
  /** The entries that the conversation has already. */
  shown: z.array(z.string()),
  tokens: z.number(),
});
export type Reminder = z.infer<typeof reminderSchema>;

/** An entry as a model is shown it. */
export const recollectionSchema = z.object({
  id: z.string(),
  kind: z.enum(MEMORY_KINDS),
  line: z.string(),
});
export type Recollection = z.infer<typeof recollectionSchema>;

/** One line of JSON, so that no text can start another entry or close the tag around it. */
function recollectionOf({ id, kind, cue, text, links, source }: MemoryEntry): Recollection {
  const content = {
    episodic: { error: cue, fix: text },
    semantic: { fact: text, links: links.length > 0 ? links : undefined },
    procedural: { calls: text.split('\n') },
  }[kind];
  const json = JSON.stringify({ id, from: sourceText(source), ...content });
  return { id, kind, line: json.replaceAll('</', '<\\/').replace(/[\u0085\u2028\u2029]/g, ' ') };
}

/** The first of each list, then the second of each, and so on, with no entry twice. */
export function inTurns(lists: readonly (readonly MemoryEntry[])[]): MemoryEntry[] {
  const taken = new Map<string, MemoryEntry>();
  for (let at = 0; lists.some((list) => at < list.length); at++)
    for (const entry of lists.flatMap((list) => list[at] ?? [])) taken.set(entry.id, entry);
  return [...taken.values()];
}

/** One ranking of several. What more than one of them has comes first. */
export function fused(rankings: readonly (readonly MemoryEntry[])[]): MemoryEntry[] {
  const scores = new Map<string, number>();
  for (const ranking of rankings)
    for (const [rank, { id }] of ranking.entries())
      scores.set(id, (scores.get(id) ?? 0) + 1 / (FUSION_OFFSET + rank));
  const scoreOf = ({ id }: MemoryEntry): number => scores.get(id) ?? 0;
  return inTurns(rankings).sort((a, b) => scoreOf(b) - scoreOf(a));
}

/** Whole entries, as far as they fit. One that is too long leaves its room to the next. */
export function withinBudget(entries: readonly MemoryEntry[], tokens: number): Recollection[] {
  let left = tokens - FRAME_TOKENS;
  return entries.map(recollectionOf).filter(({ line }) => {
    const cost = typicalTokens(Buffer.byteLength(line) + 1);
    if (cost > left) return false;
    left -= cost;
    return true;
  });
}
