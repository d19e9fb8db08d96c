import { splitNul } from '../machine/program.js';
import type { Git } from './git.js';

/** Untracked, and either in a private copy too or no part of the project. */
const HARMLESS = /^\? (?:(?:.*\/)?node_modules\/$|\.cleveragents\/)/s;

/**
 * Whether the user's checkout holds the `fileCount` files of `commit`, and beside them nothing but
 * installed packages. An ignored file counts against it, as does one that git is told not to look
 * at, and a submodule. It writes nothing, so a file that was only touched counts as changed.
 */
export async function isPristine(git: Git, commit: string, fileCount: number): Promise<boolean> {
  const [difference, listing] = await Promise.all([
    git.run(['diff-index', '--quiet', commit, '--'], { okCodes: [0, 1] }),
    git.text(['ls-files', '-z', '-v', '--cached', '--others', '--directory']),
  ]);
  if (difference.code !== 0) return false;
  const entries = splitNul(listing);
  const others = entries.filter((entry) => !entry.startsWith('H '));
  return entries.length - others.length === fileCount && others.every((one) => HARMLESS.test(one));
}
