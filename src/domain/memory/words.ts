import { first } from '../collections.js';

/** The index on disk counts on it. */
export const MAX_WORDS = 400;
const MAX_WORD_CHARS = 40;

const FILLERS = new Set(
  'a an and are as at be by for from in into is it its of on or that the this to we with'.split(
    ' ',
  ),
);

/** These scripts put no space between words. */
const UNSPACED = String.raw`\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{scx=Hangul}\p{scx=Thai}`;
const RUN = new RegExp(
  String.raw`((?:(?=[\p{L}\p{M}])[${UNSPACED}])+)|(?:(?![${UNSPACED}])[\p{L}\p{M}\p{N}])+`,
  'gu',
);

/** Only so much that `tests`, `tested` and `testing` find each other. */
function stemOf(word: string): string {
  return word
    .replace(/(?<=^[a-z]{2,})ies$/, 'y')
    .replace(/(?<=^[a-z]{3,})(ing|ed|es|e|(?<!s)s)$/, '');
}

function* eachWord(text: string): Iterable<string> {
  const plain = text
    .replace(/(?<=\p{Ll})(?=\p{Lu})/gu, ' ')
    .normalize('NFKD')
    .replace(/[\u0300-\u036f]/g, '')
    .normalize('NFC')
    .toLowerCase();
  for (const [run, unspaced] of plain.matchAll(RUN)) {
    if (unspaced) yield* pairsIn([...unspaced]);
    else if (!FILLERS.has(run)) yield stemOf(run.slice(0, MAX_WORD_CHARS).toWellFormed());
  }
}

function pairsIn(letters: string[]): string[] {
  return letters.length === 1 ? letters : letters.slice(1).map((one, at) => `${letters[at]}${one}`);
}

/** The different words of a text, as memory compares them. */
export function wordsOf(text: string): string[] {
  return first(new Set(eachWord(text)), MAX_WORDS);
}

export function sharedWords(one: string, other: string): number {
  const own = new Set(wordsOf(one));
  return wordsOf(other).filter((word) => own.has(word)).length;
}

/** From 0, for texts with no word in common, to 1, for those with the same words. */
export function likeness(one: string, other: string): number {
  return (2 * sharedWords(one, other)) / (wordsOf(one).length + wordsOf(other).length || 1);
}
