import { readFileSync } from 'node:fs';

import { listNames, type Place } from '../../reader.js';
import { oneLine } from '../text/paint.js';
import { expectedAfter } from './expecting.js';
import { OUTLINE_FILE, type Candidate, type CommandOutline } from './outline.js';
import { SHELLS, type Shell } from './shells.js';

/** More would not be read. */
const MAX_CANDIDATES = 500;

/** The answer to a Tab: `files`, which leaves it to the shell, or `words` and then one on each line. */
export async function complete(shell: Shell, sent: string[], place?: Place): Promise<string[]> {
  const { words, lineOf } = SHELLS[shell](sent);
  const outline = JSON.parse(readFileSync(OUTLINE_FILE, 'utf8')) as CommandOutline;
  const { choices = [], source, lead } = expectedAfter(outline, words);
  if (source === 'files') return ['files'];
  const isRemote = words.some((word) => /^--server\b/.test(word));
  // A Tab is no place for an error. The command itself will name it.
  const named = source && !isRemote ? await listNames(source, place).catch(() => []) : [];
  const candidates = new Map<string, Candidate>();
  for (const { word: own, description } of [...choices, ...named]) {
    const word = lead + own;
    const isTypable = oneLine(word) === word && !word.includes('\t');
    if (isTypable && word.startsWith(words.at(-1) ?? ''))
      candidates.set(word, { word, description });
  }
  return ['words', ...[...candidates.values()].slice(0, MAX_CANDIDATES).map(lineOf)];
}
