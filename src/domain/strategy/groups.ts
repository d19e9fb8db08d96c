import { groupBy, must, sum } from '../collections.js';
import type { LeafDraft } from './leaves.js';

export type TreeDraft = LeafDraft | { title: string; weight: number; children: TreeDraft[] };

type Folder = [path: string, leaves: LeafDraft[]];

/** The top of the tree. A folder's group has a group for each folder in it, and its own leaves. */
export function groupByFolder(leaves: readonly LeafDraft[], maxChildren: number): TreeDraft[] {
  return childrenOf('.', [...groupBy(leaves, ({ folder }) => folder)], maxChildren);
}

/** `within` has the folder itself and all those below it that hold leaves. */
function childrenOf(folder: string, within: readonly Folder[], maxChildren: number): TreeDraft[] {
  const prefix = folder === '.' ? '' : `${folder}/`;
  const nextFolder = ([path]: Folder): string =>
    path === folder ? folder : prefix + must(path.slice(prefix.length).split('/', 1)[0]);

  const children = [...groupBy(within, nextFolder)].flatMap(([name, members]): TreeDraft[] =>
    name === folder
      ? must(members[0])[1]
      : [group(titleOf(name, members), childrenOf(name, members, maxChildren))],
  );
  children.sort((a, b) => (a.title < b.title ? -1 : 1));
  return narrow(children, maxChildren, titleOf(folder, within));
}

function titleOf(folder: string, within: readonly Folder[]): string {
  const isName = within.every(([, leaves]) => leaves.every(({ isNamed }) => isNamed));
  return isName ? folder : `${folder}/`;
}

function group(title: string, children: TreeDraft[]): TreeDraft {
  return { title, weight: sum(children, ({ weight }) => weight), children };
}

/** Adds as few levels of groups as it takes for none to have more than `maxChildren`. */
function narrow(nodes: TreeDraft[], maxChildren: number, title: string): TreeDraft[] {
  if (nodes.length <= maxChildren) return nodes;
  let capacity = maxChildren;
  while (capacity * maxChildren < nodes.length) capacity *= maxChildren;
  const parts = balance(nodes, Math.ceil(nodes.length / capacity), capacity);
  return parts.map((part, index) => {
    const partTitle = `${title} (${index + 1}/${parts.length})`;
    return part.length === 1
      ? must(part[0])
      : group(partTitle, narrow(part, maxChildren, partTitle));
  });
}

/** Cuts the list into runs of about equal weight, each of at most `capacity` nodes. */
function balance(nodes: readonly TreeDraft[], partCount: number, capacity: number): TreeDraft[][] {
  const parts: TreeDraft[][] = [];
  let weightLeft = sum(nodes, ({ weight }) => weight);
  let next = 0;
  for (let partsAfter = partCount - 1; partsAfter >= 0; partsAfter--) {
    const fairShare = weightLeft / (partsAfter + 1);
    const fewest = Math.max(1, nodes.length - next - partsAfter * capacity);
    const most = Math.min(capacity, nodes.length - next - partsAfter);
    const part: TreeDraft[] = [];
    let weight = 0;
    while (part.length < most) {
      const node = must(nodes[next]);
      if (part.length >= fewest && weight + node.weight / 2 > fairShare) break;
      part.push(node);
      weight += node.weight;
      next += 1;
    }
    weightLeft -= weight;
    parts.push(part);
  }
  return parts;
}
