import { clip } from '../../domain/wording.js';
import { oneLine } from '../text/paint.js';
import type { Candidate } from './outline.js';

const MAX_DESCRIPTION_CHARS = 80;

/** One Tab: the words after `agents` up to the cursor, and how its shell wants a candidate. */
export interface Request {
  words: string[];
  lineOf: (candidate: Candidate) => string;
}

const describe = ({ description = '' }: Candidate): string =>
  clip(oneLine(description).replaceAll('\t', ' '), MAX_DESCRIPTION_CHARS);

/** Each reads what its script in `completions/` sends. Zsh and fish split and quote by themselves. */
export const SHELLS = {
  bash: bashRequest,
  zsh: (words) => ({
    words,
    lineOf: (one) =>
      [one.word.replace(/[\\:]/g, '\\$&'), describe(one).replaceAll('\\', '\\\\')]
        .filter(Boolean)
        .join(':'),
  }),
  fish: (words) => ({ words, lineOf: (one) => `${one.word}\t${describe(one)}` }),
} satisfies Record<string, (sent: string[]) => Request>;

export type Shell = keyof typeof SHELLS;

const QUOTED = /'([^']*)'?|"((?:\\.|[^"\\])*)"?|\\(.?)/gs;
const WORD = new RegExp(`(?:${QUOTED.source}|[^\\s'"\\\\])+`, 'gs');

const unquote = (word: string): string =>
  word.replace(
    QUOTED,
    (_, single?: string, double?: string, escaped?: string) =>
      single ?? double?.replace(/\\(["$`\\])/g, '$1') ?? escaped ?? '',
  );

/**
 * Bash sends the line up to the cursor, and the end of it that a candidate replaces, which starts
 * after a `=`, a `:` or an open quote. It inserts a candidate as it is, so that has to be quoted here.
 */
function bashRequest([line = '', replaced = '']: string[]): Request {
  // The stand-in for the cursor makes a last word where the line ends in a space.
  const wordsOf = (text: string): string[] =>
    (`${text}\0`.match(WORD) ?? []).map((word) => unquote(word).replace('\0', ''));
  const kept = line.slice(0, line.length - replaced.length);
  const keptChars = wordsOf(kept).at(-1)?.length;
  const quote = /['"]$/.exec(kept)?.[0] ?? '';
  return {
    words: wordsOf(line).slice(1),
    lineOf: ({ word }) => quoted(word.slice(keptChars), quote),
  };
}

/** `quote` is the one that is open at the cursor, if any. */
function quoted(text: string, quote: string): string {
  const special = { "'": /'/g, '"': /["$`\\!]/g }[quote] ?? /[^\w./=:@%+,\P{ASCII}-]/gu;
  const escaped = text.replace(special, (one) => `${quote}\\${one}${quote}`);
  // Readline takes a quote at either end for the one that it would supply.
  return (
    (escaped.startsWith(quote) ? quote : '') + escaped + (escaped.endsWith(quote) ? quote : '')
  );
}
