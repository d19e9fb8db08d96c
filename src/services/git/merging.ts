import { must, unique } from '../../domain/collections.js';
import { splitNul } from '../machine/program.js';
import { privateCommit, PRODUCT_IDENTITY } from './commits.js';
import {
  diffAll,
  FOLDER_MODE,
  foldersOf,
  isSameVersion,
  versionsIn,
  type Delta,
} from './deltas.js';
import type { Git } from './git.js';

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
  git: Git,
  { head, ref }: { head: string; ref: string },
  entries: readonly Entry[],
): Promise<Composition<Entry>> {
  const { disjoint, overlapping } = await sortByOverlap(git, head, entries);
  const result: Composition<Entry> = {
    head: await writeCommits(git, head, ref, [...disjoint.values()]),
    merged: [...disjoint.keys()],
    conflicts: [],
  };
  for (const entry of overlapping) {
    const merge = await mergeOnto(git, result.head, entry);
    if ('commit' in merge) {
      result.head = merge.commit;
      result.merged.push(entry);
    } else {
      result.conflicts.push({ entry, path: must(merge.conflicts[0]) });
    }
  }
  if (overlapping.length > 0) await git.run(['update-ref', ref, result.head]);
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
  git: Git,
  head: string,
  entries: readonly Entry[],
): Promise<{ disjoint: Map<Entry, Delta[]>; overlapping: Entry[] }> {
  const diffs = await diffAll(
    git,
    entries.map(({ base, commit }) => [base, commit]),
  );
  const touched = diffs.flat().flatMap(({ path }) => [path, ...foldersOf(path)]);
  const now = await versionsIn(git, head, unique(touched));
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

/** Writes a commit for each list of deltas, all in one run of git. */
export async function writeCommits(
  git: Git,
  head: string,
  ref: string,
  changes: readonly Delta[][],
): Promise<string> {
  if (changes.length === 0) return head;
  return git.text(FAST_IMPORT, { input: importOf(head, ref, changes) });
}

export const FAST_IMPORT = ['fast-import', '--quiet', '--force', '--done', '--date-format=now'];

/** The input with which `FAST_IMPORT` makes those commits, moves `ref`, and prints the last one. */
export function importOf(head: string, ref: string, changes: readonly Delta[][]): string {
  const { name, email } = PRODUCT_IDENTITY;
  const commits = changes.map((deltas) => [
    `commit ${ref}\nmark :1\ncommitter ${name} <${email}> now\ndata 6\nchange`,
    // Deletions go first, since a new file may take the name of a folder.
    ...deltas.flatMap(({ path, after }) => (after ? [] : [`D ${quotePath(path)}`])),
    ...deltas.flatMap(({ path, after }) =>
      after ? [`M ${after.mode} ${after.oid} ${quotePath(path)}`] : [],
    ),
  ]);
  return [`reset ${ref}\nfrom ${head}`, ...commits.flat(), '\nget-mark :1\ndone\n'].join('\n');
}

/** fast-import reads a path to the end of its line, unless it is quoted. */
function quotePath(path: string): string {
  return `"${path.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`;
}
