// What a repository has of some commits, for those who send or take bundles.
import { linesOf, type Git } from './git.js';

/** Those of the commits that the repository has. */
export async function commitsAmong(git: Git, commits: readonly string[]): Promise<string[]> {
  const args = ['cat-file', '--batch-check=%(objecttype) %(objectname)'];
  const listing = await git.text(args, { input: linesOf(commits) });
  return [...listing.matchAll(/^commit (\w+)$/gm)].map(([, commit = '']) => commit);
}

/** Whether it has these commits whole, with their trees and their history. */
export async function hasWhole(git: Git, commits: readonly string[]): Promise<boolean> {
  const args = ['rev-list', '--objects', '--quiet', '--stdin', '--not', '--all'];
  return (await git.run(args, { input: linesOf(commits), okCodes: [0, 128] })).code === 0;
}

export async function rootsOf(git: Git, commits: readonly string[]): Promise<string[]> {
  const args = ['rev-list', '--max-parents=0', '--stdin'];
  return (await git.text(args, { input: linesOf(commits) })).split('\n');
}

/** The branches and tags in the history of `commit`, which commands such as `git describe` look for. */
export async function refsWithin(git: Git, commit: string): Promise<Map<string, string>> {
  const kinds = ['refs/heads', 'refs/tags', 'refs/remotes'];
  const list = ['for-each-ref', '--format=%(objectname) %(refname)', '--merged', commit, ...kinds];
  const lines = [...(await git.text(list)).matchAll(/^(\w+) (.+)$/gm)];
  return new Map(lines.map(([, object = '', name = '']) => [name, object]));
}
