import { MAX_NOTES_PER_LEAF } from '../agent/tools/remember.js';
import { must } from '../collections.js';
import { targetsOf } from '../correction/targets.js';
import type { FactOf, PlanFact } from '../facts.js';
import { generalised, type MadeCall } from '../memory/procedures.js';
import type { Settings } from '../settings/schema.js';
import { isAgent } from '../settings/workers.js';
import { turnsOf } from '../turns.js';
import type { Leaf, Range } from '../work.js';
import { leavesReset } from './resets.js';
import type { PlanStatus } from './status.js';
import type { Tree } from './tree.js';

const MAX_FIXES_PER_LEAF = 5;

/** `log` holds the error. A check that prints nothing has only its `message`. `from` is the work that had it, or null for work not yet begun. */
export interface Fix {
  log: string | null;
  message: string;
  from: string | null;
  to: Range;
}

/** What a fact has to teach memory. */
export type Insight =
  | {
      kind: 'work';
      leaf: Leaf;
      /** `submitted`: it has passed the checks of its attempt. */
      outcome: 'submitted' | 'accepted' | 'failed';
      fixes: Fix[];
      notes: Trail['notes'];
      /** Empty unless they are judged. */
      steps: MadeCall[];
      offered: string[];
    }
  /** With null for its `leaves`, all that the plan has taught is discredited. */
  | { kind: 'discredit'; leaves: string[] | null; guidance?: Guidance };

export interface Guidance {
  text: string;
  subplan: string | null;
  goal: string;
}

/** What has happened at an open leaf that has failed, or that an agent works at. */
interface Trail {
  isAgents: boolean;
  /** The calls that made what is in the workspace, and those that a checkpoint may bring back. */
  steps: MadeCall[];
  stepsBefore: MadeCall[];
  notes: FactOf<'AGENT_NOTED'>['data'][];
  offered: string[];
  snapshot: Range | null;
  /** The agent's commands that have failed, and have not passed since. */
  failing: Map<string, Omit<Fix, 'to'>>;
  fixes: Fix[];
  /** The last failure of its work. That of the merge queue is only fixed once a change is merged. */
  setback: (Omit<Fix, 'to'> & { isQueues: boolean }) | null;
}

export interface Learning {
  trails: Map<string, Trail>;
  /** What memory has yet to take in, by the `seq` of its fact. */
  pending: Map<number, Insight>;
  /** The last fact of each leaf's work among those. */
  teaching: Map<string, number>;
  /** The ids of the entries that each leaf has taught. Those of corrections are under null. */
  taught: Map<string | null, Set<string>>;
}

interface WithLearning {
  goal: string;
  seq: number;
  learning: Learning;
  tree: Tree;
  status: PlanStatus;
}

export function newLearning(): Learning {
  return { trails: new Map(), pending: new Map(), teaching: new Map(), taught: new Map() };
}

/** It sees the record as it was before the fact. */
export function foldLearning(record: WithLearning, fact: PlanFact): void {
  const { trails, pending, teaching, taught } = record.learning;
  const { type, data, subplan_id: id } = fact;
  switch (type) {
    case 'MEMORY_UPDATED': {
      const insight = pending.get(data.of);
      pending.delete(data.of);
      if (id !== undefined && teaching.get(id) === data.of) teaching.delete(id);
      if (insight)
        for (const leafId of discreditedBy(record.learning, insight)) taught.delete(leafId);
      const own = taught.get(id ?? null) ?? [];
      if (data.learned.length > 0) taught.set(id ?? null, new Set([...own, ...data.learned]));
      break;
    }
    case 'CORRECTION_APPLIED':
      if (data.mode !== 'hand_back') correct(record, fact);
      break;
    case 'RESULT_REJECTED':
    case 'UNDO_COMPLETE':
      if (taught.size + pending.size > 0)
        pending.set(record.seq, {
          kind: 'discredit',
          leaves: 'leaves' in data ? data.leaves : null,
        });
      break;
    case 'SUBPLANS_REOPENED':
      for (const leafId of data.leaves) trails.delete(leafId);
      break;
    case 'STRATEGIZE_STARTED':
      trails.clear();
      break;
    default:
      if (id !== undefined && record.status.config.settings.memory.enabled)
        followLeaf(record, id, fact);
  }
}

/** The leaves whose teaching no longer stands. Work that is sent back takes its fixes along. */
export function discreditedBy({ taught }: Learning, insight: Insight): (string | null)[] {
  if (insight.kind === 'discredit') return insight.leaves ?? [...taught.keys()];
  return insight.outcome === 'failed' ? [insight.leaf.id] : [];
}

function correct(record: WithLearning, fact: FactOf<'CORRECTION_APPLIED'>): void {
  const { learning, tree, goal, status } = record;
  const { mode, by, subplan, guidance: text } = fact.data;
  for (const id of leavesReset(fact)) learning.trails.delete(id);
  const title = subplan === null || fact.data.leaves ? null : tree.titleOf(subplan);
  const isLasting = by === 'user' && text !== null && status.config.settings.memory.enabled;
  if (!isLasting && learning.taught.size + learning.pending.size === 0) return;
  const wrong = mode === 'restrategize' ? tree.leaves : targetsOf(record, fact.data);
  learning.pending.set(record.seq, {
    kind: 'discredit',
    leaves: [...wrong.map(({ id }) => id), ...fact.data.superseded, ...fact.data.removed],
    guidance: isLasting ? { text, subplan: title, goal } : undefined,
  });
}

function trailOf({ trails }: Learning, id: string): Trail {
  const trail = trails.get(id) ?? {
    isAgents: false,
    steps: [],
    stepsBefore: [],
    notes: [],
    offered: [],
    fixes: [],
    snapshot: null,
    failing: new Map(),
    setback: null,
  };
  trails.set(id, trail);
  return trail;
}

function followLeaf(record: WithLearning, id: string, fact: PlanFact): void {
  const { learning, tree, status } = record;
  const { type, data } = fact;
  if (type === 'ATTEMPT_STARTED') {
    const worker = turnsOf(tree.leaf(id), status.config.settings)[data.worker];
    const isAgents = worker !== undefined && isAgent(worker);
    if (!isAgents && !learning.trails.has(id)) return;
    const trail = trailOf(learning, id);
    const stepsBefore = trail.steps.length > 0 ? trail.steps : trail.stepsBefore;
    Object.assign(trail, { isAgents, steps: [], stepsBefore, offered: [], snapshot: null });
  } else if (type === 'ATTEMPT_FAILED' || type === 'CHANGE_REJECTED') {
    const { kind, log, message } = data.failure;
    if (kind === 'system') return;
    tell(record, id, 'failed', []);
    const from = ('change' in data ? data : tree.record(id)).change?.commit ?? null;
    const isQueues = type === 'CHANGE_REJECTED';
    // The work of one that gave up or ran out of time has no error that the next could fix.
    if (from !== null || kind === 'goal')
      trailOf(learning, id).setback = { log, message, from, isQueues };
  } else {
    const trail = learning.trails.get(id);
    if (trail) followAgent(record, id, trail, fact);
  }
}

function followAgent(
  record: WithLearning,
  id: string,
  trail: Trail,
  { type, data }: PlanFact,
): void {
  const { setback } = trail;
  switch (type) {
    case 'AGENT_RESUMED':
      trail.steps = [...trail.stepsBefore];
      break;
    case 'AGENT_CHECKPOINTED':
      trail.snapshot = { base: data.base, commit: data.snapshot };
      break;
    case 'TOOL_RAN':
      followCall(trail, record.tree.leaf(id), data);
      break;
    case 'AGENT_NOTED':
      trail.notes = [...trail.notes.filter(({ fact }) => fact !== data.fact), data].slice(
        -MAX_NOTES_PER_LEAF,
      );
      break;
    case 'MEMORY_RECALLED':
      trail.offered = [...trail.offered, ...data.procedures];
      break;
    // The next leaf may start long before this one is merged.
    case 'CHANGE_SUBMITTED': {
      const own = setback && !setback.isQueues ? [{ ...setback, to: data.change }] : [];
      if (own.length + trail.fixes.length > 0)
        tell(record, id, 'submitted', [...trail.fixes, ...own]);
      break;
    }
    case 'SUBPLAN_COMPLETE': {
      const to = data.outcome === 'completed' ? record.tree.record(id).change : null;
      if (!to) trail.steps = [];
      tell(record, id, 'accepted', to && setback?.isQueues ? [{ ...setback, to }] : []);
      record.learning.trails.delete(id);
      break;
    }
    case 'SUBPLAN_FAILED':
    case 'LEAF_SPLIT':
      record.learning.trails.delete(id);
      break;
  }
}

/** A command that fails and later passes was fixed by what was written in between. */
function followCall(trail: Trail, leaf: Leaf, data: FactOf<'TOOL_RAN'>['data']): void {
  const { level, tool, call, failed, log } = data;
  const { failing, snapshot } = trail;
  if (level === 0 && tool !== 'remember')
    trail.steps.push({ call: generalised(call, leaf), failed });
  if (tool !== 'shell_exec') return;
  const earlier = failing.get(call);
  if (failed) {
    if (!earlier) failing.set(call, { log, message: '', from: snapshot?.commit ?? null });
    return;
  }
  failing.delete(call);
  if (earlier && snapshot)
    trail.fixes = [...trail.fixes, { ...earlier, to: snapshot }].slice(-MAX_FIXES_PER_LEAF);
}

function tell(
  { learning, tree, status, seq }: WithLearning,
  id: string,
  outcome: (Insight & { kind: 'work' })['outcome'],
  fixes: Fix[],
): void {
  if (!learning.trails.get(id)?.isAgents) return;
  const trail = must(learning.trails.get(id));
  const isOver = outcome !== 'submitted';
  const steps = isOver && judgesLeaves(status.config.settings) ? [...trail.steps] : [];
  const notes = outcome === 'accepted' ? trail.notes : [];
  const offered = isOver ? trail.offered : [];
  const hasNews =
    outcome === 'failed'
      ? offered.length > 0 || learning.taught.has(id) || learning.teaching.has(id)
      : fixes.length + steps.length + notes.length > 0;
  if (!hasNews) return;
  const leaf = tree.leaf(id);
  learning.pending.set(seq, { kind: 'work', leaf, outcome, fixes, notes, steps, offered });
  learning.teaching.set(id, seq);
}

/** A leaf is accepted before any `final` validation has run. */
function judgesLeaves({ scope, validations }: Settings): boolean {
  return (
    scope.done_when !== undefined ||
    validations.some(({ required, when }) => required && when !== 'final')
  );
}
