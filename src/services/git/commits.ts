import { isDiskFull, messageOf, Problem } from '../../domain/problem.js';
import type { Git } from './git.js';

/** Signs the commits that never reach a branch, and the others where the user has no identity. */
export const PRODUCT_IDENTITY = { name: 'cleveragents', email: 'cleveragents@localhost' };

export const PRODUCT_ENV = {
  GIT_AUTHOR_NAME: PRODUCT_IDENTITY.name,
  GIT_AUTHOR_EMAIL: PRODUCT_IDENTITY.email,
  GIT_COMMITTER_NAME: PRODUCT_IDENTITY.name,
  GIT_COMMITTER_EMAIL: PRODUCT_IDENTITY.email,
};

/** `tree` may be any commit, whose tree is then taken. */
export function privateCommit(git: Git, tree: string, parent: string): Promise<string> {
  const args = ['commit-tree', `${tree}^{tree}`, '-p', parent, '-m', 'change'];
  return git.text(args, { env: PRODUCT_ENV });
}

export interface CommitDraft {
  /** A commit that has the tree wanted. */
  like: string;
  message: string;
  /** Further parents. */
  merges?: readonly string[];
}

/** Makes a chain of commits on `parent`, as the user, and returns its tip. */
export async function userCommits(
  git: Git,
  parent: string,
  drafts: readonly CommitDraft[],
): Promise<string> {
  const env = (await hasIdentity(git)) ? {} : PRODUCT_ENV;
  const signs = (await git.find(['config', '--type=bool', 'commit.gpgSign'])) === 'true';
  let tip = parent;
  for (const { like, message, merges = [] } of drafts) {
    const parents = [tip, ...merges].flatMap((commit) => ['-p', commit]);
    const args = ['commit-tree', `${like}^{tree}`, ...parents, ...(signs ? ['-S'] : [])];
    tip = await git.text(args, { env, input: `${message}\n` }).catch((error: unknown) => {
      throw signs && !isDiskFull(error) ? unsigned(error) : error;
    });
  }
  return tip;
}

function unsigned(error: unknown): Problem {
  return new Problem(
    'system_failed',
    `commit.gpgSign is set, and the commit could not be signed: ${messageOf(error)}`,
    'Git gets no terminal here, so unlock the key in gpg-agent or ssh-agent first. Then go on: the work is kept.',
  );
}

export async function hasIdentity(git: Git): Promise<boolean> {
  const knows = async (role: string): Promise<boolean> =>
    (await git.run(['var', `GIT_${role}_IDENT`], { okCodes: [0, 128] })).code === 0;
  return (await knows('AUTHOR')) && knows('COMMITTER');
}
