import { must } from '../collections.js';
import type { Correction } from '../correction/correction.js';
import { corrected, fixesAmong } from '../correction/leaves.js';
import type { FactOf, PlanFact } from '../facts.js';
import type { Settings } from '../settings/schema.js';
import { count } from '../wording.js';
import {
  leafIdsAmong,
  plainFailure,
  type Batch,
  type Kept,
  type Leaf,
  type Range,
} from '../work.js';
import { isDone, NEW_LEAF, type LeafRecord } from './leaf.js';
import { leavesReset, resubmitted } from './resets.js';
import type { PlanStatus } from './status.js';
import type { Tree } from './tree.js';

type Applied = FactOf<'CORRECTION_APPLIED'>['data'];

/** One entry of the history of correction attempts. */
export interface PastCorrection extends Pick<Applied, keyof Correction | 'follow_up'> {
  timeMs: number;
  /** That of its subplan. */
  title: string | null;
  superseded: number;
}

/** What a plan had when it was sent back to Strategize. */
export interface Former {
  tree: Tree;
  settings: Settings;
  submittedAt: ReadonlyMap<string, number>;
  origin: { ref: string; base: string };
}

export interface Corrections {
  history: PastCorrection[];
  /** The leaves that a person has, with what they were given. `folder` is the name of theirs. */
  taken: Map<string, Range & { folder: string }>;
  /** Until the new tree stands. */
  former: Former | null;
}

/** The parts of a plan's record that a correction reads or changes. */
interface Correcting {
  seq: number;
  status: PlanStatus;
  corrections: Corrections;
  tree: Tree;
  origin: Former['origin'] | null;
  floor: string | null;
  batches: Batch[];
  greenSince: Map<string, string>;
  startedOn: Map<string, { seq: number; head: string }>;
  submittedAt: Map<string, number>;
  pilotLeaves: string[] | null;
}

export function newCorrections(): Corrections {
  return { history: [], taken: new Map(), former: null };
}

export function hasCorrection({ status, corrections }: Correcting, id: string): boolean {
  return status.correction?.id === id || corrections.history.some((past) => past.id === id);
}

export function foldCorrections(record: Correcting, timeMs: number, fact: PlanFact): void {
  const { corrections, tree } = record;
  const { type, data } = fact;
  switch (type) {
    case 'CORRECTION_APPLIED':
      remember(record, timeMs, data);
      for (const id of leavesReset(fact)) corrections.taken.delete(id);
      if (data.mode === 'take')
        corrections.taken.set(must(data.subplan), { ...must(data.change), folder: data.id });
      if (data.follow_up) break;
      if (data.mode === 'restrategize') setTreeAside(record);
      else supersede(record, data);
      break;
    case 'CHANGES_KEPT':
      for (const [at, kept] of data.leaves.entries()) keep(record, kept, at / data.leaves.length);
      break;
    case 'DEFERRALS_ENDED':
      for (const { id } of tree.leaves)
        tree.update(id, (leaf) => (leaf.kept ? { ...leaf, kept: 'last' } : leaf));
      break;
    case 'STRATEGIZE_COMPLETE':
      corrections.former = null;
      break;
    case 'WORKERS_REPLACED':
      record.tree = tree.rewritten((leaf) =>
        isDone(tree.record(leaf.id).status) ? leaf : { ...leaf, workers: undefined },
      );
      break;
  }
}

function remember({ corrections, tree }: Correcting, timeMs: number, data: Applied): void {
  const { superseded, repeated, dependents, added, removed, rejoined, config, ...asked } = data;
  const alike =
    asked.leaves && `${count(asked.leaves.length, 'leaf', 'leaves')} of ${asked.decision}`;
  const title = alike ?? (asked.subplan === null ? null : tree.titleOf(asked.subplan));
  corrections.history.push({ ...asked, timeMs, title, superseded: superseded.length });
}

function setTreeAside(record: Correcting): void {
  const { tree, status, submittedAt, origin, corrections } = record;
  const { settings } = status.config;
  if (origin) corrections.former ??= { tree, settings, submittedAt, origin };
  corrections.taken.clear();
  Object.assign(record, { origin: null, head: null, floor: null, batches: [] });
  record.tree = tree.successor();
  record.submittedAt = new Map();
  record.startedOn = new Map();
}

function supersede(record: Correcting, data: Applied): void {
  const { superseded, repeated, dependents, added, removed, rejoined } = data;
  const { settings } = record.status.config;
  const [own, gone, fixes] = [new Set(superseded), new Set(removed), fixesAmong(added)];
  const tree = (record.tree = record.tree.rewritten((leaf) => {
    if (!own.has(leaf.id)) return behindFixes(record.tree, leaf, fixes);
    return corrected(leaf.id === rejoined?.id ? rejoined : leaf, data, settings.workers);
  }, gone));
  for (const subplan of added) tree.add(subplan);
  record.pilotLeaves?.push(...leafIdsAmong(added));

  const reset = new Set([...superseded, ...repeated, ...removed]);
  const merged = record.batches.flatMap(({ leaves }) => leaves);
  const stale = new Set(dependents);
  if (merged.some((id) => reset.has(id) || stale.has(id))) {
    const waiting = tree.leavesWhere((status) => status === 'submitted').map(({ id }) => id);
    for (const id of [...merged, ...waiting].filter((id) => !reset.has(id)))
      tree.update(id, (leaf) => ({ ...resubmitted(leaf, tree.leaf(id), settings), kept: 'first' }));
    emptyHead(record);
  }
  for (const id of dependents) tree.update(id, (leaf) => ({ ...leaf, isStale: true }));
  // What was turned down may have failed for the work that is corrected.
  for (const id of tree.failed) tree.update(id, (leaf) => ({ ...leaf, reconsidered: false }));
  for (const id of [...superseded, ...repeated]) tree.update(id, afresh);
}

/** A leaf that needs work which is being fixed also needs the fix, unless it gets one itself. */
function behindFixes(tree: Tree, leaf: Leaf, fixes: ReadonlyMap<string, string>): Leaf {
  if (leaf.step === 'after' || fixes.has(leaf.amends ?? leaf.id)) return leaf;
  const more = tree.needsOf(leaf.id).flatMap((need) => fixes.get(need) ?? []);
  return { ...leaf, needs: [...leaf.needs, ...more] };
}

/** Its worker is shown the change that was wrong. The epoch goes on, to fence out old results. */
function afresh({ epoch, change, lesson, failure }: LeafRecord): LeafRecord {
  const own = change && {
    change,
    failure: failure ?? plainFailure('rejected', 'it was corrected'),
  };
  return { ...NEW_LEAF, epoch, lesson: own ?? lesson };
}

function emptyHead(record: Correcting): void {
  const { floor, origin, greenSince } = record;
  Object.assign(record, { head: floor, batches: [] });
  for (const [name, since] of greenSince)
    if (since !== floor && since !== origin?.base) greenSince.delete(name);
}

/** `place` keeps the order of the changes, which all come with one fact. */
function keep(record: Correcting, { id, change }: Kept, place: number): void {
  const { tree, seq } = record;
  const waiting = { status: 'submitted', change, kept: 'first', isStale: true } as const;
  tree.update(id, (leaf) => ({
    ...leaf,
    started: true,
    ...(change ? waiting : { status: 'unchanged' }),
  }));
  if (!change) return;
  record.startedOn.set(id, { seq, head: change.base });
  record.submittedAt.set(id, seq + place);
}
