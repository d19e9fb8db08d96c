import { count, listSome } from '../../domain/wording.js';
import type { TreeNode } from '../../index.js';
import { fold, type Row } from '../tree/fold.js';
import { LOOKS, leadOf, tallyText } from '../tree/tally.js';
import { oneLine, type Paint } from './paint.js';

export function treeText(root: TreeNode, paint: Paint, mostRows = Infinity): string {
  return rowsText(fold(root, mostRows), paint);
}

/** `fit` may shorten a row's title, given its depth and what follows it on the line. */
export function rowsText(
  root: Row,
  paint: Paint,
  fit: (title: string, depth: number, status: string) => string = (title) => title,
): string {
  return outline(
    root,
    ({ children }) => children,
    (row) => {
      const status = statusText(row, paint);
      return [fit(row.title, row.depth, status), status, row.note].filter(Boolean).join('  ');
    },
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

function statusText({ node, tally, children }: Row, paint: Paint): string {
  if (!node) return tallyText(tally, paint);
  const { id, kind, state, outcome, outputs = [], needs = [], risky } = node;
  const lead = leadOf(tally);
  const isWaiting = state === 'CREATE' && lead === 'queued';
  const word = { plan: outcome ?? state, group: '', leaf: outcome ?? lead }[kind];
  return [
    outputs.length > 0 && `→ ${oneLine(listSome(outputs, 3))}`,
    paint('dim', id),
    !isWaiting && word && paint(kind === 'plan' ? 'bold' : LOOKS[lead].colour, word),
    kind === 'group' && (!isWaiting || children.length === 0) && tallyText(tally, paint),
    isWaiting && needs.length > 0 && paint('dim', `after ${count(needs.length, 'leaf', 'leaves')}`),
    isWaiting && risky && paint('dim', 'risky: one at a time'),
  ]
    .filter(Boolean)
    .join('  ');
}
