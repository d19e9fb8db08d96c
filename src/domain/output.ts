import { stripVTControlCharacters } from 'node:util';

const EXCERPT_LINES = 12;
const EXCERPT_LINE_CHARS = 200;
const LINES_BEFORE_CAUSE = 2;

const CAUSE = /(Error|Exception)\b|\berror\b|\bFAIL|\bfail(ed|ing)\b|\bnot ok\b|panicked|[✗✖×]/;
/** Runners list passing tests by name, and a name may hold any word. */
const SUCCESS = /[✓✔]|^\s*ok\b|\bok$/;

/** The few lines of a failed command's output that say why: its first error, or else its end. */
export function excerptOf(output: string): string {
  const lines = stripVTControlCharacters(output)
    .split(/[\r\n]+/)
    .map((line) => line.slice(0, EXCERPT_LINE_CHARS).trimEnd())
    .filter((line) => line !== '');
  const cause = lines.findIndex((line) => CAUSE.test(line) && !SUCCESS.test(line));
  const lastStart = lines.length - EXCERPT_LINES;
  const start = Math.max(
    0,
    cause < 0 ? lastStart : Math.min(cause - LINES_BEFORE_CAUSE, lastStart),
  );
  return lines.slice(start, start + EXCERPT_LINES).join('\n');
}

/**
 * The candidate that a failure's output points to: the first one whose file it names more often
 * than a passing run does. It is a guess, worth one validation run to check.
 */
export function firstNamed<Candidate extends { files: readonly string[] }>(
  candidates: readonly Candidate[],
  output: string,
  passingOutput: string,
): Candidate | undefined {
  const mentions = (text: string, path: string): number => text.split(path).length - 1;
  const named = candidates.flatMap((candidate) =>
    candidate.files
      .filter((path) => mentions(output, path) > mentions(passingOutput, path))
      .map((path) => ({ candidate, position: output.indexOf(path) })),
  );
  return named.sort((a, b) => a.position - b.position)[0]?.candidate;
}
