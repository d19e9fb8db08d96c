import { NO_NODE, type ReelNode } from '../../domain/chronicle/reel.js';
import { groupBy, must, sum } from '../../domain/collections.js';
import type { Standing } from '../../domain/views/standings.js';
import { totalOf, TROUBLES, type Scene } from './scene.js';

/** A plan of up to this many leaves starts with every group open. */
const SMALL_PLAN_LEAVES = 60;
/** With more of them, their groups would be most of the tree. The filters find them. */
const MAX_OPENED_TROUBLES = 25;

export interface Filter {
  /** With none, all pass. */
  standings: readonly Standing[];
  search: string;
}

export interface Row {
  node: number;
  depth: number;
  /** Undefined for a leaf. */
  isOpen?: boolean;
}

export function childrenIn(nodes: readonly ReelNode[]): Map<number, number[]> {
  return groupBy(nodes.keys(), (node) => must(nodes[node]).parent);
}

/** For each node, all that a search looks at. */
export function searchTextsOf(nodes: readonly ReelNode[]): string[] {
  return nodes.map(({ id, title, files = [] }) => fold([title, ...files, id].join('\n')));
}

const fold = (text: string): string => text.normalize().toLowerCase();

/** Marks the leaves that pass, and the groups above them. Null where nothing is filtered. */
export function matchesOf(
  scene: Scene,
  { standings, search }: Filter,
  texts: readonly string[],
): Uint8Array | null {
  const words = fold(search).split(/\s+/).filter(Boolean);
  if (standings.length === 0 && words.length === 0) return null;
  const { nodes } = scene.reel;
  const matches = new Uint8Array(nodes.length);
  for (let node = nodes.length - 1; node >= 0; node--) {
    const standing = scene.standingOf(node);
    const passes = standing && (standings.length === 0 || standings.includes(standing));
    if (passes && words.every((word) => texts[node]?.includes(word))) matches[node] = 1;
    const { parent } = must(nodes[node]);
    if (matches[node] && parent !== NO_NODE) matches[parent] = 1;
  }
  return matches;
}

/** The lines of the tree. A group is open as the user has left it, or else if it has something to show. */
export function rowsOf(
  scene: Scene,
  children: ReadonlyMap<number, number[]>,
  matches: Uint8Array | null,
  chosen: ReadonlyMap<number, boolean>,
): Row[] {
  const leaves = totalOf(scene.countsOf(NO_NODE));
  const troublesIn = (node: number): number => sum(TROUBLES, (name) => scene.countsOf(node)[name]);
  const opensTroubles = troublesIn(NO_NODE) <= MAX_OPENED_TROUBLES;
  const opensItself = (node: number): boolean =>
    matches !== null ||
    leaves <= SMALL_PLAN_LEAVES ||
    (opensTroubles && troublesIn(node) > 0) ||
    totalOf(scene.countsOf(node)) === leaves;
  const rows: Row[] = [];
  const add = (node: number, depth: number): void => {
    if (scene.standingOf(node)) return void rows.push({ node, depth });
    const isOpen = chosen.get(node) ?? opensItself(node);
    rows.push({ node, depth, isOpen });
    for (const child of (isOpen && children.get(node)) || [])
      if (matches ? matches[child] : scene.has(child)) add(child, depth + 1);
  };
  add(NO_NODE, 0);
  return rows;
}

/** The groups above a node, the nearest first, and last the plan. */
export function ancestorsOf(nodes: readonly ReelNode[], node: number): number[] {
  const parent = nodes[node]?.parent;
  return parent === undefined ? [] : [parent, ...ancestorsOf(nodes, parent)];
}
