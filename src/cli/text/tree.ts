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
  const lines = [nodeText(root, paint)];
  const addChildren = ({ children }: TreeNode, prefix: string): void => {
    for (const [index, child] of children.entries()) {
      const isLast = index === children.length - 1;
      lines.push(prefix + (isLast ? '└─ ' : '├─ ') + nodeText(child, paint));
      addChildren(child, prefix + (isLast ? '   ' : '│  '));
    }
  };
  addChildren(root, '');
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
