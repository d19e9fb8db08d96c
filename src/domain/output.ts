import { stripVTControlCharacters } from 'node:util';

import { must, pushTo } from './collections.js';

const EXCERPT_LINES = 12;
const EXCERPT_LINE_CHARS = 200;
const LINES_BEFORE_CAUSE = 2;

const CAUSE = /(Error|Exception)\b|\berror\b|\bFAIL|\bfail(ed|ing)\b|\bnot ok\b|panicked|[✗✖×]/;
/** Runners list passing tests by name, and a name may hold any word. */
const SUCCESS = /[✓✔]|^\s*ok\b|\bok$/;

const isCause = (line: string): boolean => CAUSE.test(line) && !SUCCESS.test(line);

/** The line of an excerpt that states its error, if one does. */
export function causeOf(excerpt: string): string | undefined {
  return excerpt.split('\n').find(isCause);
}

const STATED_ERROR = /(Error|Exception)( \[\w+\])?:|\berror(\[\w+\]| \w+\d)?:|panicked/;

/** The line that best tells one failure from another: a count of failed tests comes second. */
export function tellingLineOf(excerpt: string): string {
  const lines = excerpt.split('\n').filter((line) => !line.startsWith(NOTE));
  const stated = lines.find((line) => STATED_ERROR.test(line) && !SUCCESS.test(line));
  return (stated ?? causeOf(excerpt) ?? lines.at(-1) ?? '').trim();
}

const NOTE = '[sandbox] ';

/** An output with the sandbox's notes after it. An excerpt keeps those, wherever it is taken. */
export function withNotes(output: string, notes: readonly string[]): string {
  if (notes.length === 0) return output;
  return `${output.trimEnd()}\n${notes.map((note) => `${NOTE}${note}\n`).join('')}`;
}

/** The few lines of a failed command's output that say why: its first error, or else its end. */
export function excerptOf(output: string): string {
  const lines = stripVTControlCharacters(output)
    .split(/[\r\n]+/)
    .map((line) => line.slice(0, EXCERPT_LINE_CHARS).trimEnd())
    .filter((line) => line !== '');
  const cause = lines.findIndex(isCause);
  const lastStart = lines.length - EXCERPT_LINES;
  const start = Math.max(
    0,
    cause < 0 ? lastStart : Math.min(cause - LINES_BEFORE_CAUSE, lastStart),
  );
  const end = start + EXCERPT_LINES;
  const notes = lines.slice(Math.max(end, lastStart)).filter((line) => line.startsWith(NOTE));
  return [...lines.slice(start, end), ...notes].join('\n');
}

/**
 * The candidates that a failure's output points to, in the order that it names them: those with a
 * path that it names more often than a passing run does. It is a guess, for a run to check.
 */
export function namedIn<Candidate>(
  output: string,
  passingOutput: string,
  candidates: readonly Candidate[],
  pathsOf: (candidate: Candidate) => readonly string[],
): Candidate[] {
  const [failing, passing] = [new Mentions(output), new Mentions(passingOutput)];
  const find = (namesOf: (path: string) => string[], how: 'ending' | 'whole'): Candidate[] =>
    candidates
      .flatMap((candidate) => {
        const positions = pathsOf(candidate)
          .flatMap(namesOf)
          .filter((name) => failing[how](name).length > passing[how](name).length)
          .map((name) => must(failing[how](name)[0]));
        return positions.length > 0 ? [{ candidate, at: positions.reduce(earlier) }] : [];
      })
      .sort((a, b) => a.at - b.at)
      .map(({ candidate }) => candidate);
  const named = find((path) => [path], 'ending');
  // A tool that runs in a folder of its own, as cargo does, names files from there.
  return named.length > 0 ? named : find(tailsOf, 'whole');
}

const earlier = (a: number, b: number): number => Math.min(a, b);

function tailsOf(path: string): string[] {
  return Array.from(path.matchAll(/\//g), ({ index }) => path.slice(index + 1));
}

const PATH_CHARACTERS = /[\p{L}\p{N}_@+./-]+/gu;
const MAX_PATH_CHARS = 1024;

/** Where a text names paths. */
class Mentions {
  readonly #whole = new Map<string, number[]>();
  readonly #endings = new Map<string, number[]>();

  constructor(private readonly text: string) {
    for (const { 0: word, index } of stripVTControlCharacters(text).matchAll(PATH_CHARACTERS)) {
      if (word.length > MAX_PATH_CHARS) continue;
      const path = word.replace(/^\.\/|\.$/g, '');
      pushTo(this.#whole, path, index);
      for (const ending of [path, ...tailsOf(path)]) pushTo(this.#endings, ending, index);
    }
  }

  whole(path: string): number[] {
    return this.#whole.get(path) ?? [];
  }

  /** Also as the end of a longer path. One with other characters, such as a space, is searched for. */
  ending(path: string): number[] {
    if (path.replace(PATH_CHARACTERS, '') === '') return this.#endings.get(path) ?? [];
    const positions: number[] = [];
    for (let at = -1; (at = this.text.indexOf(path, at + 1)) >= 0;) positions.push(at);
    return positions;
  }
}
