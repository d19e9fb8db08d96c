import { count, listSome } from '../../domain/wording.js';
import type { TreeNode } from '../../index.js';
import { oneLine, type Colour, type Paint } from './paint.js';

const COLOURS: Record<TreeNode['state'], Colour> = {
  CREATE: 'dim',
  ACTIVE: 'cyan',
  SUSPENDED: 'yellow',
  ERRORED: 'red',
  TERMINATED: 'green',
};

export function treeText(root: TreeNode, paint: Paint): string {
  return outline(
    root,
    ({ children }) => children,
    (node) => nodeText(node, paint),
  );
}

/** A line for each node, with the branches that lead to it. */
export function outline<Node>(
  root: Node,
  childrenOf: (node: Node) => readonly Node[],
  textOf: (node: Node) => string,
): string {
  const lines = [textOf(root)];
  const addChildren = (children: readonly Node[], prefix: string): void => {
    for (const [index, child] of children.entries()) {
      const isLast = index === children.length - 1;
      lines.push(prefix + (isLast ? '└─ ' : '├─ ') + textOf(child));
      addChildren(childrenOf(child), prefix + (isLast ? '   ' : '│  '));
    }
  };
  addChildren(childrenOf(root), '');
  return lines.join('\n');
}

function nodeText(node: TreeNode, paint: Paint): string {
  const { id, title, state, outcome, error, outputs = [], needs = [], risky } = node;
  const isWaiting = state === 'CREATE';
  return [
    oneLine(title),
    outputs.length > 0 && `→ ${oneLine(listSome(outputs, 3))}`,
    paint('dim', id),
    !isWaiting && paint(COLOURS[state], outcome ?? state),
    isWaiting && needs.length > 0 && paint('dim', `after ${count(needs.length, 'leaf', 'leaves')}`),
    isWaiting && risky && paint('dim', 'risky: one at a time'),
    error && oneLine(error.replace(/\n.*/s, '')),
  ]
    .filter(Boolean)
    .join('  ');
}
