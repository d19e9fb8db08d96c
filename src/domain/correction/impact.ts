import { groupBy, must, unique } from '../collections.js';
import type { FactOf } from '../facts.js';
import { unapplied, type PlanRecord } from '../records/plan.js';
import type { Tree } from '../records/tree.js';
import { amendOptions, withStrategy, type PlanConfig } from '../settings/plan-config.js';
import type { Leaf, Start, Subplan } from '../work.js';
import { afterStepIn } from './after-step.js';
import type { Correction } from './correction.js';
import type { Impact } from './facts.js';
import { corrected, fixesAmong } from './leaves.js';
import { targetsOf } from './targets.js';

const NO_IMPACT: Impact = {
  superseded: [],
  repeated: [],
  dependents: [],
  added: [],
  removed: [],
  rejoined: null,
};

export function correctionApplied(
  record: PlanRecord,
  correction: Correction,
): FactOf<'CORRECTION_APPLIED'> {
  const data =
    correction.mode === 'restrategize'
      ? { ...correction, ...NO_IMPACT, config: configAfter(record, correction) }
      : { ...correction, ...impactOf(record, correction) };
  return { type: 'CORRECTION_APPLIED', data };
}

/** Guidance is for the strategist, so with any, its proposals no longer stand. */
export function configAfter(
  { status: { config } }: PlanRecord,
  correction: Correction,
): PlanConfig {
  const options = amendOptions(config.options, correction.settings ?? {});
  return withStrategy(
    { ...config, options },
    correction.guidance === null ? config.strategy : undefined,
  );
}

/** Tells whether a leaf's change is on the branch, where only a new change can take it back. */
export function onBranch(record: PlanRecord): (leaf: Leaf) => boolean {
  const merged = new Set(record.applied.resultCommit ? [] : unapplied(record));
  return ({ id }) => record.tree.record(id).status === 'changed' && !merged.has(id);
}

export function impactOf(record: PlanRecord, correction: Correction): Impact {
  const { tree } = record;
  const own =
    correction.mode === 'append'
      ? { ...NO_IMPACT, added: amendmentsOf(record, correction, targetsOf(record, correction)) }
      : reversalOf(record, correction);
  const { repeated, added } = afterStepOf(record, correction, own);
  const impact = { ...own, repeated, added: [...own.added, ...added] };
  const isOnBranch = onBranch(record);
  const dependents = dependentsOf(tree, impact).filter((id) => !isOnBranch(tree.leaf(id)));
  return { ...impact, dependents };
}

/** The `after` step runs again: in its own place or, once a piece has applied it, on top. */
function afterStepOf(
  record: PlanRecord,
  correction: Correction,
  { superseded, removed, added }: Impact,
): Pick<Impact, 'repeated' | 'added'> {
  const { tree, status } = record;
  const isAfter = (one: Subplan): boolean => one.kind === 'leaf' && one.step === 'after';
  const isOnBranch = onBranch(record);
  const steps = tree.leaves.filter((leaf) => isAfter(leaf) && !removed.includes(leaf.id));
  const open = steps.filter((leaf) => !isOnBranch(leaf)).map(({ id }) => id);
  // The follow-up of a plan that has ended has a step of its own.
  const isDue = open.length === 0 && !added.some(isAfter) && status.state !== 'TERMINATED';
  const asItWas = { ...correction, mode: 'append' as const, workers: null, guidance: null };
  return {
    repeated: open.filter((id) => tree.record(id).started && !superseded.includes(id)),
    added: isDue ? amendmentsOf(record, asItWas, afterStepIn(tree)) : [],
  };
}

function reversalOf(record: PlanRecord, correction: Correction): Impact {
  const { tree } = record;
  const isOnBranch = onBranch(record);
  const split = correction.subplan === null ? null : tree.splitAt(correction.subplan);
  const parts = split?.groups.flatMap((id) => tree.leavesUnder(id)) ?? [];
  const rejoins = split && ![split.whole, ...parts].some(isOnBranch);
  const targets = rejoins ? [split.whole] : targetsOf(record, correction);
  const [landed, superseded] = [targets.filter(isOnBranch), targets.filter((l) => !isOnBranch(l))];

  const lost = new Set(rejoins ? parts.map(({ id }) => id) : []);
  const ids = new Set([...targets.map(({ id }) => id), ...lost]);
  // What only amends the superseded work goes with it. A person's leaf keeps what builds on it.
  for (const leaf of correction.mode === 'revert' ? tree.leaves : []) {
    if (leaf.amends && ids.has(leaf.amends) && !isOnBranch(leaf)) lost.add(leaf.id);
  }
  const isEmptied = ({ id }: Subplan): boolean =>
    tree.leavesUnder(id).every((leaf) => lost.has(leaf.id));
  const removed = unique([...lost].flatMap((id) => tree.pathTo(id))).filter((id) =>
    isEmptied(must(tree.subplans.get(id))),
  );
  return {
    ...NO_IMPACT,
    superseded: superseded.map(({ id }) => id),
    added: amendmentsOf(record, correction, landed, undoing(record)),
    removed,
    rejoined: rejoins ? split.whole : null,
  };
}

/** Gives the start that takes back a leaf's work on the branch, and all that has amended it there. */
export function undoing(record: PlanRecord): (leaf: Leaf) => Start {
  const { tree, submittedAt, applied } = record;
  const head = must(applied.resultCommit ? record.head : record.floor);
  const isOnBranch = onBranch(record);
  const amenders = groupBy(tree.leaves, ({ amends }) => amends);
  return (leaf) => {
    const changes = [leaf, ...(amenders.get(leaf.id) ?? [])]
      .filter(isOnBranch)
      .toSorted((a, b) => must(submittedAt.get(b.id)) - must(submittedAt.get(a.id)))
      .map(({ id }) => must(tree.record(id).change))
      .map(({ base, commit }) => ({ base, commit, head }));
    // Its own change may have begun by taking back that of an earlier plan, which would now return.
    const earlier = leaf.start?.kind === 'undo' ? leaf.start.changes : [];
    return { kind: 'undo', changes: [...changes, ...earlier] };
  };
}

/** A new leaf for each of `targets`, which runs after it and after all that amend it. */
function amendmentsOf(
  record: PlanRecord,
  correction: Correction,
  targets: readonly Leaf[],
  startOf: (leaf: Leaf) => Start = () => ({ kind: 'on_top' }),
): Subplan[] {
  const { tree, status } = record;
  const idOf = (id: string): string => `${id}+${correction.id.slice(0, 6)}`;
  const amenders = groupBy(tree.leaves, ({ amends }) => amends);
  const stays = correction.mode === 'append' ? () => true : onBranch(record);
  const chosen = new Set(targets.map(({ id }) => id));
  return branchesTo(tree, targets, correction.subplan).map((subplan): Subplan => {
    const parent = subplan.parent === null ? null : idOf(subplan.parent);
    const placed = { id: idOf(subplan.id), parent, title: `fix of ${subplan.title}` };
    if (subplan.kind === 'group') return { ...subplan, ...placed };
    const amends = subplan.amends ?? subplan.id;
    const earlier = (amenders.get(amends) ?? []).filter(stays).map(({ id }) => id);
    const peers = subplan.needs.filter((id) => chosen.has(id)).map(idOf);
    const leaf = corrected(subplan, correction, status.config.settings.workers);
    const needs = [amends, ...earlier, ...peers];
    return { ...leaf, ...placed, amends, needs, start: startOf(subplan) };
  });
}

/** These leaves and the groups above them, parents first, up to `top`, which then has no parent. */
export function branchesTo(tree: Tree, leaves: readonly Leaf[], top: string | null): Subplan[] {
  const pathOf = ({ id }: Leaf): string[] => {
    const path = tree.pathTo(id);
    return path.slice(Math.max(0, top === null ? 0 : path.indexOf(top)));
  };
  return unique(leaves.flatMap(pathOf)).map((id) => {
    const subplan = must(tree.subplans.get(id));
    return id === top ? { ...subplan, parent: null } : subplan;
  });
}

/** The other leaves that have a change, and that need work which is redone or fixed. */
export function dependentsOf(
  tree: Tree,
  { superseded, removed, repeated, added }: Impact,
): string[] {
  const fixes = fixesAmong(added);
  const roots = new Set([...superseded, ...removed, ...repeated, ...fixes.keys()]);
  for (const { id, amends } of tree.leaves) if (amends && fixes.has(amends)) roots.add(id);
  const dependents = tree.dependentsAmong(tree.leaves);
  const reached = new Set(roots);
  // A Set's iterator also visits the entries that are added on the way.
  for (const id of reached) for (const next of dependents.get(id) ?? []) reached.add(next);
  const hasChange = (id: string): boolean => {
    const { status, change } = tree.record(id);
    return change !== null && status !== 'failed';
  };
  return [...reached].filter((id) => !roots.has(id) && hasChange(id));
}

/** The running leaves whose work may outlast the correction. */
export function sparedBy(record: PlanRecord, correction: Correction): string[] {
  const { superseded, repeated, removed } = correctionApplied(record, correction).data;
  const lost = new Set([...superseded, ...repeated, ...removed]);
  return record.tree
    .leavesWhere((status) => status === 'running')
    .flatMap(({ id }) => (lost.has(id) ? [] : id));
}
