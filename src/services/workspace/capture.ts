import { createHash } from 'node:crypto';
import { createReadStream, readFileSync, statSync, type PathLike } from 'node:fs';

import { must } from '../../domain/collections.js';
import { Problem } from '../../domain/problem.js';
import { privateCommit } from '../git/commits.js';
import { diffAll, FIND_RENAMES, SUBMODULE_MODE, type Delta } from '../git/deltas.js';
import type { Git } from '../git/git.js';
import type { Mergeable } from '../git/merging.js';
import type { ObjectStore } from '../git/store/object-store.js';
import { hashOf } from '../git/store/pack-format.js';
import { splitNul } from '../machine/program.js';
import type { Capture } from './workspace.js';

const LINK_MODE = '120000';
/** A stream costs more than to read a smaller file at once. */
const STREAMED_BYTES = 2 ** 20;

export async function describeChange(
  git: Git,
  { base, commit }: Mergeable,
  deltas: readonly Delta[],
): Promise<Capture> {
  refuseRepositories(deltas);
  const deleted = new Set(deltas.filter(({ after }) => !after).map(({ path }) => path));
  const mayRename = deleted.size > 0 && deltas.some(({ before }) => !before);
  const renames = mayRename ? await findRenames(git, base, commit) : new Map<never, never>();
  const links = await readLinks(git, deltas);
  return { commit, written: deltas.map(({ path }) => path), deleted, renames, links };
}

/** Of a new folder with a `.git`, git stores the id of its commit, and none of its files. */
function refuseRepositories(deltas: readonly Delta[]): void {
  const made = deltas.find(
    ({ before, after }) => after?.mode === SUBMODULE_MODE && before?.mode !== SUBMODULE_MODE,
  );
  if (!made || deltas.some(({ path }) => path === '.gitmodules')) return;
  throw new Problem(
    'bad_input',
    `${made.path} has a .git of its own, so its files would be lost. Delete ${made.path}/.git.`,
    'Or have git ignore the folder, or add it as a submodule.',
  );
}

/** Makes the tree of `source` one commit on `onto`, unless `onto` has that tree. */
export async function recommit(
  store: ObjectStore,
  source: string,
  { onto, ref }: { onto: string; ref: string },
): Promise<Capture | null> {
  const { git } = store;
  const [deltas = []] = await diffAll(git, [[onto, source]]);
  if (deltas.length === 0) return null;
  const commit = await privateCommit(git, source, onto);
  await store.keep(ref, commit);
  return describeChange(git, { base: onto, commit }, deltas);
}

/**
 * Leaves out each file whose bytes are as they were committed, but which git would store differently
 * today: one with CRLF that is older than the `.gitattributes` which normalises it. No worker
 * changed that.
 */
export async function withoutPhantoms(
  deltas: readonly Delta[],
  locate: (path: string) => PathLike,
): Promise<Delta[]> {
  const real: Delta[] = [];
  for (const delta of deltas) if (!(await isPhantom(delta, locate(delta.path)))) real.push(delta);
  return real;
}

async function isPhantom({ before, after }: Delta, file: PathLike): Promise<boolean> {
  if (!before?.mode.startsWith('100') || before.mode !== after?.mode) return false;
  // A name that is not UTF-8 may not be found again. The write scope refuses that change.
  const stats = statSync(file, { throwIfNoEntry: false });
  if (!stats) return false;
  const hash = createHash(hashOf(before.oid)).update(`blob ${stats.size}\0`);
  const parts = stats.size < STREAMED_BYTES ? [readFileSync(file)] : createReadStream(file);
  for await (const bytes of parts) hash.update(bytes as Buffer);
  return hash.digest('hex') === before.oid;
}

async function findRenames(git: Git, from: string, to: string): Promise<Map<string, string>> {
  const options = ['-r', '-z', ...FIND_RENAMES, '--diff-filter=R', '--name-status'];
  const fields = splitNul(await git.text(['diff-tree', ...options, from, to]));
  const renames = new Map<string, string>();
  for (let at = 0; at < fields.length; at += 3) {
    renames.set(must(fields[at + 1]), must(fields[at + 2]));
  }
  return renames;
}

/** They are read from the commit, since that is what will be applied. */
async function readLinks(git: Git, deltas: readonly Delta[]): Promise<Map<string, string>> {
  const links = deltas.filter(({ after }) => after?.mode === LINK_MODE);
  const targets = new Map<string, string>();
  if (links.length === 0) return targets;
  const input = links.map(({ after }) => `${must(after).oid}\n`).join('');
  const { bytes } = await git.run(['cat-file', '--batch=%(objectsize)'], { input });
  let at = 0;
  for (const { path } of links) {
    const start = bytes.indexOf('\n', at) + 1;
    const end = start + Number(bytes.toString('latin1', at, start));
    targets.set(path, bytes.toString('utf8', start, end));
    at = end + 1;
  }
  return targets;
}
