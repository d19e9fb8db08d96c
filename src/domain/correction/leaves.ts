import { must } from '../collections.js';
import type { WorkerSettings } from '../settings/workers.js';
import type { Change, Leaf, Subplan } from '../work.js';
import type { Correction } from './correction.js';

/** The leaf with the correction's workers and guidance. `planned` are the plan's own workers. */
export function corrected(
  leaf: Leaf,
  { mode, guidance, workers, change }: Correction,
  planned: readonly WorkerSettings[],
): Leaf {
  if (mode === 'hand_back') return { ...leaf, by_hand: must(change) };
  const agents = (leaf.workers ?? planned).filter(({ kind }) => kind !== 'command');
  // A command would make the same change again, and no model would ever read the guidance.
  const forGuidance = guidance !== null && !leaf.step && agents.length > 0 ? agents : undefined;
  return {
    ...leaf,
    workers: workers ?? forGuidance ?? leaf.workers,
    guidance: guidance === null ? leaf.guidance : [...(leaf.guidance ?? []), guidance],
    by_hand: undefined,
  };
}

/** The leaf with its files under the names that `change` has given them. */
export function onTopOf(leaf: Leaf, change: Change | null): Leaf {
  const names = new Map(change?.subjects.map(({ original, file }) => [original, file]));
  const nameOf = (path: string | null): string | null =>
    names.has(path) ? (names.get(path) ?? null) : path;
  return {
    ...leaf,
    files: leaf.files.flatMap((path) => nameOf(path) ?? []),
    products: leaf.products.map(({ input, outputs }) => ({ input: nameOf(input), outputs })),
  };
}

/** The id of each new leaf, by that of the leaf whose work it changes. */
export function fixesAmong(added: readonly Subplan[]): Map<string, string> {
  return new Map(
    added.flatMap((one) => (one.kind === 'leaf' && one.amends ? [[one.amends, one.id]] : [])),
  );
}
