import { groupBy, must } from '../collections.js';
import type { PlanRecord } from '../records/plan.js';
import { validationsFor } from '../validations.js';
import type { Change, LeafChange } from '../work.js';

/** What the merge queue takes: changes that stand or fall together. Usually there is one. */
export interface QueueEntry {
  id: string;
  /** A head that passes and has all that the changes need: as a rule, the one that they were made on. */
  base: string;
  changes: LeafChange[];
  /** The queue of an earlier plan turned down what the same worker made of these files. */
  isDoubted?: boolean;
}

/** The leaves whose changes enter the queue with this leaf's, itself included. */
export function companionsOf({ tree, status }: PlanRecord, id: string): readonly string[] {
  return validationsFor.group(status.config.settings).length > 0 ? tree.companionsOf(id) : [id];
}

/** The leaves' changes, in an order in which each may build on those before it. */
export function changesOf({ tree, submittedAt }: PlanRecord, ids: readonly string[]): LeafChange[] {
  const changeOf = (id: string): Change => {
    const { status, change, rejected } = tree.record(id);
    return must(status === 'failed' ? rejected : change);
  };
  return ids
    .toSorted((a, b) => must(submittedAt.get(a)) - must(submittedAt.get(b)))
    .map((leafId) => ({ ...changeOf(leafId), leafId }));
}

/** Whether the leaf's change was judged before the base, the rules or what it needs last changed. */
export function isStale(record: PlanRecord, id: string): boolean {
  const { tree, rejectedOn, submittedAt, rebasedAt } = record;
  const judgedAt = must(tree.failed.has(id) ? rejectedOn.get(id)?.seq : submittedAt.get(id));
  return judgedAt < rebasedAt || tree.record(id).isStale;
}

export function entryOf(record: PlanRecord, ids: readonly string[]): QueueEntry {
  const changes = changesOf(record, ids);
  const { head } = ids
    .map((id) => must((record.tree.failed.has(id) ? record.rejectedOn : record.startedOn).get(id)))
    .reduce((newest, start) => (start.seq > newest.seq ? start : newest));
  const { leafId, commit } = must(changes.at(-1));
  const base = ids.some((id) => isStale(record, id)) ? must(record.head) : head;
  const isDoubted = ids.some((id) => record.lessons.doubted.has(id));
  return { id: `${leafId}@${commit}`, base, changes, isDoubted };
}

/** The entries that the leaves' changes make. */
export function entriesAmong(record: PlanRecord, ids: readonly string[]): QueueEntry[] {
  const lists = groupBy(ids, (id) => companionsOf(record, id)[0]);
  return [...lists.values()].map((members) => entryOf(record, members));
}

/**
 * The unmerged changes of its own entry that a leaf's workspace has to hold: none is merged before
 * all are made. A leaf that needs none of them, and has clashed with none, does without.
 */
export function groundworkOf(record: PlanRecord, id: string): LeafChange[] {
  const { tree } = record;
  const companions = companionsOf(record, id);
  const { needs, risky } = tree.leaf(id);
  const isWaiting = (other: string): boolean => tree.record(other).status === 'submitted';
  const builds = risky || tree.record(id).redos > 0 || needs.some(isWaiting);
  return builds && !isWaiting(id) ? changesOf(record, companions.filter(isWaiting)) : [];
}
