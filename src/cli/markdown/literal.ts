import { clip } from '../../domain/wording.js';
import { oneLine, printable } from '../text/paint.js';

/**
 * GitHub finds mentions, references, links, emoji and formulas after it has undone backslashes. Only
 * code is left alone, so a word is either plain beyond doubt or set as code.
 */
const PLAIN_WORD = /^[("]?[\p{L}\p{N}\p{M}'’,%…-]*[)".,;:!?]*$/u;
const REFERENCE = /gh-\d|www\./i;

/** A name or a command, on one line. */
export function code(text: string, most = 200): string {
  const line = lineOf(text, most) || ' ';
  const fence = fenceFor(line, 1);
  const space = /^[` ]|[` ]$/.test(line) && line.trim() ? ' ' : '';
  return `${fence}${space}${line}${space}${fence}`;
}

/** A user's sentence. It must not start a line, where "1." or "-" would start a list. */
export function prose(text: string, most = 300): string {
  return wordsOf(lineOf(text, most).match(/\S+/g) ?? []);
}

/** The same for the product's own messages, which set names in backticks. */
export function message(text: string, most = 300): string {
  return lineOf(text, most)
    .split(/(?<=^| )(`[^`]+`[.,:;]?)(?= |$)/)
    .map((part, index) =>
      index % 2 === 0
        ? prose(part, most)
        : part.replace(/^`(.*)`/s, (_, name: string) => code(name, most)),
    )
    .filter(Boolean)
    .join(' ');
}

export function block(text: string): string {
  const body = printable(text).trimEnd();
  const fence = fenceFor(body, 3);
  return `${fence}text\n${body}\n${fence}`;
}

function wordsOf(words: readonly string[]): string {
  const runs: { isPlain: boolean; words: string[] }[] = [];
  for (const word of words) {
    const [isPlain, last] = [PLAIN_WORD.test(word) && !REFERENCE.test(word), runs.at(-1)];
    if (last?.isPlain === isPlain) last.words.push(word);
    else runs.push({ isPlain, words: [word] });
  }
  return runs
    .map((run) => (run.isPlain ? run.words.join(' ') : codeBeforeStop(run.words.join(' '))))
    .join(' ');
}

/** A comma or a full stop after a name belongs to the sentence. */
function codeBeforeStop(text: string): string {
  const [stop = ''] = /(?<=\w)[.,;]$/.exec(text) ?? [];
  return code(text.slice(0, text.length - stop.length), Infinity) + stop;
}

function lineOf(text: string, most: number): string {
  return oneLine(clip(text, most));
}

function fenceFor(text: string, least: number): string {
  const runs = text.match(/`+/g) ?? [];
  return '`'.repeat(runs.reduce((most, run) => Math.max(most, run.length + 1), least));
}
