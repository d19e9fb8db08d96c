import { chunk, must } from '../../domain/collections.js';
import { splitNul } from '../machine/program.js';
import { privateCommit } from './commits.js';
import { FOLDER_MODE, foldersOf, isSameVersion, type Delta } from './deltas.js';
import type { Git } from './git.js';
import type { ObjectStore } from './store/object-store.js';

/** Each comparison holds a few trees in memory. */
const DIFFS_AT_ONCE = 64;

export interface Mergeable {
  base: string;
  commit: string;
}

export interface Composition<Entry> {
  /** One commit for each merged entry, in their order, on top of the old head. */
  head: string;
  merged: Entry[];
  conflicts: { entry: Entry; path: string }[];
}

/** Merges changes onto `head` without a checkout, and points `ref` at the result. */
export async function compose<Entry extends Mergeable>(
  store: ObjectStore,
  { head, ref }: { head: string; ref: string },
  entries: readonly Entry[],
): Promise<Composition<Entry>> {
  const { disjoint, overlapping } = await sortByOverlap(store, head, entries);
  const result: Composition<Entry> = {
    head: disjoint.size > 0 ? await store.commit(head, ref, [...disjoint.values()]) : head,
    merged: [...disjoint.keys()],
    conflicts: [],
  };
  for (const entry of overlapping) {
    const merge = await mergeOnto(store.git, result.head, entry);
    if ('commit' in merge) {
      result.head = merge.commit;
      result.merged.push(entry);
    } else {
      result.conflicts.push({ entry, path: must(merge.conflicts[0]) });
    }
  }
  if (overlapping.length > 0) await store.keep(ref, result.head);
  return result;
}

/**
 * Merges one change against its own base. A plain merge would find an older base, and bring back
 * what the change was built on, so the head takes part as a throwaway child of that base.
 */
export async function mergeOnto(
  git: Git,
  head: string,
  { base, commit }: Mergeable,
): Promise<{ commit: string } | { conflicts: string[] }> {
  const ours = await privateCommit(git, head, base);
  const args = ['merge-tree', '--write-tree', '-z', '--name-only', '--no-messages', ours, commit];
  const { code, text } = await git.run(args, { okCodes: [0, 1] });
  const [tree, ...conflicts] = splitNul(text);
  if (code === 0) return { commit: await privateCommit(git, must(tree), head) };
  // Exit code 1 also stands for errors, which print no tree.
  must(tree, `result of merging ${commit}`);
  return { conflicts: conflicts.length > 0 ? conflicts : ['a renamed folder'] };
}

/** A change needs no merge if the head has its paths as it found them. */
async function sortByOverlap<Entry extends Mergeable>(
  store: ObjectStore,
  head: string,
  entries: readonly Entry[],
): Promise<{ disjoint: Map<Entry, Delta[]>; overlapping: Entry[] }> {
  const diffs = await deltasOf(store, entries);
  const touched = diffs.flat().map(({ path }) => path);
  const now = await store.reader.versionsIn(head, touched);
  const hasDrifted = ({ path, before }: Delta): boolean =>
    !isSameVersion(now.get(path) ?? null, before) ||
    foldersOf(path).some((folder) => (now.get(folder)?.mode ?? FOLDER_MODE) !== FOLDER_MODE);
  const batch = new Footprint();
  const disjoint = new Map<Entry, Delta[]>();
  const overlapping: Entry[] = [];
  for (const [index, entry] of entries.entries()) {
    const deltas = must(diffs[index]);
    if (batch.meets(deltas) || deltas.some(hasDrifted)) overlapping.push(entry);
    else disjoint.set(entry, deltas);
    batch.add(deltas);
  }
  return { disjoint, overlapping };
}

/** What each change does, by raw paths. */
async function deltasOf(
  { reader }: ObjectStore,
  changes: readonly Mergeable[],
): Promise<Delta[][]> {
  const diffs: Delta[][] = [];
  for (const some of chunk(changes, DIFFS_AT_ONCE))
    diffs.push(...(await Promise.all(some.map(({ base, commit }) => reader.diff(base, commit)))));
  return diffs;
}

/** A set of paths that also knows when a file is in the way of a folder. */
class Footprint {
  readonly #files = new Set<string>();
  readonly #folders = new Set<string>();

  add(deltas: readonly Delta[]): void {
    for (const { path } of deltas) {
      this.#files.add(path);
      for (const folder of foldersOf(path)) this.#folders.add(folder);
    }
  }

  meets(deltas: readonly Delta[]): boolean {
    return deltas.some(
      ({ path }) =>
        this.#folders.has(path) || [path, ...foldersOf(path)].some((p) => this.#files.has(p)),
    );
  }
}
