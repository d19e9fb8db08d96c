import { charactersOf } from '../imports/text.js';
import { joinNul } from '../machine/program.js';
import type { Git } from './git.js';

/** More than this is of no use in a prompt, and is not worth reading to cut. */
const MAX_TEXT_BYTES = 4 * 2 ** 20;

/**
 * The text of each path in a commit, through its symlinks, and cut to `mostChars`. It is null for
 * what is missing, binary or huge.
 */
export async function readTexts(
  git: Git,
  commit: string,
  paths: readonly string[],
  mostChars: number,
): Promise<(string | null)[]> {
  const texts: (string | null)[] = [];
  for (const path of paths) {
    const look = ['cat-file', '--batch-check', '--follow-symlinks', '-z'];
    const found = await git.text(look, { input: `${commit}:${path}\0` });
    const [, oid, bytes] = /^(\w+) blob (\d+)$/.exec(found) ?? [];
    const blob =
      oid && Number(bytes) <= MAX_TEXT_BYTES && (await git.run(['cat-file', 'blob', oid])).bytes;
    const decoded = blob ? charactersOf(blob) : null;
    const text = decoded?.includes('\0') ? null : decoded;
    const isLong = text !== null && text.length > mostChars;
    texts.push(isLong ? `${text.slice(0, mostChars).toWellFormed()}\n[The file goes on.]` : text);
  }
  return texts;
}

/** Writes these files of a commit into the folder of `git`, and leaves its index alone. */
export async function writeOut(git: Git, commit: string, paths: readonly string[]): Promise<void> {
  const args = ['restore', `--source=${commit}`, '--pathspec-from-file=-', '--pathspec-file-nul'];
  await git.run(args, { input: joinNul(paths), env: { GIT_LITERAL_PATHSPECS: '1' } });
}
