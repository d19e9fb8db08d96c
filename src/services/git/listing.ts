import { Problem } from '../../domain/problem.js';
import type { SourceFile } from '../../domain/strategy/leaves.js';
import { MAX_NAMED_CHARS } from './deltas.js';
import type { Git } from './git.js';
import { fetchFilesOf } from './partial-clone.js';

export interface TrackedFile extends SourceFile {
  oid: string;
}

/** The size is `BAD` where the object is missing. */
const BLOB = /^\d+ blob (\w+) +(\w+)$/;
const COMMIT_ID = /^[0-9a-f]{40,}$/;

/**
 * A plan's files are listed when it is checked, and again moments later when it starts. The list
 * is large, so it is held only for as long as the collector leaves it.
 */
let latest: { key: string; files: WeakRef<readonly TrackedFile[]> } | undefined;

export async function allFiles(git: Git, commit: string): Promise<readonly TrackedFile[]> {
  const key = `${commit} ${git.cwd}`;
  const files = (latest?.key === key && latest.files.deref()) || (await list(git, commit, []));
  if (COMMIT_ID.test(commit)) latest = { key, files: new WeakRef(files) };
  return files;
}

export async function someFiles(
  git: Git,
  commit: string,
  paths: readonly string[],
): Promise<TrackedFile[]> {
  const wanted = new Set(paths);
  const named = paths.join().length > MAX_NAMED_CHARS ? [] : paths.map((path) => `./${path}`);
  return (await list(git, commit, named)).filter(({ path }) => wanted.has(path));
}

async function list(git: Git, commit: string, named: readonly string[]): Promise<TrackedFile[]> {
  if (named.length === 0) await fetchFilesOf(git, commit);
  const { bytes } = await git.run(['ls-tree', '-r', '-l', '-z', commit, '--', ...named]);
  const heads = bytes.toString('latin1');
  const files: TrackedFile[] = [];
  for (let start = 0; start < heads.length;) {
    const [tab, end] = [heads.indexOf('\t', start), heads.indexOf('\0', start)];
    const [, oid, size] = BLOB.exec(heads.slice(start, tab)) ?? [];
    start = end + 1;
    if (oid === undefined) continue;
    // A slice of one decoded text would keep all of it alive, for as long as a leaf has the path.
    const path = bytes.toString('utf8', tab + 1, end);
    if (size === 'BAD') {
      const message = `The repository ${git.cwd} lacks the content of ${path}.`;
      throw new Problem('system_failed', message, 'Run `git fsck` there, or clone it anew.');
    }
    files.push({ path, bytes: Number(size), oid });
  }
  return files;
}
