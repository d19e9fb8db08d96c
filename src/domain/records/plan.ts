import { must } from '../collections.js';
import type { Entry, FactOf, PlanFact } from '../facts.js';
import type { Landing } from '../work.js';
import { foldLeaf, isOpen, NEW_LEAF, type LeafRecord, type LeafStatus } from './leaf.js';
import { countFact, newMetrics, type Metrics } from './metrics.js';
import { foldStatus, newStatus, type PlanStatus } from './status.js';
import { Tree } from './tree.js';

/** A plan as its facts leave it. It is updated in place, since it can hold 50,000 leaves. */
export interface PlanRecord {
  id: string;
  goal: string;
  sessionId: string;
  repository: string | null;
  follows: FactOf<'PLAN_CREATED'>['data']['follows'];
  followUpId: string | null;
  createdMs: number;
  updatedMs: number;
  seq: number;
  status: PlanStatus;
  tree: Tree;
  metrics: Metrics;
  /** The branch that it started from, and the commit that its head is built on. */
  origin: { ref: string; base: string } | null;
  head: string | null;
  /** The leaves whose changes are in the head, in order. */
  merged: string[];
  /** When each leaf last submitted a change. A change may build on those before it. */
  submittedAt: Map<string, number>;
  pilotLeaves: string[] | null;
  /** What each validation printed before any change, by its name. */
  baselineLogs: Map<string, string | null>;
  resultCommit: string | null;
  /** Files that the user edited during Apply, which therefore lack the plan's change. */
  kept: string[];
  undo: { landing: Landing; complete: boolean } | null;
  publishedIds: Set<string>;
  pruned: boolean;
}

export function newPlanRecord(id: string, { seq, timeMs, fact }: Entry<PlanFact>): PlanRecord {
  const data = must(fact.type === 'PLAN_CREATED' ? fact.data : null, `start of plan ${id}`);
  return {
    id,
    goal: data.goal,
    sessionId: data.session_id,
    repository: data.repository,
    follows: data.follows,
    followUpId: null,
    createdMs: timeMs,
    updatedMs: timeMs,
    seq,
    status: newStatus(data.config),
    tree: new Tree(),
    metrics: newMetrics(),
    origin: null,
    head: null,
    merged: [],
    submittedAt: new Map(),
    pilotLeaves: null,
    baselineLogs: new Map(),
    resultCommit: null,
    kept: [],
    undo: null,
    publishedIds: new Set(),
    pruned: false,
  };
}

/** Facts that a process may add long after the plan's host has crashed. */
const OUTSIDE_FACTS = /^(PLAN_(?!REBASED)|EVENT_|PILOT_REQUESTED|WORK_CANCELLED|SUBPLANS_REOPENED)/;

export function foldPlan(record: PlanRecord, { seq, timeMs, fact }: Entry<PlanFact>): void {
  const { metrics } = record;
  if (record.status.state === 'ACTIVE' && !OUTSIDE_FACTS.test(fact.type)) {
    metrics.activeMs += Math.max(0, timeMs - record.updatedMs);
  }
  record.seq = seq;
  record.updatedMs = timeMs;
  record.status = foldStatus(record.status, fact);
  if (fact.subplan_id) record.tree.update(fact.subplan_id, (leaf) => foldLeaf(leaf, fact));
  foldWork(record, fact);
  foldHistory(record, fact);
  countFact(metrics, fact);
  metrics.peakParallel = Math.max(metrics.peakParallel, record.tree.tallyOf(null).running);
}

/** Facts about the tree and the head. */
function foldWork(record: PlanRecord, { type, data, subplan_id }: PlanFact): void {
  const { tree } = record;
  const move = (from: (status: LeafStatus) => boolean, status: LeafStatus): void => {
    for (const { id } of tree.leavesWhere(from)) tree.update(id, (leaf) => ({ ...leaf, status }));
  };
  switch (type) {
    case 'STRATEGIZE_STARTED':
      record.tree = new Tree();
      break;
    case 'SUBPLANS_ADDED':
      for (const subplan of data.subplans) tree.add(subplan);
      break;
    case 'STRATEGIZE_COMPLETE':
      record.origin = data;
      record.head = data.base;
      break;
    case 'PLAN_ACTIVATED':
    case 'PLAN_SUSPENDED':
      // Whatever was running belonged to a host that is gone.
      move((status) => status === 'running', 'queued');
      if (record.status.pilot === null) record.pilotLeaves = null;
      break;
    case 'PILOT_REQUESTED':
      record.pilotLeaves = null;
      break;
    case 'PILOT_CHOSEN':
      record.pilotLeaves = data.leaves;
      break;
    case 'CHANGE_SUBMITTED':
      record.submittedAt.set(must(subplan_id), record.seq);
      break;
    case 'CHANGES_MERGED':
      record.head = data.head;
      for (const id of data.leaves) {
        record.merged.push(id);
        tree.update(id, (leaf) => ({ ...leaf, status: 'changed' }));
      }
      break;
    case 'PLAN_REBASED':
      record.origin = { ...must(record.origin), base: data.base };
      record.head = data.base;
      record.merged = [];
      move((status) => status === 'changed', 'submitted');
      break;
    case 'WORK_CANCELLED':
      move(isOpen, 'cancelled');
      break;
    case 'SUBPLANS_REOPENED':
      for (const id of data.leaves) tree.update(id, reopened);
      break;
  }
}

/** A fresh leaf in the old one's place. The epoch goes on, to fence out the old one's results. */
function reopened({ epoch }: LeafRecord): LeafRecord {
  return { ...NEW_LEAF, epoch };
}

/** Facts that are only remembered. */
function foldHistory(record: PlanRecord, { type, data }: PlanFact): void {
  switch (type) {
    case 'PLAN_LINKED':
      record.sessionId = data.session_id;
      record.repository = data.repository;
      break;
    case 'VALIDATION_RAN':
      if (data.stage === 'baseline') record.baselineLogs.set(data.name, data.log);
      break;
    case 'APPLY_COMPLETE':
      record.resultCommit = data.commit;
      record.kept = data.kept;
      break;
    case 'UNDO_INTENDED':
      record.undo = { landing: data.landing, complete: false };
      break;
    case 'UNDO_COMPLETE':
      record.undo = { ...must(record.undo), complete: true };
      break;
    case 'FOLLOW_UP_CREATED':
      record.followUpId = data.plan_id;
      break;
    case 'EVENT_PUBLISHED':
      record.publishedIds.add(data.id);
      break;
    case 'PLAN_PRUNED':
      record.pruned = true;
      break;
  }
}

/** The ref that the plan applies to. Only a plan past Strategize has one. */
export function targetRef({ status, origin }: PlanRecord): string {
  const { branch } = status.config.settings.apply;
  return branch === undefined ? must(origin, 'origin').ref : `refs/heads/${branch}`;
}
