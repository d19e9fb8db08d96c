import type { LifecycleState } from '../records/lifecycle.js';

// A reel is a plan's history in a form that a page can replay. Its lists only grow, in the order of
// the journal, so a reader asks for what follows a `seq`. Its clock stands still while the plan rests.

/** A subplan in one shape. One that changes its place or its files becomes another node. */
export interface ReelNode {
  seq: number;
  id: string;
  /** The index of its group, or `NO_NODE` under the plan. */
  parent: number;
  title: string;
  /** A group has none. */
  files?: string[];
}

export const NO_NODE = -1;
/** In place of a standing: the leaf is not in the tree. */
export const ABSENT = -1;

/** From `seq` on, this leaf has the standing with this index in `STANDING_NAMES`. */
export type Mark = [seq: number, clockMs: number, node: number, standing: number];

/** From `seq` on, the plan is in this state of its chart. */
export interface Moment {
  seq: number;
  clockMs: number;
  timeMs: number;
  state: LifecycleState | `ACTIVE.${string}`;
}

/** A run of a validation or the fixup that is no single leaf's. It ended at `clockMs`. */
export interface Check {
  seq: number;
  clockMs: number;
  durationMs: number;
  name: string;
  stage: string;
  passed: boolean;
}

export interface Reel {
  /** How far it reaches. */
  seq: number;
  clockMs: number;
  nodes: ReelNode[];
  marks: Mark[];
  moments: Moment[];
  checks: Check[];
}

export function emptyReel(): Reel {
  return { seq: 0, clockMs: 0, nodes: [], marks: [], moments: [], checks: [] };
}

const seqOf = (item: Mark | { seq: number }): number => (Array.isArray(item) ? item[0] : item.seq);

/** How many items of a list have come by `seq`. */
export function countUntil(items: readonly (Mark | { seq: number })[], seq: number): number {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (seqOf(items[middle] ?? { seq }) <= seq) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** What follows `since`, up to about `mostMarks`. The marks of one fact stay together. */
export function reelAfter(reel: Reel, since: number, mostMarks: number): Reel {
  const last = reel.marks[countUntil(reel.marks, since) + mostMarks];
  const [seq, clockMs] = last ?? [reel.seq, reel.clockMs];
  const cut = <Item extends Mark | { seq: number }>(items: Item[]): Item[] =>
    items.slice(countUntil(items, since), countUntil(items, seq));
  const { nodes, marks, moments, checks } = reel;
  return {
    seq,
    clockMs,
    nodes: cut(nodes),
    marks: cut(marks),
    moments: cut(moments),
    checks: cut(checks),
  };
}
