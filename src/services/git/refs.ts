import type { Git } from './git.js';

/** The branch that is checked out, or HEAD when none is. */
export async function currentRef(git: Git): Promise<string> {
  return (await git.find(['symbolic-ref', '--quiet', 'HEAD'])) ?? 'HEAD';
}

export function tipOf(git: Git, ref: string): Promise<string | null> {
  return git.find(['rev-parse', '--quiet', '--verify', `${ref}^{commit}`]);
}

export async function isAncestor(git: Git, commit: string, of: string): Promise<boolean> {
  return (await git.find(['merge-base', '--is-ancestor', commit, of])) !== null;
}
