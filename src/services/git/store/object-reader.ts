import { groupBy, must } from '../../../domain/collections.js';
import { FOLDER_MODE, isSameVersion, type Delta, type Version } from '../deltas.js';
import type { Git } from '../git.js';
import { Recent } from '../../../domain/recent.js';
import { ResidentGit } from './resident-git.js';
import { differingNames, EMPTY_TREE, parseTree, versionIn, type Tree } from './trees.js';

/** A larger file is left to git, which need not hold it in memory. */
export const MAX_BLOB_BYTES = 2 ** 20;

export interface Commit {
  oid: string;
  tree: string;
}

/**
 * Reads objects through one git that stays, and keeps those of late. Paths are raw. It looks only at
 * the folders on the way to a path, so no answer costs in proportion to the repository.
 */
export class ObjectReader {
  readonly commits = new Recent<Commit>(4096, () => 1);
  readonly trees = new Recent<Tree>(2 ** 16, (tree) => tree.size + 4);
  readonly blobs = new Recent<Buffer>(4 * MAX_BLOB_BYTES, (blob) => blob.length + 256);
  readonly #git: ResidentGit;
  readonly #awaitedTrees = new Map<string, Promise<Tree>>();

  constructor(git: Git) {
    this.#git = new ResidentGit(git, ['cat-file', '--batch-command']);
  }

  async commit(name: string): Promise<Commit> {
    const known = this.commits.get(name);
    if (known) return known;
    const { oid, content } = await this.#ask('contents', `${name}^{commit}`);
    const tree = content.toString('latin1', 'tree '.length, content.indexOf('\n'));
    return this.commits.set(oid, { oid, tree });
  }

  async tree(oid: string): Promise<Tree> {
    return this.trees.get(oid) ?? this.#awaitedTrees.get(oid) ?? this.#readTree(oid);
  }

  /** The tree of a folder. Anything else holds no paths. */
  async inside(version: Version | null): Promise<Tree> {
    return version?.mode === FOLDER_MODE ? this.tree(version.oid) : EMPTY_TREE;
  }

  /** Null if it has more than `MAX_BLOB_BYTES`. */
  async blob(oid: string): Promise<Buffer | null> {
    const known = this.blobs.get(oid);
    if (known) return known;
    if ((await this.#ask('info', oid)).size > MAX_BLOB_BYTES) return null;
    return this.blobs.set(oid, Buffer.from((await this.#ask('contents', oid)).content));
  }

  /** What a commit has at these paths, and at the folders above them. */
  async versionsIn(commit: string, paths: readonly string[]): Promise<Map<string, Version>> {
    const found = new Map<string, Version>();
    const look = async (tree: Tree, prefix: string, some: readonly string[]): Promise<void> => {
      const looks = Array.from(byNextName(some, prefix, String), async ([name, group]) => {
        const [path, version] = [prefix + name, versionIn(tree, name)];
        if (version) found.set(path, version);
        const deeper = group.filter(({ length }) => length > path.length);
        if (deeper.length > 0) await look(await this.inside(version), `${path}/`, deeper);
      });
      await Promise.all(looks);
    };
    await look(await this.#rootOf(commit), '', paths);
    return found;
  }

  /** The files that differ between two commits, in no order. */
  async diff(from: string, to: string): Promise<Delta[]> {
    const deltas: Delta[] = [];
    const compare = async (
      prefix: string,
      old: Promise<Tree>,
      now: Promise<Tree>,
    ): Promise<void> => {
      const [a, b] = await Promise.all([old, now]);
      const comparisons = differingNames(a, b).flatMap((name) => {
        const [path, was, is] = [prefix + name, versionIn(a, name), versionIn(b, name)];
        const [before, after] = [asFile(was), asFile(is)];
        if (!isSameVersion(before, after)) deltas.push({ path, before, after });
        if (before === was && after === is) return [];
        return compare(`${path}/`, this.inside(was), this.inside(is));
      });
      await Promise.all(comparisons);
    };
    await compare('', this.#rootOf(from), this.#rootOf(to));
    return deltas;
  }

  close(): Promise<void> {
    return this.#git.close();
  }

  async #rootOf(commit: string): Promise<Tree> {
    return this.tree((await this.commit(commit)).tree);
  }

  #readTree(oid: string): Promise<Tree> {
    const tree = this.#ask('contents', oid)
      .then(({ content }) => this.trees.set(oid, parseTree(content, oid.length / 2)))
      .finally(() => this.#awaitedTrees.delete(oid));
    this.#awaitedTrees.set(oid, tree);
    return tree;
  }

  async #ask(
    command: 'info' | 'contents',
    name: string,
  ): Promise<{ oid: string; size: number; content: Buffer }> {
    const answer = await this.#git.ask(`${command} ${name}\n`, (start) => {
      const header = headerOf(start);
      if (header?.size === undefined || command === 'info') return header?.length;
      return header.length + header.size + 1;
    });
    const { oid, size, length } = must(headerOf(answer));
    if (size === undefined) throw new Error(`git failed: the repository has no object ${name}`);
    return { oid, size, content: answer.subarray(length, -1) };
  }
}

/** Groups what lies in the folder `prefix` by the name that comes next in its path. */
export function byNextName<T>(
  items: readonly T[],
  prefix: string,
  pathOf: (item: T) => string,
): Map<string, T[]> {
  return groupBy(items, (item) => {
    const path = pathOf(item);
    const end = path.indexOf('/', prefix.length);
    return path.slice(prefix.length, end < 0 ? undefined : end);
  });
}

/** The first line of an answer. It has no size if the object is missing. */
function headerOf(bytes: Buffer): { oid: string; size?: number; length: number } | undefined {
  const end = bytes.indexOf('\n');
  if (end < 0) return undefined;
  const [, oid = '', size] = /^(\w+) \w+ (\d+)$/.exec(bytes.toString('latin1', 0, end)) ?? [];
  return { oid, length: end + 1, ...(size && { size: Number(size) }) };
}

function asFile(version: Version | null): Version | null {
  return version?.mode === FOLDER_MODE ? null : version;
}
