import { must, sum } from '../../domain/collections.js';
import { wordsOf } from '../../domain/memory/words.js';
import type { Query } from '../sqlite/database.js';

/** It is in every entry of a shelf and in no posting, so its count is that of the entries. */
const EVERY = '';
/** FTS5 scores each entry that has one of the words. The rarest are taken, up to so many entries. */
const MAX_SCORED = 600;
const SPARE_CANDIDATES = 20;
/** How many of the commoner words an entry has to have, in each try. */
const REQUIRED_WORDS = [8, 4, 2, 1];

interface Word {
  n: number;
  word: string;
  entries: number;
}

interface Candidate {
  n: number;
  words: string;
}

/** Counts an entry's words in, and returns their numbers as its row holds them. */
export function countWords(query: Query, shelf: string, cue: string): string {
  const words = query<Word>(
    `INSERT INTO words (shelf, word, entries) SELECT ?, value, 1 FROM json_each(?) WHERE true
     ON CONFLICT DO UPDATE SET entries = entries + 1 RETURNING n, word`,
    shelf,
    JSON.stringify([EVERY, ...wordsOf(cue)]),
  );
  return words.flatMap(({ n, word }) => (word === EVERY ? [] : n)).join(' ');
}

export function post(query: Query, { n, words }: Candidate): void {
  query('INSERT INTO postings (rowid, words) VALUES (?, ?)', n, words);
}

export function unpost(query: Query, shelf: string, { n, words }: Candidate): void {
  query(`INSERT INTO postings (postings, rowid, words) VALUES ('delete', ?, ?)`, n, words);
  const [every] = query<Word>('SELECT n FROM words WHERE shelf = ? AND word = ?', shelf, EVERY);
  const numbers = JSON.stringify([must(every).n, ...numbersIn(words)]);
  const own = 'n IN (SELECT value FROM json_each(?))';
  query(`UPDATE words SET entries = entries - 1 WHERE ${own}`, numbers);
  query(`DELETE FROM words WHERE entries = 0 AND ${own}`, numbers);
}

const numbersIn = (words: string): number[] => (words === '' ? [] : words.split(' ').map(Number));

/**
 * The rows that best match a text. To score every entry with a word such as `error` would take time
 * in step with the shelf. So FTS5 finds a bounded number of candidates, and all words then rank those.
 */
export function bestRows(query: Query, shelf: string, text: string, limit: number): number[] {
  const known = query<Word>(
    `SELECT n, word, entries FROM words
     WHERE shelf = ? AND word IN (SELECT value FROM json_each(?)) ORDER BY entries`,
    shelf,
    JSON.stringify([EVERY, ...wordsOf(text)]),
  );
  const total = known.find(({ word }) => word === EVERY)?.entries ?? 0;
  const words = known.filter(({ word }) => word !== EVERY);
  const weights = new Map(words.map(({ n, entries }) => [n, Math.log(1 + total / entries)]));
  const scored = candidatesFor(query, words, limit + SPARE_CANDIDATES).map(({ n, words }) => {
    const own = numbersIn(words);
    const shared = own.filter((word) => weights.has(word));
    // The share of the words keeps one rare name from outweighing the rest of an error.
    const share = shared.length / (own.length + weights.size);
    return { n, score: share * sum(shared, (word) => must(weights.get(word))) };
  });
  return scored
    .sort((a, b) => b.score - a.score || b.n - a.n)
    .slice(0, limit)
    .map(({ n }) => n);
}

/** `words` are the rarest first. */
function candidatesFor(query: Query, words: readonly Word[], limit: number): Candidate[] {
  const find = (some: readonly Word[], operator: string, order: string): number[] =>
    query<{ rowid: number }>(
      `SELECT rowid FROM postings WHERE postings MATCH ? ORDER BY ${order} LIMIT ?`,
      some.map(({ n }) => n).join(` ${operator} `),
      limit,
    ).map(({ rowid }) => rowid);
  let scored = 0;
  const rare = words.filter(({ entries }) => (scored += entries) <= Math.max(MAX_SCORED, limit));
  const rows = rare.length > 0 ? find(rare, 'OR', 'rank, rowid DESC') : [];
  const common = words.slice(rare.length);
  const amounts = new Set(REQUIRED_WORDS.map((amount) => Math.min(amount, common.length)));
  for (const amount of common.length > 0 ? amounts : []) {
    const found = find(common.slice(0, amount), 'AND', 'rowid DESC');
    rows.push(...found);
    if (found.length === limit) break;
  }
  return query<Candidate>(
    'SELECT n, words FROM entries WHERE n IN (SELECT value FROM json_each(?))',
    JSON.stringify(rows),
  );
}
