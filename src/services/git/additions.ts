import { must } from '../../domain/collections.js';
import type { Addition } from '../../domain/prevention/invariants.js';
import { splitNul } from '../machine/program.js';
import { FIND_RENAMES } from './deltas.js';
import type { Git } from './git.js';

export interface FileAddition extends Addition {
  /** The file as it is now, if that was asked for. */
  text: string;
}

const WHOLE_FILE_LINES = 2 ** 30;

/** The lines that `to` has and `from` has not. A moved file adds only what differs, and no file counts as binary. */
export async function additionsBetween(
  git: Git,
  from: string,
  to: string,
  withTexts: boolean,
): Promise<FileAddition[]> {
  const diff = (...options: string[]): Promise<string> =>
    git.text([
      '-c',
      'diff.suppressBlankEmpty=false',
      'diff-tree',
      '-r',
      ...FIND_RENAMES,
      '--diff-filter=d',
      ...options,
      from,
      to,
    ]);
  const fields = splitNul(await diff('-z', '--name-status')).values();
  // Every line of a file's own has a sign or a space in front, so none is taken for a header.
  const patches = (await diff('--text', `--unified=${withTexts ? WHOLE_FILE_LINES : 0}`))
    .split(/\n(?=diff --git )/)
    .values();
  const additions: FileAddition[] = [];
  for (const status of fields) {
    // A rename lists its old name first, and a file that changes its type is deleted first.
    if (status.startsWith('R')) fields.next();
    if (status === 'T') patches.next();
    additions.push({ path: must(fields.next().value), ...readPatch(must(patches.next().value)) });
  }
  return additions.filter(({ lines }) => lines.length > 0);
}

function readPatch(patch: string): Omit<FileAddition, 'path'> {
  const [lines, all]: [Addition['lines'], string[]] = [[], []];
  let number: number | null = null;
  for (const line of patch.split('\n')) {
    if (line.startsWith('@@')) number = Number(/\+(\d+)/.exec(line)?.[1]);
    if (number === null || !/^[+ ]/.test(line)) continue;
    const text = line
      .slice(1)
      .replace(/\r$/, '')
      .replace(/^\uFEFF/, '');
    if (line.startsWith('+')) lines.push({ number, text });
    all.push(text);
    number += 1;
  }
  return { lines, text: all.join('\n') };
}
