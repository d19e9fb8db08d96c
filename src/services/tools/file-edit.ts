import { isAscii, isUtf8 } from 'node:buffer';

import { z } from 'zod';

import { first, must } from '../../domain/collections.js';
import { count } from '../../domain/wording.js';
import { defineTool, Refusal } from './define.js';
import { readWhole, writeWhole } from './file-access.js';
import { usualEnding, withEndingsOf } from './line-endings.js';
import { Location, pathArgument, type Spot } from './location.js';
import { nearestLines } from './nearest-lines.js';

const MAX_NAMED_MATCHES = 10;
const MAX_REPLACEMENTS = 10_000;

const input = z.object({
  path: pathArgument.describe('From the top of the repository.'),
  old_text: z.string().min(1).describe('Exactly as it is in the file, with its indentation.'),
  new_text: z.string().describe('What takes its place.'),
  replace_all: z.boolean().optional().describe('Replace every match.'),
});
type Edit = z.infer<typeof input>;

export const fileEdit = defineTool({
  name: 'file_edit',
  description:
    'Replace a piece of text in a file. It must be there once, unless replace_all is set.',
  input,
  traits: { write_scope: 'path', tier: 'in-process' },
  prepare(edit, site) {
    const location = new Location(site, edit.path);
    return {
      paths: location.paths,
      writes: location.writes,
      run: () => apply(location.reachToRead(), edit),
    };
  },
});

/** All texts here have one latin1 character for each byte, so that a file in any encoding keeps its bytes. */
function apply(spot: Spot, edit: Edit): string {
  const bytes = readWhole(spot);
  const text = bytes.toString('latin1');
  const [plain, old] = [withLf(text), withLf(toBytes(edit.old_text))];
  const starts = find(plain, old, edit);
  const [replacement, usual] = [withLf(toBytes(edit.new_text)), usualEnding(text)];
  if (replacement === old) throw new Refusal('old_text and new_text are the same.');
  const positionIn = positionsIn(text);
  let [result, end] = ['', 0];
  for (const start of starts) {
    const [from, to] = [positionIn(start), positionIn(start + old.length)];
    result += text.slice(end, from) + withEndingsOf(text.slice(from, to), replacement, usual);
    end = to;
  }
  writeWhole(spot, Buffer.from(result + text.slice(end), 'latin1'));
  const where = `${count(starts.length, 'match', 'matches')}, from line ${lineAt(plain, must(starts[0]))}`;
  const isMixed = !isUtf8(bytes) && !isAscii(Buffer.from(edit.new_text));
  return `Edited ${spot.path}: ${where}.${isMixed ? ' The file is not UTF-8, but new_text was written as UTF-8.' : ''}`;
}

/** Where to replace. It refuses to guess. */
function find(text: string, old: string, { path, old_text, replace_all }: Edit): number[] {
  // Two matches that overlap leave as much doubt as two that do not.
  const starts = replace_all
    ? first(occurrences(text, old, old.length), MAX_REPLACEMENTS + 1)
    : first(occurrences(text, old, 1), MAX_NAMED_MATCHES);
  if (starts.length === 0) {
    const advice = old_text.includes('\uFFFD')
      ? '\uFFFD stands for bytes that are not UTF-8. Edit the text on either side of it.'
      : 'It must match exactly, white space included.';
    const nearest = nearestLines(Buffer.from(text, 'latin1').toString(), old_text);
    throw new Refusal(`old_text is not in ${path}. ${advice} ${nearest}`);
  }
  if (starts.length > MAX_REPLACEMENTS)
    throw new Refusal(`old_text is in ${path} over ${MAX_REPLACEMENTS} times. Use shell_exec.`);
  if (replace_all || starts.length === 1) return starts;
  const lines = starts.map((start) => lineAt(text, start)).join(', ');
  throw new Refusal(
    `old_text is in ${path} more than once, first at lines ${lines}. ` +
      'Add the text around the one that you mean, or set replace_all.',
  );
}

function* occurrences(text: string, part: string, step: number): Generator<number> {
  for (let at = text.indexOf(part); at >= 0; at = text.indexOf(part, at + step)) yield at;
}

/** Turns positions in `withLf(text)`, asked for in rising order, into positions in `text`. */
function positionsIn(text: string): (position: number) => number {
  let [dropped, next] = [0, text.indexOf('\r\n')];
  return (position) => {
    for (; next >= 0 && next - dropped < position; dropped++) next = text.indexOf('\r\n', next + 2);
    return position + dropped;
  };
}

function lineAt(text: string, position: number): number {
  return text.slice(0, position).split('\n').length;
}

function toBytes(text: string): string {
  return Buffer.from(text).toString('latin1');
}

function withLf(text: string): string {
  return text.replaceAll('\r\n', '\n');
}
