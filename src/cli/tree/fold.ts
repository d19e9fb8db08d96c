import { pushTo } from '../../domain/collections.js';
import { numberText } from '../../domain/views/amounts.js';
import type { Standing } from '../../domain/views/standings.js';
import type { TreeNode } from '../../index.js';
import { oneLine } from '../text/paint.js';
import { amountOf, standingOf, sumOf, type Tally } from './tally.js';

/** About what can be taken in at a glance. */
export const DRAWN_ROWS = 50;
/** The share of the rows that goes to whole levels from the top, before any goes to single leaves. */
const OVERVIEW_SHARE = 0.4;
const NOTABLE: Standing[] = ['asking', 'halted', 'failed', 'running'];
const FINISHED: Standing[] = ['changed', 'unchanged', 'cancelled'];

/** A line of text, or a node of a drawing. The tallies of a row's children add up to its own. */
export interface Row {
  /** Null for the row that stands for the siblings which are left out. */
  node: TreeNode | null;
  /** These two are one line each, without controls. */
  title: string;
  note: string;
  depth: number;
  tally: Tally;
  children: Row[];
}

interface Branch {
  node: TreeNode;
  parent: Branch | null;
  children: Branch[];
  tally: Tally;
  isShown: boolean;
  shownChildren: number;
}

/**
 * A plan in at most `mostRows` rows: its top levels, then the leaves that need a person or are at
 * work, then whatever else fits. With `closeFinished`, a finished group is one row even if there is room.
 */
export function fold(tree: TreeNode, mostRows: number, { closeFinished = false } = {}): Row {
  const notable = new Map<Standing, Branch[]>();
  const root = branchOf(tree, null, notable);
  const room = new Room(mostRows);
  const below = (level: Branch[]): Branch[] =>
    level
      .filter((one) => one.isShown && !(closeFinished && one.parent && isFinished(one)))
      .flatMap(({ children }) => children);

  let level = root.children;
  while (level.length > 0 && room.showAll(level, mostRows * OVERVIEW_SHARE)) level = below(level);

  // Each kind in turn, so that a thousand failures do not hide what runs.
  const queues = NOTABLE.map((standing) => notable.get(standing) ?? []);
  for (let turn = 0; queues.some((queue) => turn < queue.length); turn++)
    for (const queue of queues) if (queue[turn]) room.show(queue[turn] as Branch);

  while (level.length > 0 && room.showAll(level, mostRows)) level = below(level);
  // A level that does not fit opens no further group: which ones would be arbitrary.
  const beside = besideOpen([root]).filter(({ isShown }) => !isShown);
  const groups = beside.filter(({ node }) => node.kind === 'group');
  for (const branch of [...groups, ...beside].filter((one) => !isFinished(one))) room.show(branch);
  for (const branch of groups) room.show(branch);
  return rowOf(root, 0, mostRows > 1);
}

export function rowsOf(row: Row): Row[] {
  return [row, ...row.children.flatMap(rowsOf)];
}

function branchOf(node: TreeNode, parent: Branch | null, leaves: Map<Standing, Branch[]>): Branch {
  const isShown = parent === null;
  const branch: Branch = { node, parent, children: [], tally: {}, isShown, shownChildren: 0 };
  if (node.kind === 'leaf') {
    branch.tally[standingOf(node)] = 1;
    pushTo(leaves, standingOf(node), branch);
  } else {
    branch.children = node.children.map((child) => branchOf(child, branch, leaves));
    branch.tally = sumOf(branch.children.map(({ tally }) => tally));
  }
  return branch;
}

/** The children of these, and of the open groups under them, level by level. */
function besideOpen(open: readonly Branch[]): Branch[] {
  const level = open.flatMap(({ children }) => children);
  return level.length > 0
    ? [...level, ...besideOpen(level.filter((one) => one.shownChildren))]
    : [];
}

function isFinished({ tally }: Branch): boolean {
  return amountOf(tally, FINISHED) === amountOf(tally);
}

/** Counts the rows. An open group that hides some of its children takes one more, for those. */
class Room {
  /** The plan, and the row for its children. */
  #used = 2;

  constructor(private readonly most: number) {}

  /** With the groups above it, if they all fit. */
  show(branch: Branch): void {
    const path: Branch[] = [];
    for (let one: Branch | null = branch; one && !one.isShown; one = one.parent) path.push(one);
    this.showAll(path, this.most);
  }

  /** All of them or none. */
  showAll(branches: readonly Branch[], most: number): boolean {
    const hidden = branches.filter(({ isShown }) => !isShown);
    for (const branch of hidden) this.#set(branch, true);
    if (this.#used <= most) return true;
    for (const branch of hidden) this.#set(branch, false);
    return false;
  }

  #set(branch: Branch, isShown: boolean): void {
    const parent = branch.parent as Branch;
    const rows = (): number =>
      parent.shownChildren > 0 || !parent.parent
        ? Math.min(parent.shownChildren + 1, parent.children.length)
        : 0;
    const before = rows();
    branch.isShown = isShown;
    parent.shownChildren += isShown ? 1 : -1;
    this.#used += rows() - before;
  }
}

function rowOf(branch: Branch, depth: number, isOpen = branch.shownChildren > 0): Row {
  const { node, tally } = branch;
  const all = isOpen ? branch.children : [];
  const hidden = all.filter(({ isShown }) => !isShown);
  // One that is left over takes no more room than a row that says so.
  const shown = hidden.length > 1 ? all.filter(({ isShown }) => isShown) : all;
  const children = shown.map((child) => rowOf(child, depth + 1));
  if (hidden.length > 1) children.push(restOf(hidden, depth + 1, shown.length > 0));
  const note = oneLine(node.error?.replace(/\n.*/s, '') ?? '');
  return { node, title: oneLine(node.title), note, depth, tally, children };
}

function restOf(hidden: readonly Branch[], depth: number, isMore: boolean): Row {
  const areAll = (kind: string): boolean => hidden.every(({ node }) => node.kind === kind);
  const noun = areAll('leaf') ? 'leaves' : areAll('group') ? 'groups' : 'subplans';
  const title = `${numberText(hidden.length)} ${isMore ? 'more ' : ''}${noun}`;
  const tally = sumOf(hidden.map((one) => one.tally));
  return { node: null, title, note: '', depth, tally, children: [] };
}
