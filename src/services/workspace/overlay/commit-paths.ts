import { chunk } from '../../../domain/collections.js';
import { isSameVersion, type Delta } from '../../git/deltas.js';
import { IndexFile } from '../../git/index-file.js';
import { fromRaw, rawIn } from '../../machine/raw-paths.js';
import { describeChange, withoutPhantoms } from '../capture.js';
import type { Origin } from '../origin.js';
import type { Capture } from '../workspace.js';
import { overwrite } from './files.js';
import type { Namespace } from './namespace.js';
import type { Reading } from './plain-files.js';

/** Exit code 1 says that some of the paths are ignored. The others are added all the same. */
const ADD = 'git add --all --pathspec-from-file="$1" --pathspec-file-nul || [ $? = 1 ]';

/** Git checks each file against each path that it is given. */
const PATHS_PER_RUN = 1000;

interface Parts {
  origin: Origin;
  namespace: Namespace;
  /** The index of the namespace's git. */
  indexFile: string;
}

/** Commits the edits that were read, and what an overlay has at the paths that are left. `index` holds `base`. */
export async function commitPaths(
  parts: Parts,
  { base, index, ref }: { base: string; index: IndexFile; ref: string },
  { edited, left }: Reading,
): Promise<Capture | null> {
  const { origin, namespace } = parts;
  const staged: Delta[][] = [];
  for (const some of chunk(left, PATHS_PER_RUN)) staged.push(await stage(parts, index, some));
  const added = await withoutPhantoms(staged.flat(), (path) => rawIn(namespace.view, path));
  const deltas = [...edited, ...added];
  if (deltas.length === 0) return null;
  deltas.sort((a, b) => (a.path < b.path ? -1 : 1));
  const commit = await origin.store.commit(base, ref, [deltas]);
  const readable = deltas.map((delta) => ({ ...delta, path: fromRaw(delta.path) }));
  return describeChange(origin.git, { base, commit }, readable);
}

/** Has git add these paths to an index that holds no others. */
async function stage(
  { origin, namespace, indexFile }: Parts,
  index: IndexFile,
  paths: readonly string[],
): Promise<Delta[]> {
  const tracked = paths.flatMap((path) => index.filesAt(path));
  overwrite(indexFile, index.only(tracked).toBytes());
  const pathspecs = paths.map((path) => path || '.');
  await namespace.runOn(ADD, pathspecs);
  const deltas = new Map<string, Delta>(
    tracked.map(({ path, version }) => [path, { path, before: version, after: null }]),
  );
  for (const { path, version } of IndexFile.read(indexFile, origin.objectFormat).filesAt('')) {
    deltas.set(path, { path, before: deltas.get(path)?.before ?? null, after: version });
  }
  return [...deltas.values()].filter(({ before, after }) => !isSameVersion(before, after));
}
