import { stripVTControlCharacters } from 'node:util';

import { first, must, unique } from '../collections.js';
import { tellingLineOf } from '../output.js';
import { likeness } from './words.js';

export const MAX_ERRORS = 3;
export const MAX_ERROR_CHARS = 300;
const LEAST_LIKENESS = 0.6;

/** How compilers, runtimes and test runners state one error. What comes before it says where. */
const STATEMENT =
  /(?:\b(?:[A-Z]\w{0,40})?(?:Error|Exception)|\berror)(?: ?\[\w+\]| [A-Z]+\d+)?:(?: .*|$)|panicked at .*|undefined reference to .*/;
/** These follow any error, and tell none from another. */
const SUMMARY =
  /^error: (aborting due to|could not compile|test failed|ld returned|compilation failed)/;
/** Pytest marks the lines of a failure, whatever they say. */
const MARKED = /^E {3,}/;
/** A statement may break off, or leave its substance to one of the next lines. */
const UNFINISHED = /:( \|-)?$/;
const DETAIL = /(?<=^\s*)(symbol|reason|left):.*|(?<=[\^-] )expected .*, found .*/;
const LINES_OF_DETAIL = 5;

/** Our own notes, and a runner's banners. */
const FRAME = /^(\[(Exit code|Timed out|sandbox)\b|[=_⎯-]{5})/;
/** A file with its position, or a path from the root. */
const PLACE = /(?<![\w@./-])(?:[\w@./-]+\.\w+(?:(?::\d+)+|\(\d+,\d+\))|\/[\w@.-]+\/[\w@./-]+)/g;

/** The first different errors of a command's output, a line each, without where they occurred. */
export function errorsIn(output: string): string[] {
  const lines = stripVTControlCharacters(output)
    .split(/[\r\n]+/)
    .map((line) => line.slice(0, 2 * MAX_ERROR_CHARS).trimEnd())
    .filter((line) => line !== '' && !FRAME.test(line));
  const stated = lines.flatMap((_, at) => statementAt(lines, at) ?? []);
  const errors = stated.length > 0 ? stated : [tellingLineOf(lines.join('\n'))];
  const placeless = errors.map((error) =>
    error
      .replace(PLACE, '')
      .replace(/\s+/g, ' ')
      .replace(/^[\s:]+/, '')
      .trim(),
  );
  return first(unique(placeless).filter(Boolean), MAX_ERRORS).map((error) =>
    error.slice(0, MAX_ERROR_CHARS).toWellFormed(),
  );
}

function statementAt(lines: readonly string[], at: number): string | undefined {
  const line = must(lines[at]);
  if (MARKED.test(line))
    return MARKED.test(lines[at - 1] ?? '') ? undefined : line.replace(MARKED, '');
  const [statement] = STATEMENT.exec(line) ?? [];
  if (!statement || SUMMARY.test(statement)) return undefined;
  if (UNFINISHED.test(statement))
    return `${statement.replace(UNFINISHED, ':')} ${lines[at + 1] ?? ''}`;
  const next = lines.slice(at + 1, at + 1 + LINES_OF_DETAIL);
  const own = next.find((one) => STATEMENT.test(one) || DETAIL.test(one)) ?? '';
  return `${statement} ${DETAIL.exec(own)?.[0] ?? ''}`;
}

/** Whether a fix that was found for the errors of `cue` is worth showing for this one. */
export function isSameError(error: string, cue: string): boolean {
  return cue.split('\n').some((known) => likeness(error, known) >= LEAST_LIKENESS);
}
