// Git's tree objects. Names are raw, and so sort as git's do.
import { FOLDER_MODE, type Version } from '../deltas.js';

/** Each entry as it is stored, in latin1 text, by its name and in git's order. */
export type Tree = ReadonlyMap<string, string>;

export const EMPTY_TREE: Tree = new Map();

export function parseTree(bytes: Buffer, oidBytes: number): Tree {
  const [text, tree] = [bytes.toString('latin1'), new Map<string, string>()];
  for (let at = 0; at < text.length;) {
    const nameEnd = text.indexOf('\0', at);
    if (nameEnd < 0) throw new Error('a tree of the repository is corrupt');
    const end = nameEnd + 1 + oidBytes;
    tree.set(text.slice(text.indexOf(' ', at) + 1, nameEnd), text.slice(at, end));
    at = end;
  }
  return tree;
}

export function treeBytes(tree: Tree): Buffer {
  return Buffer.from([...tree.values()].join(''), 'latin1');
}

export function versionIn(tree: Tree, name: string): Version | null {
  const entry = tree.get(name);
  if (entry === undefined) return null;
  const oid = Buffer.from(entry.slice(entry.indexOf('\0') + 1), 'latin1').toString('hex');
  return { mode: modeOf(entry), oid };
}

/** Null takes a name out. */
export function treeWith(tree: Tree, versions: ReadonlyMap<string, Version | null>): Tree {
  const next = new Map(tree);
  let isInOrder = true;
  for (const [name, version] of versions) {
    if (!version) {
      next.delete(name);
      continue;
    }
    const oid = Buffer.from(version.oid, 'hex').toString('latin1');
    const [old, entry] = [tree.get(name), `${version.mode.replace(/^0/, '')} ${name}\0${oid}`];
    isInOrder &&= old !== undefined && sortKey(name, old) === sortKey(name, entry);
    next.set(name, entry);
  }
  if (isInOrder) return next;
  const keyed = Array.from(next, (pair) => ({ pair, key: sortKey(...pair) }));
  return new Map(keyed.sort((a, b) => (a.key < b.key ? -1 : 1)).map(({ pair }) => pair));
}

/** The names under which two trees do not store the same. */
export function differingNames(a: Tree, b: Tree): string[] {
  const names: string[] = [];
  for (const [name, entry] of a) if (b.get(name) !== entry) names.push(name);
  for (const name of b.keys()) if (!a.has(name)) names.push(name);
  return names;
}

function sortKey(name: string, entry: string): string {
  return modeOf(entry) === FOLDER_MODE ? `${name}/` : name;
}

/** Early versions of git stored all of a file's permissions. Only the run bit counts. */
function modeOf(entry: string): string {
  const mode = entry.slice(0, entry.indexOf(' ')).padStart(6, '0');
  if (!mode.startsWith('10')) return mode;
  return parseInt(mode, 8) & 0o100 ? '100755' : '100644';
}
