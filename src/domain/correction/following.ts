import { must } from '../collections.js';
import type { Follows, PlanRecord } from '../records/plan.js';
import type { Tree } from '../records/tree.js';
import type { Leaf, Step, Subplan } from '../work.js';
import { resultsOf } from './carrying.js';
import { branchesTo, onBranch } from './impact.js';
import { onTopOf } from './leaves.js';

/** The work of a plan that takes up these leaves of an applied one, each with its corrections. */
export function withLeaves(record: PlanRecord, leaves: readonly Leaf[], steps: Step[]): Follows {
  const { tree } = record;
  const ids = new Set(leaves.map(({ id }) => id));
  const subplans = branchesTo(tree, leaves, null).map((subplan): Subplan => {
    if (subplan.kind === 'group') return subplan;
    const { amends, start } = subplan;
    const needs = subplan.needs.filter((id) => ids.has(id));
    if (amends === undefined || ids.has(amends)) return { ...subplan, needs };
    // The leaf that it amends stays behind, so it stands for those files itself.
    const own = start?.kind === 'undo' ? subplan : onTopOf(subplan, tree.record(amends).change);
    return { ...own, needs, amends: undefined };
  });
  const lacked = steps.filter((step) => !ids.has(step));
  return { ...claimOn(record, leaves), steps: lacked, subplans };
}

/** The work of a plan that takes up all of one which was not applied. What is done there is kept. */
export function withWholeTree(record: PlanRecord): Follows {
  const { tree } = record;
  const isOnBranch = onBranch(record);
  const kept = resultsOf(record, tree.leaves).map(({ id, change }) => ({
    id,
    change: isOnBranch(tree.leaf(id)) ? null : change,
  }));
  return { ...claimOn(record, tree.leaves), steps: [], subplans: inOrder(tree), kept };
}

function inOrder(tree: Tree, parent: string | null = null): Subplan[] {
  return tree
    .childrenOf(parent)
    .flatMap((child) => (child.kind === 'leaf' ? [child] : [child, ...inOrder(tree, child.id)]));
}

export function claimOn({ id }: PlanRecord, leaves: readonly Leaf[]): Omit<Follows, 'steps'> {
  return {
    plan_id: id,
    files: leaves.flatMap(({ task, files }) => (task ? [] : files)),
    tasks: leaves.flatMap(({ task }) => task?.id ?? []),
  };
}

/** Tells whether a follow-up has taken a leaf. */
export function takenBy({ follows }: PlanRecord): (leaf: Leaf) => boolean {
  const { files, tasks, steps } = must(follows);
  const [paths, ids] = [new Set(files), new Set(tasks)];
  return ({ step, task, files: own }) => {
    if (step) return steps.includes(step);
    return task ? ids.has(task.id) : own.some((path) => paths.has(path));
  };
}

/** Files and tasks would not say all that there is to know of it. */
export function isCorrected({ start, by_hand, guidance, workers }: Leaf): boolean {
  return (start ?? by_hand ?? guidance ?? workers) !== undefined;
}
