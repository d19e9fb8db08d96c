import { groupBy, must, sum } from '../collections.js';
import type { LeafDraft } from './leaves.js';

export type TreeDraft = { title: string; weight: number } & (
  { leaf: LeafDraft } | { children: TreeDraft[] }
);

/** The children of the group for `folder`: a group for each folder in it, and its own leaves. */
export function groupByFolder(
  leaves: readonly LeafDraft[],
  maxChildren: number,
  folder = '.',
): TreeDraft[] {
  const prefix = folder === '.' ? '' : `${folder}/`;
  const nextFolder = (leaf: LeafDraft): string =>
    leaf.folder === folder ? folder : prefix + must(leaf.folder.slice(prefix.length).split('/')[0]);

  const children = [...groupBy(leaves, nextFolder)].flatMap(([name, members]) =>
    name === folder
      ? members.map((leaf) => ({ title: leaf.title, weight: leaf.weight, leaf }))
      : [group(titleOf(name, members), groupByFolder(members, maxChildren, name))],
  );
  children.sort((a, b) => (a.title < b.title ? -1 : 1));
  return narrow(children, maxChildren, titleOf(folder, leaves));
}

function titleOf(folder: string, leaves: readonly LeafDraft[]): string {
  return leaves.every(({ isNamed }) => isNamed) ? folder : `${folder}/`;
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
