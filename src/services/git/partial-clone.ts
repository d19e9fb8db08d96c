import { messageOf, Problem } from '../../domain/problem.js';
import { configEntries } from './config.js';
import { linesOf, type Git } from './git.js';

/** As git fetches what a partial clone lacks. */
const FETCH = [
  ...['-c', 'fetch.negotiationAlgorithm=noop', 'fetch', '--quiet', '--no-tags', '--stdin'],
  ...['--no-write-fetch-head', '--no-auto-gc', '--recurse-submodules=no', '--filter=blob:none'],
];

/**
 * Gives a partial clone all the files of a commit. Git would fetch each as it comes upon it, with a
 * connection and a pack of its own.
 */
export async function fetchFilesOf(git: Git, commit: string): Promise<void> {
  const remote = await promisorOf(git);
  if (remote === undefined) return;
  // A clone may lack folders too. Git fetches them all with the first, and then their files can be told.
  await git.run(['cat-file', '-e', `${commit}^{tree}`]);
  const list = ['rev-list', '--objects', '--no-object-names', '--no-walk', '--missing=print'];
  const missing = (await git.text([...list, commit, '--'])).match(/(?<=^\?)\w+/gm);
  if (!missing) return;
  await git.run([...FETCH, '--', remote], { input: linesOf(missing) }).catch((error: unknown) => {
    throw new Problem(
      'system_failed',
      `${git.cwd} is a partial clone, and the ${missing.length} files that it lacks cannot be fetched from ${remote}: ${messageOf(error)}`,
      'A workspace holds the whole commit. Make `git fetch` work there without a prompt.',
    );
  });
}

async function promisorOf(git: Git): Promise<string | undefined> {
  const entries = await configEntries(git, /^(remote\..*\.promisor|extensions\.partialclone)$/);
  return entries.flatMap(([key, value]) => {
    if (key.startsWith('extensions')) return value;
    return value === 'true' ? key.slice('remote.'.length, -'.promisor'.length) : [];
  })[0];
}
