import { must } from '../collections.js';
import type { Entry, FactOf, PlanFact } from '../facts.js';
import type { Violation } from '../gate/verdicts.js';
import type { Choice } from '../strategy/proposal.js';
import { leafIdsAmong, type Batch } from '../work.js';
import { foldActiveTime } from './active-time.js';
import { foldAgents, newAgents, type Agents } from './agents.js';
import { foldApplied, newApplied, type Applied } from './applied.js';
import { cancelled, foldLeaf, isOpen, merged, reopened, type LeafRecord } from './leaf.js';
import { foldApprovals, newApprovals, type Approvals } from './approvals.js';
import { foldConduct, newConduct, type Conduct } from './conduct.js';
import { foldCorrections, newCorrections, type Corrections } from './corrections.js';
import { foldFindings, newFindings, type Findings } from './findings.js';
import { foldLearning, newLearning, type Learning } from './learning.js';
import { foldLessons, newLessons, type Lessons } from './lessons.js';
import type { LeafStatus } from './lifecycle.js';
import { countFact, newMetrics, type Metrics } from './metrics.js';
import { resubmitted } from './resets.js';
import { foldSpending, newSpending, type Spending } from './spending.js';
import { foldStatus, newStatus, type PlanStatus } from './status.js';
import { Tree } from './tree.js';

/** The work that a follow-up plan takes up. */
export type Follows = NonNullable<FactOf<'PLAN_CREATED'>['data']['follows']>;

/** A plan as its facts leave it. It is updated in place, since it can hold 50,000 leaves. */
export interface PlanRecord {
  id: string;
  goal: string;
  sessionId: string;
  repository: string | null;
  seat: string | undefined;
  owner: string | undefined;
  follows: Follows | null;
  followUpId: string | null;
  trigger: FactOf<'PLAN_CREATED'>['data']['trigger'];
  createdMs: number;
  stateChangedMs: number;
  /** When a host was last known to be at work. */
  hostedMs: number;
  seq: number;
  status: PlanStatus;
  /** How it was last set going. */
  activation: FactOf<'PLAN_ACTIVATED'>['data'];
  tree: Tree;
  metrics: Metrics;
  /** The branch that it started from, and the commit that Apply expects to find there. */
  origin: { ref: string; base: string } | null;
  head: string | null;
  /** The commit that `batches` are built on: the base, or the head when a piece was last applied. */
  floor: string | null;
  /** What is merged and not yet applied, in order. */
  batches: Batch[];
  /** The head on which each validation that was expected to fail first passed, by its name. */
  greenSince: Map<string, string>;
  /** When each leaf's last attempt started, and on which head. */
  startedOn: Map<string, { seq: number; head: string }>;
  /** When the merge queue last turned down a leaf's change, and which head that was made on. */
  rejectedOn: Map<string, { seq: number; head: string }>;
  /** When each leaf last submitted a change. A change may build on those before it. */
  submittedAt: Map<string, number>;
  /** A change from before this fact was judged on another base, or under other rules. */
  rebasedAt: number;
  pilotLeaves: string[] | null;
  /** What each validation printed when it passed before any change, by its name. */
  baselineLogs: Map<string, string | null>;
  /** The leaves that the output of a failed `final` validation points to. */
  suspects: string[];
  /** When the tree was built. */
  strategizedAt: number;
  spending: Spending;
  approvals: Approvals;
  agents: Agents;
  corrections: Corrections;
  findings: Findings;
  lessons: Lessons;
  conduct: Conduct;
  learning: Learning;
  /** The strategist's, by area. They outlast the tree, so that none is paid for twice. */
  proposals: Map<string | null, FactOf<'STRATEGY_PROPOSED'>['data']>;
  /** The guards that have tripped since it was last activated. */
  violations: Violation[];
  /** Those that tripped before the plan was last resumed. */
  pastViolations: Violation[];
  /** What any run of the fixup has deleted. */
  fixupDeletions: Set<string>;
  applied: Applied;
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
    seat: data.seat,
    owner: data.owner,
    follows: data.follows,
    followUpId: null,
    trigger: data.trigger,
    createdMs: timeMs,
    stateChangedMs: timeMs,
    hostedMs: timeMs,
    seq,
    status: newStatus(data.config),
    activation: {},
    tree: new Tree(),
    metrics: newMetrics(),
    origin: null,
    head: null,
    floor: null,
    batches: [],
    greenSince: new Map(),
    startedOn: new Map(),
    rejectedOn: new Map(),
    submittedAt: new Map(),
    rebasedAt: 0,
    pilotLeaves: null,
    baselineLogs: new Map(),
    suspects: [],
    strategizedAt: 0,
    spending: newSpending(),
    approvals: newApprovals(),
    agents: newAgents(),
    corrections: newCorrections(),
    findings: newFindings(),
    lessons: newLessons(),
    conduct: newConduct(),
    learning: newLearning(),
    proposals: new Map(),
    violations: [],
    pastViolations: [],
    fixupDeletions: new Set(),
    applied: newApplied(),
    publishedIds: new Set(),
    pruned: false,
  };
}

/** The fact as the record's next entry, at this moment. */
export function nextEntry({ seq }: PlanRecord, fact: PlanFact): Entry<PlanFact> {
  return { seq: seq + 1, timeMs: Date.now(), fact };
}

export function foldPlan(record: PlanRecord, { seq, timeMs, fact }: Entry<PlanFact>): void {
  const { metrics } = record;
  foldActiveTime(record, timeMs, fact);
  record.seq = seq;
  // These see the record as it was before the fact.
  foldLessons(record, fact);
  foldLearning(record, fact);
  foldCorrections(record, timeMs, fact);
  const { state } = record.status;
  record.status = foldStatus(record.status, fact);
  if (record.status.state !== state) record.stateChangedMs = timeMs;
  if (fact.subplan_id) record.tree.update(fact.subplan_id, (leaf) => foldLeaf(leaf, fact));
  foldLeaves(record, fact);
  foldHead(record, fact);
  foldApplied(record, fact);
  foldHistory(record, fact);
  foldSpending(record.spending, seq, fact);
  foldApprovals(record.approvals, fact);
  foldAgents(record.agents, { seq, timeMs, fact });
  foldFindings(record.findings, fact);
  foldConduct(record, timeMs, fact);
  countFact(metrics, fact);
  metrics.peakParallel = Math.max(metrics.peakParallel, record.tree.tallyOf(null).running);
}

/** Facts about the tree. */
function foldLeaves(record: PlanRecord, { type, data, subplan_id }: PlanFact): void {
  const { tree } = record;
  const updateAll = (
    where: (status: LeafStatus) => boolean,
    change: (leaf: LeafRecord) => LeafRecord,
  ): void => {
    for (const { id } of tree.leavesWhere(where)) tree.update(id, change);
  };
  switch (type) {
    case 'STRATEGIZE_STARTED':
      record.tree = new Tree(tree.retired);
      record.strategizedAt = record.seq;
      record.pilotLeaves = null;
      break;
    case 'SUBPLANS_ADDED':
      for (const subplan of data.subplans) tree.add(subplan);
      break;
    case 'LEAF_SPLIT':
      tree.split(data);
      record.pilotLeaves?.push(...leafIdsAmong(data.added));
      break;
    case 'PLAN_ACTIVATED':
    case 'PLAN_SUSPENDED':
      // Whatever was running belonged to a host that is gone.
      updateAll(
        (status) => status === 'running',
        (leaf) => ({ ...leaf, status: 'queued' }),
      );
      if (record.status.pilot === null) record.pilotLeaves = null;
      break;
    case 'PILOT_REQUESTED':
      record.pilotLeaves = null;
      break;
    case 'PILOT_CHOSEN':
      record.pilotLeaves = [...data.leaves];
      break;
    case 'CHANGE_HELD':
    case 'CHANGE_SUBMITTED': {
      // A change that was held dates from then, since that is when it was checked.
      const id = must(subplan_id);
      const wasHeld =
        (record.submittedAt.get(id) ?? 0) > (record.startedOn.get(id)?.seq ?? Infinity);
      if (!wasHeld) record.submittedAt.set(id, record.seq);
      break;
    }
    case 'ATTEMPT_STARTED':
      record.startedOn.set(must(subplan_id), { seq: record.seq, head: data.base });
      break;
    case 'CHANGE_REJECTED': {
      const { head } = must(record.startedOn.get(must(subplan_id)));
      if (data.by === 'merge') record.rejectedOn.set(must(subplan_id), { seq: record.seq, head });
      break;
    }
    case 'CHANGES_MERGED':
      for (const id of data.leaves) tree.update(id, merged);
      break;
    case 'CHANGES_RECONSIDERED':
      for (const id of data.leaves) tree.update(id, (leaf) => ({ ...leaf, reconsidered: true }));
      break;
    case 'WORKERS_REPLACED':
      for (const { id, workers: own } of tree.leaves) {
        const { status } = tree.record(id);
        // A merged change may yet be outdated, and is then made again by the new workers too.
        if (isOpen(status) || (status === 'changed' && !own))
          tree.update(id, (leaf) => ({ ...leaf, worker: 0 }));
      }
      break;
    case 'PLAN_REBASED':
      record.rebasedAt = record.seq;
      for (const id of unapplied(record))
        tree.update(id, (leaf) => resubmitted(leaf, tree.leaf(id), record.status.config.settings));
      break;
    case 'WORK_CANCELLED':
      updateAll(isOpen, cancelled);
      break;
    case 'SUBPLANS_REOPENED':
      for (const id of data.leaves) tree.update(id, (leaf) => reopened(leaf, tree.leaf(id)));
      break;
  }
}

/** Facts about the head. */
function foldHead(record: PlanRecord, { type, data }: PlanFact): void {
  switch (type) {
    case 'STRATEGIZE_COMPLETE':
    case 'PLAN_REBASED':
      record.origin = { ref: must('ref' in data ? data : record.origin).ref, base: data.base };
      record.head = record.floor = data.base;
      record.batches = [];
      record.greenSince = new Map();
      break;
    case 'CHANGES_MERGED':
      record.head = data.head;
      record.batches.push({ leaves: data.leaves, fixed: data.fixed });
      for (const name of data.green) record.greenSince.set(name, data.head);
      break;
    case 'BASELINE_PASSED':
      for (const name of data.green) record.greenSince.set(name, must(record.head));
      break;
  }
}

/** The leaves whose changes are in the head and on no branch, in order. */
export function unapplied({ batches }: { batches: readonly Batch[] }): string[] {
  return batches.flatMap(({ leaves }) => leaves);
}

/** Facts that are only remembered. */
function foldHistory(record: PlanRecord, { type, data }: PlanFact): void {
  switch (type) {
    case 'PLAN_LINKED':
      record.sessionId = data.session_id;
      record.repository = data.repository;
      record.seat = data.seat ?? record.seat;
      break;
    case 'VALIDATION_RAN':
      if (data.stage === 'baseline' && data.exit_code === 0) {
        record.baselineLogs.set(data.name, data.log);
      }
      break;
    case 'RESULT_REJECTED':
      record.suspects = data.leaves;
      break;
    case 'PLAN_ACTIVATED':
      record.activation = data;
      record.suspects = [];
      record.pastViolations.push(...record.violations);
      for (const id of [
        ...record.violations.splice(0).map(({ subplan_id }) => subplan_id),
        ...record.agents.blocked.keys(),
      ]) {
        if (id !== null && record.tree.subplans.has(id))
          record.tree.update(id, (leaf) => ({ ...leaf, isHalted: false }));
      }
      break;
    case 'GUARD_TRIGGERED':
      record.violations.push(data);
      break;
    case 'STRATEGY_PROPOSED':
      record.proposals.set(data.area, data);
      break;
    case 'CORRECTION_APPLIED':
      record.suspects = [];
      record.followUpId = data.follow_up ?? record.followUpId;
      if (data.config && !data.config.strategy) record.proposals.clear();
      break;
    case 'FIXUP_DELETED':
      for (const path of data.paths) record.fixupDeletions.add(path);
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
  const { branch, split } = status.config.settings.apply;
  return branch === undefined || split === 'group'
    ? must(origin, 'origin').ref
    : `refs/heads/${branch}`;
}

/** What the strategist has chosen, for as long as its proposals hold. */
export function choicesOf({ status, proposals }: PlanRecord): Choice[] {
  return status.config.strategy ? [...proposals.values()].flatMap(({ choices }) => choices) : [];
}
