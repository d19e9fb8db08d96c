import TinyQueue from 'tinyqueue';

import { must, pushTo, sum } from '../collections.js';

/** For each file, the files that it imports and how strongly: about one for each name. */
export type ImportGraph = ReadonlyMap<string, ReadonlyMap<string, number>>;

const NO_IMPORTS: ReadonlyMap<string, number> = new Map();

export function importsOf(graph: ImportGraph, path: string): ReadonlyMap<string, number> {
  return graph.get(path) ?? NO_IMPORTS;
}

/**
 * The strongly connected components, each after those that it imports. This is Tarjan's
 * algorithm with a stack of its own, since a chain of imports can outgrow the call stack.
 */
export function components(paths: readonly string[], graph: ImportGraph): string[][] {
  const found: string[][] = [];
  const open: string[] = [];
  /** A file's position in `open`, or Infinity once its component is found. */
  const positions = new Map<string, number>();
  const visit = (path: string) => {
    const position = open.push(path) - 1;
    positions.set(path, position);
    return { position, lowest: position, imports: importsOf(graph, path).keys() };
  };

  for (const root of paths) {
    const frames = positions.has(root) ? [] : [visit(root)];
    for (let frame = frames.at(-1); frame; frame = frames.at(-1)) {
      const next = frame.imports.next();
      if (!next.done) {
        const position = positions.get(next.value);
        if (position === undefined) frames.push(visit(next.value));
        else frame.lowest = Math.min(frame.lowest, position);
        continue;
      }
      frames.pop();
      if (frame.lowest < frame.position) {
        const caller = must(frames.at(-1));
        caller.lowest = Math.min(caller.lowest, frame.lowest);
        continue;
      }
      const component = open.splice(frame.position);
      for (const path of component) positions.set(path, Infinity);
      found.push(component.sort());
    }
  }
  return found;
}

/**
 * Puts the files of a cycle in an order. The next one is always the file that imports least from
 * those not yet placed, so the imports that end up pointing forward, and are cut, are weak ones.
 */
export function cutCycle(cycle: readonly string[], graph: ImportGraph): string[] {
  const members = new Set(cycle);
  const importers = new Map<string, string[]>();
  const unmet = new Map<string, number>();
  for (const path of cycle) {
    const inside = [...importsOf(graph, path)].filter(([imported]) => members.has(imported));
    for (const [imported] of inside) pushTo(importers, imported, path);
    unmet.set(
      path,
      sum(inside, ([, strength]) => strength),
    );
  }

  const queue = new TinyQueue([...unmet], ([a, x], [b, y]) => x - y || (a < b ? -1 : 1));
  const order: string[] = [];
  for (let next = queue.pop(); next; next = queue.pop()) {
    const [path] = next;
    if (!unmet.delete(path)) continue;
    order.push(path);
    for (const importer of importers.get(path) ?? []) {
      const before = unmet.get(importer);
      if (before === undefined) continue;
      const after = before - must(importsOf(graph, importer).get(path));
      unmet.set(importer, after);
      queue.push([importer, after]);
    }
  }
  return order;
}
