import { closest } from 'fastest-levenshtein';

const MAX_COMPARED_LINES = 20_000;
const COMPARED_CHARS = 200;
const MAX_SHOWN_LINES = 40;
const SHOWN_CHARS = 500;

/** The part of `text` that is most like `wanted`, under a heading with its line numbers. */
export function nearestLines(text: string, wanted: string): string {
  const lines = text.split('\n');
  const wantedLines = wanted.trim().split('\n');
  const [have, want] = [lines.map(keyOf), wantedLines.map(keyOf)];
  const start = startByVote(have, want) ?? startBySpelling(have, want[0] ?? '');
  const shown = lines.slice(start, start + Math.min(want.length, MAX_SHOWN_LINES));
  const heading = `The nearest is lines ${start + 1} to ${start + shown.length}:`;
  return [heading, ...shown.map((line) => line.slice(0, SHOWN_CHARS))].join('\n');
}

function keyOf(line: string): string {
  return line.trim().slice(0, COMPARED_CHARS);
}

/** Each line that both have votes for where the wanted text starts. A long one counts for more. */
function startByVote(have: readonly string[], want: readonly string[]): number | undefined {
  const positions = new Map(want.map((key, at) => [key, at]));
  const votes = new Map<number, number>();
  let best: { start?: number; votes: number } = { votes: 0 };
  for (const [at, key] of have.entries()) {
    const position = positions.get(key);
    // A line such as "}" says nothing.
    if (position === undefined || !/\w/.test(key)) continue;
    const start = Math.max(0, at - position);
    const total = (votes.get(start) ?? 0) + key.length;
    votes.set(start, total);
    if (total > best.votes) best = { start, votes: total };
  }
  return best.start;
}

function startBySpelling(have: readonly string[], first: string): number {
  return have.indexOf(closest(first, have.slice(0, MAX_COMPARED_LINES)));
}
