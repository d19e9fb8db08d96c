import { must, sum } from '../../domain/collections.js';
import { MAX_WORDS, wordsOf } from '../../domain/memory/words.js';
import type { Query } from '../sqlite/database.js';

/** It is in every entry of a shelf and in no posting, so its count is that of the entries. */
const EVERY = '';
/** The rarest words are looked up one by one, as long as they are in so few entries together. */
const MAX_POSTINGS = 4000;
const SPARE_CANDIDATES = 20;
/** That of a word in a quarter of the entries. A commoner one narrows little, and is slow to intersect. */
const LEAST_WEIGHT = Math.log(1 + 4);
/** How many of the commoner words an entry has to have, in each try. */
const REQUIRED_WORDS = [8, 4, 2, 1];

interface Word {
  n: number;
  word: string;
  entries: number;
}

type Score = [row: number, score: number];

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

/** A posting is the entry's row and its number of words, so that ranking need not read the entry. */
const postingOf = ({ n, words }: Candidate): number =>
  n * (MAX_WORDS + 1) + numbersIn(words).length;
const rowIn = (posting: number): number => Math.floor(posting / (MAX_WORDS + 1));
const lengthIn = (posting: number): number => posting % (MAX_WORDS + 1);

export function post(query: Query, entry: Candidate): void {
  query('INSERT INTO postings (rowid, words) VALUES (?, ?)', postingOf(entry), entry.words);
}

export function unpost(query: Query, shelf: string, { n, words }: Candidate): void {
  query(
    `INSERT INTO postings (postings, rowid, words) VALUES ('delete', ?, ?)`,
    postingOf({ n, words }),
    words,
  );
  const [every] = query<Word>('SELECT n FROM words WHERE shelf = ? AND word = ?', shelf, EVERY);
  const numbers = JSON.stringify([must(every).n, ...numbersIn(words)]);
  const own = 'n IN (SELECT value FROM json_each(?))';
  query(`UPDATE words SET entries = entries - 1 WHERE ${own}`, numbers);
  query(`DELETE FROM words WHERE entries = 0 AND ${own}`, numbers);
}

const numbersIn = (words: string): number[] => (words === '' ? [] : words.split(' ').map(Number));

/**
 * The rows that best match a text. To score every entry with a word such as `error` would take time
 * in step with the shelf. So a bounded number of postings gives candidates, and all words rank those.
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
  const candidates = query<Candidate>(
    'SELECT n, words FROM entries WHERE n IN (SELECT value FROM json_each(?))',
    JSON.stringify(candidatesFor(query, words, weights, limit + SPARE_CANDIDATES)),
  );
  const scores = candidates.map(({ n, words }): Score => {
    const own = numbersIn(words);
    const shared = own.filter((word) => weights.has(word));
    // The share of the words keeps one rare name from outweighing the rest of an error.
    const share = shared.length / (own.length + weights.size);
    return [n, share * sum(shared, (word) => must(weights.get(word)))];
  });
  return best(scores, limit);
}

/** A tie goes to the newer row. */
function best(scores: Score[], limit: number): number[] {
  return scores
    .sort((a, b) => b[1] - a[1] || b[0] - a[0])
    .slice(0, limit)
    .map(([row]) => row);
}

/** The rows with the most of the rare words, and some with the commoner ones. `words` are the rarest first. */
function candidatesFor(
  query: Query,
  words: readonly Word[],
  weights: ReadonlyMap<number, number>,
  limit: number,
): number[] {
  let postings = 0;
  const rare = words.filter(({ entries }) => (postings += entries) <= MAX_POSTINGS);
  const scores = new Map<number, number>();
  for (const word of rare) {
    const weight = must(weights.get(word.n));
    for (const posting of postingsOf(query, [word]))
      scores.set(posting, (scores.get(posting) ?? 0) + weight / (lengthIn(posting) + words.length));
  }
  const found = best([...scores], limit);
  const common = words
    .slice(rare.length)
    .filter(({ n }, at) => at === 0 || must(weights.get(n)) > LEAST_WEIGHT);
  const amounts = new Set(REQUIRED_WORDS.map((amount) => Math.min(amount, common.length)));
  for (const amount of common.length > 0 ? amounts : []) {
    const more = postingsOf(query, common.slice(0, amount), limit);
    found.push(...more);
    if (more.length === limit) break;
  }
  return found.map(rowIn);
}

/** Of all the entries that have each of the words, or of the newest so many. */
function postingsOf(query: Query, words: readonly Word[], limit?: number): number[] {
  const [found] = query<{ rows: string }>(
    `SELECT json_group_array(rowid) AS rows FROM (
       SELECT rowid FROM postings WHERE postings MATCH ? ORDER BY rowid ${limit ? 'DESC' : ''} LIMIT ?)`,
    words.map(({ n }) => n).join(' AND '),
    limit ?? -1,
  );
  return JSON.parse(must(found).rows) as number[];
}
