import { PRODUCT_IDENTITY } from '../commits.js';
import { FOLDER_MODE, type Delta, type Version } from '../deltas.js';
import { byNextName, type Commit, type ObjectReader } from './object-reader.js';
import { hashOf, oidOf, packObject, type PackedObject } from './pack-format.js';
import { treeBytes, treeWith, versionIn, type Tree } from './trees.js';

/** What a raw path is to hold. `content` is that of a blob which the repository may not have yet. */
export type Edit = Pick<Delta, 'path' | 'after'> & { content?: Buffer };

/** Makes a chain of private commits in memory. The reader gets their objects too, and need not ask git. */
export class CommitBuilder {
  readonly objects: PackedObject[] = [];
  bytes = 0;
  /** The latest tree of each edited folder. Git has none of them yet, and the reader may forget them. */
  readonly #unwritten = new Map<string, { oid: string; tree: Tree }>();

  constructor(
    private readonly reader: ObjectReader,
    private tip: Commit,
  ) {}

  async add(edits: readonly Edit[]): Promise<Commit> {
    for (const { after, content } of edits) {
      if (!after || !content) continue;
      this.#hold(packObject(after.oid, 'blob', this.reader.blobs.set(after.oid, content)));
    }
    const root = await this.#folderAt('', { mode: FOLDER_MODE, oid: this.tip.tree });
    const tree = this.#addTree('', await this.#edit(root, '', edits));
    const oid = this.#hold(commitObject(tree, [this.tip.oid], 'change'));
    return (this.tip = this.reader.commits.set(oid, { oid, tree }));
  }

  async #edit(tree: Tree, prefix: string, edits: readonly Edit[]): Promise<Tree> {
    const versions = new Map<string, Version | null>();
    for (const [name, group] of byNextName(edits, prefix, ({ path }) => path)) {
      const own = group.find(({ path }) => path === prefix + name);
      // A file may take the name of a folder that is emptied, and a folder that of a deleted file.
      if (own && (own.after || group.length === 1)) {
        versions.set(name, own.after);
        continue;
      }
      const deeper = group.filter((edit) => edit !== own);
      const inner = `${prefix}${name}/`;
      const old = await this.#folderAt(inner, versionIn(tree, name));
      const folder = await this.#edit(old, inner, deeper);
      versions.set(
        name,
        folder.size > 0 ? { mode: FOLDER_MODE, oid: this.#addTree(inner, folder) } : null,
      );
    }
    return treeWith(tree, versions);
  }

  async #folderAt(prefix: string, version: Version | null): Promise<Tree> {
    const own = this.#unwritten.get(prefix);
    return own && own.oid === version?.oid ? own.tree : this.reader.inside(version);
  }

  #addTree(prefix: string, tree: Tree): string {
    const content = treeBytes(tree);
    const oid = oidOf(hashOf(this.tip.oid), 'tree', content);
    this.#unwritten.set(prefix, { oid, tree: this.reader.trees.set(oid, tree) });
    return this.#hold(packObject(oid, 'tree', content));
  }

  #hold(object: PackedObject): string {
    this.objects.push(object);
    this.bytes += object.bytes.length;
    return object.oid;
  }
}

export function commitObject(
  tree: string,
  parents: readonly string[],
  message: string,
): PackedObject {
  const { name, email } = PRODUCT_IDENTITY;
  const signature = `${name} <${email}> ${Math.floor(Date.now() / 1000)} +0000`;
  const lines = [`tree ${tree}`, ...parents.map((oid) => `parent ${oid}`)];
  const text = `${lines.join('\n')}\nauthor ${signature}\ncommitter ${signature}\n\n${message}\n`;
  const content = Buffer.from(text);
  return packObject(oidOf(hashOf(tree), 'commit', content), 'commit', content);
}
