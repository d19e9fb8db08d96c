import { FIND_RENAMES } from './deltas.js';
import type { Git } from './git.js';

const PATCH = ['-c', 'core.quotePath=false', 'diff-tree', '-p', ...FIND_RENAMES];

/** A patch that `git apply` takes. It is bytes, since the files need not be UTF-8. */
export async function patchBetween(git: Git, from: string, to: string): Promise<Buffer> {
  return (await git.run([...PATCH, '--binary', from, to])).bytes;
}

/** A patch for a model to read. It names binary files, and leaves out what `.env` files hold. */
export function textBetween(
  git: Git,
  from: string,
  to: string,
  among?: readonly string[],
): Promise<string> {
  const wanted = among?.map((path) => `:(literal)${path}`) ?? ['.'];
  const paths = [...wanted, ':(exclude,glob)**/.env', ':(exclude,glob)**/.env.*'];
  return git.text([...PATCH, from, to, '--', ...paths]);
}
