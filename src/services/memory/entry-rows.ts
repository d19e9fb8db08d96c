import { must } from '../../domain/collections.js';
import type { MemoryEntry, MemoryKind } from '../../domain/memory/entry.js';
import type { Query } from '../sqlite/database.js';
import type { MemoryFilter } from './provider.js';
import { countWords, post, unpost } from './word-index.js';

interface Row {
  n: number;
  kind: MemoryKind;
  words: string;
  entry: string;
}

export const shelfOf = (scope: string, kind: MemoryKind): string => `${scope} ${kind}`;

export const entryIn = ({ entry }: { entry: string }): MemoryEntry =>
  JSON.parse(entry) as MemoryEntry;

function rowOf(query: Query, scope: string, id: string): Row | undefined {
  const sql = 'SELECT n, kind, words, entry FROM entries WHERE scope = ? AND id = ?';
  return query<Row>(sql, scope, id)[0];
}

export function deleteRow(query: Query, scope: string, id: string): void {
  const row = rowOf(query, scope, id);
  if (!row) return;
  unpost(query, shelfOf(scope, row.kind), row);
  query('DELETE FROM entries WHERE n = ?', row.n);
}

/** An entry that is replaced becomes the newest row, and keeps its vector if it keeps its cue. */
export function putRow(query: Query, scope: string, entry: MemoryEntry): void {
  const { id, kind, cue, links, source, updated_at } = entry;
  const old = rowOf(query, scope, id);
  const [kept] =
    old && entryIn(old).cue === cue
      ? query<{ model: string; vector: Uint8Array }>('SELECT * FROM vectors WHERE entry = ?', old.n)
      : [];
  if (old) deleteRow(query, scope, id);
  const words = countWords(query, shelfOf(scope, kind), cue);
  const [row] = query<Row>(
    `INSERT INTO entries (scope, id, kind, source, updated_ms, words, entry)
     VALUES (?, ?, ?, ?, ?, ?, ?) RETURNING n`,
    scope,
    id,
    kind,
    source.by,
    Date.parse(updated_at),
    words,
    JSON.stringify(entry),
  );
  const { n } = must(row);
  post(query, { n, words });
  for (const link of new Set(links)) query('INSERT INTO links VALUES (?, ?)', n, link);
  if (kept) query('INSERT INTO vectors VALUES (?, ?, ?)', n, kept.model, kept.vector);
}

const AMONG = 'IN (SELECT value FROM json_each(?))';

const CONDITIONS: Record<Exclude<keyof MemoryFilter, 'limit'>, string> = {
  kind: 'kind = ?',
  by: 'source = ?',
  ids: `id ${AMONG}`,
  idPrefix: 'instr(id, ?) = 1',
  linksTo: `n IN (SELECT entry FROM links WHERE target ${AMONG})`,
  containing: `instr(lower((entry ->> 'cue') || ' ' || (entry ->> 'text')), lower(?))`,
  updatedBeforeMs: 'updated_ms < ?',
};

export function listRows(query: Query, scope: string, filter: MemoryFilter): MemoryEntry[] {
  const given = Object.entries(CONDITIONS).flatMap(([key, condition]) => {
    const value = filter[key as keyof typeof CONDITIONS];
    if (value === undefined) return [];
    return { condition, value: typeof value === 'object' ? JSON.stringify(value) : value };
  });
  // The plus keeps SQLite from going through the whole scope for a few links.
  const conditions = [
    `${filter.linksTo ? '+' : ''}scope = ?`,
    ...given.map((one) => one.condition),
  ];
  return query<Row>(
    `SELECT entry FROM entries WHERE ${conditions.join(' AND ')}
     ORDER BY updated_ms DESC, n DESC LIMIT ?`,
    scope,
    ...given.map(({ value }) => value),
    filter.limit ?? -1,
  ).map(entryIn);
}
