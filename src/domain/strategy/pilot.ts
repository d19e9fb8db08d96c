import { posix } from 'node:path';

import { must, sum } from '../collections.js';
import { companionsOf } from '../merging/entries.js';
import { isOpen } from '../records/leaf.js';
import type { PlanRecord } from '../records/plan.js';
import type { Leaf } from '../work.js';

/**
 * Picks `size` of the open leaves, as unlike each other as can be in folder, file type and size.
 * A leaf is picked only after the open leaves that it needs, so every pick can run.
 */
export function choosePilot(open: readonly Leaf[], size: number): string[] {
  const left = new Map(open.map((leaf) => [leaf.id, { leaf, traits: traitsOf(leaf) }]));
  const timesSeen = new Map<string, number>();
  const chosen: string[] = [];
  while (chosen.length < size && left.size > 0) {
    let best: { id: string; traits: string[]; likeness: number } | undefined;
    for (const { leaf, traits } of left.values()) {
      const likeness = sum(traits, (trait) => timesSeen.get(trait) ?? 0);
      if (best && likeness >= best.likeness) continue;
      if (!leaf.needs.some((id) => left.has(id))) best = { id: leaf.id, traits, likeness };
    }
    const { id, traits } = must(best, 'leaf that can start');
    for (const trait of traits) timesSeen.set(trait, (timesSeen.get(trait) ?? 0) + 1);
    left.delete(id);
    chosen.push(id);
  }
  return chosen;
}

/** The leaves of a pilot: the picks, and every open leaf without which they could not be merged. */
export function pilotOf(record: PlanRecord, size: number): string[] {
  const { tree } = record;
  const open = tree.leavesWhere(isOpen).filter(({ step }) => step === null);
  const chosen = new Set(choosePilot(open, size));
  const entries = new Set<readonly string[]>();
  // A Set's iterator also visits the items that are added on the way.
  for (const id of chosen) {
    const companions = companionsOf(record, id);
    for (const other of entries.has(companions) ? [] : companions) chosen.add(other);
    for (const need of tree.needsOf(id)) chosen.add(need);
    entries.add(companions);
  }
  return [...chosen];
}

function traitsOf({ files, title, weight }: Leaf): string[] {
  const { dir, ext } = posix.parse(files[0] ?? title);
  return [
    `top ${must(dir.split('/')[0])}`,
    `folder ${dir}`,
    `type ${ext}`,
    `size ${Math.floor(Math.log2(weight))}`,
  ];
}

/** The plan waits for a person to look at its pilot. */
export function isAfterPilot({ status }: PlanRecord): boolean {
  return status.reason?.code === 'pilot_finished';
}
