import type { PlanRecord } from '../records/plan.js';
import type { Tree } from '../records/tree.js';
import { stepLeaf } from '../strategy/decompose.js';
import type { Leaf } from '../work.js';

/** What the `after` step now is: its last version, and each fix that was put on top of that. */
export function afterStepIn({ leaves }: Tree): Leaf[] {
  const all = leaves.filter(({ step }) => step === 'after');
  const standing = all.slice(all.findLastIndex(({ start }) => start?.kind !== 'on_top'));
  const workOf = ({ workers, guidance }: Leaf): string => JSON.stringify([workers, guidance]);
  return [...new Map(standing.map((leaf) => [workOf(leaf), leaf])).values()];
}

/** The same, as leaves of a follow-up plan. Undefined where it is only the command of the settings. */
export function correctedAfterStep({ tree }: PlanRecord): Leaf[] | undefined {
  const leaves = afterStepIn(tree);
  if (leaves.every(({ workers, guidance }) => !workers && !guidance)) return undefined;
  const idAt = (at: number): string => (at === 0 ? 'after' : `after+${at}`);
  return leaves.map(({ workers, guidance }, at) => ({
    ...stepLeaf('after'),
    id: idAt(at),
    workers,
    guidance,
    ...(at > 0 && { amends: 'after', needs: [idAt(at - 1)], start: { kind: 'on_top' } }),
  }));
}

/** Whether the follow-up that redoes these leaves of an applied plan has to run the step again. */
export function repeatsAfterStep({ tree, status }: PlanRecord, redone: readonly Leaf[]): boolean {
  const isApplied = status.outcome === 'applied' || status.outcome === 'unchanged';
  return isApplied && tree.subplans.has('after') && !redone.some(({ step }) => step === 'after');
}
