import { must } from '../../domain/collections.js';
import { privateCommit } from '../git/commits.js';
import { indexInfo, parseDiffs, quotePath, RAW_DIFF, type Delta } from '../git/deltas.js';
import type { Git } from '../git/git.js';
import { splitNul } from '../machine/program.js';
import type { Capture } from './workspace.js';

/** Commits a checkout's files on `base`. `git` has an index that holds `base`. */
export async function capture(
  git: Git,
  base: string,
  files: readonly string[],
): Promise<Capture | null> {
  await git.run(['add', '--all']);
  const [staged = []] = parseDiffs(await git.text(['diff-index', '--cached', ...RAW_DIFF, base]));
  const phantoms = await findPhantoms(git, staged);
  const deltas = staged.filter((delta) => !phantoms.has(delta));
  if (deltas.length === 0) return null;
  if (phantoms.size > 0) {
    const input = indexInfo([...phantoms], 'before');
    await git.run(['update-index', '-z', '--index-info'], { input });
  }
  const commit = await privateCommit(git, await git.text(['write-tree']), base);

  const deleted = new Set(deltas.filter(({ after }) => !after).map(({ path }) => path));
  const renames = deleted.size > 0 ? await findRenames(git, base, commit) : null;
  return {
    commit,
    written: deltas.map(({ path }) => path),
    files: files.flatMap((path) => (deleted.has(path) ? (renames?.get(path) ?? []) : path)),
  };
}

/**
 * Files whose bytes are as they were committed, but which git would store differently today: one
 * with CRLF that is older than the `.gitattributes` which normalises it. No worker changed those.
 */
async function findPhantoms(git: Git, deltas: readonly Delta[]): Promise<Set<Delta>> {
  const edits = deltas.filter(
    ({ before, after }) => before?.mode === after?.mode && after?.mode.startsWith('100'),
  );
  if (edits.length === 0) return new Set();
  const input = edits.map(({ path }) => `${quotePath(path)}\n`).join('');
  // A name that is not UTF-8 cannot be found again. The write scope refuses that change.
  const options = { input, okCodes: [0, 128] };
  const oids = (await git.text(['hash-object', '--no-filters', '--stdin-paths'], options)).split(
    '\n',
  );
  return new Set(edits.filter(({ before }, index) => must(before).oid === oids[index]));
}

async function findRenames(git: Git, from: string, to: string): Promise<Map<string, string>> {
  const args = ['diff-tree', '-r', '-z', '-M', '--diff-filter=R', '--name-status', from, to];
  const fields = splitNul(await git.text(args));
  const renames = new Map<string, string>();
  for (let at = 0; at < fields.length; at += 3) {
    renames.set(must(fields[at + 1]), must(fields[at + 2]));
  }
  return renames;
}
