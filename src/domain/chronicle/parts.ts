import type { AgentPhase } from '../agent/facts.js';
import { toEvent } from '../events.js';
import type { Entry, PlanFact } from '../facts.js';
import { isOpen } from '../records/leaf.js';
import { detailOf } from '../views/event-details.js';
import { blockersOf } from '../views/tree.js';
import { clip } from '../wording.js';
import type { Chronicle } from './chronicle.js';

const MAX_RECENT_EVENTS = 40;
const MAX_ATTEMPTS = 50;
const MAX_TRACE_LINES = 500;
const MAX_DETAIL_CHARS = 2000;

const TRACE = /^(AGENT_(?!CHECKPOINTED)|APPROACH_|MODEL_|TOOL_|CALL_|MEMORY_)/;
const STEPS =
  /^(WORKER_|VALIDATION_|ATTEMPT_FAILED|CHANGES?_|GUARD_|APPROVAL_|FINDING_|INVARIANT_|LEAF_)/;

/** An event in words. */
export interface Line {
  seq: number;
  time: string;
  type: string;
  /** That of its subplan. */
  title: string | null;
  detail: string;
  failed: boolean;
  has_output: boolean;
}

export interface Attempt {
  seq: number;
  number: number;
  steps: Line[];
}

/** The plan or one subplan, up to some point of its history. */
export interface Part {
  /** The newest first. */
  events: Line[];
  /** What came before its first attempt has the number 0. */
  attempts: Attempt[];
  trace: Line[];
  /** Where its agent is in the agent's chart. */
  agent_state: string | null;
  /** The failed leaf that it now cannot go on without. */
  blocker: { id: string; title: string } | null;
}

export function partOf(chronicle: Chronicle, subplan: string | null, until: number): Part {
  const line = (entry: Entry<PlanFact>): Line => lineOf(chronicle, entry);
  const own =
    subplan === null ? [] : chronicle.entriesOf(subplan).filter(({ seq }) => seq <= until);
  const isLeaf = own.length > 0;
  const recent = isLeaf
    ? own.slice(-MAX_RECENT_EVENTS).reverse()
    : recentUnder(chronicle, subplan, until);
  const trace = own.filter(({ fact }) => TRACE.test(fact.type));
  const phase = trace
    .flatMap(({ fact }) => (fact.type === 'AGENT_TRANSITIONED' ? fact.data.to : []))
    .at(-1);
  return {
    events: recent.map(line),
    attempts: attemptsIn(own, line).slice(-MAX_ATTEMPTS),
    trace: trace.slice(-MAX_TRACE_LINES).map(line),
    agent_state: phase ? agentStateOf(phase) : null,
    blocker: subplan === null || until < Infinity ? null : blockerOf(chronicle, subplan),
  };
}

function blockerOf({ record }: Chronicle, id: string): Part['blocker'] {
  const { tree } = record;
  const isWaiting = tree.subplans.get(id)?.kind === 'leaf' && isOpen(tree.record(id).status);
  const blocker = isWaiting && tree.failed.size > 0 ? blockersOf(record).get(id) : undefined;
  return blocker ? { id: blocker.id, title: blocker.title } : null;
}

export function agentStateOf(phase: AgentPhase): string {
  return { start: 'deciding', end: 'ended' }[phase as string] ?? phase;
}

/** The body that holds what a fact's command, tool or model printed. */
export function outputOf({ data }: PlanFact): string | null {
  if ('failure' in data) return data.failure.log;
  return 'log' in data ? data.log : null;
}

/** A plan's own events, or those of the leaves under a group. */
function recentUnder(
  { entries, record: { tree } }: Chronicle,
  group: string | null,
  until: number,
): Entry<PlanFact>[] {
  const leaves = group !== null && tree.subplans.has(group) ? tree.leavesUnder(group) : [];
  const ids = new Set<string | undefined>(
    group === null ? [undefined] : leaves.map(({ id }) => id),
  );
  const found: Entry<PlanFact>[] = [];
  for (let at = Math.min(until, entries.length) - 1; at >= 0; at--) {
    const entry = entries[at];
    if (!entry || !ids.has(entry.fact.subplan_id) || entry.fact.type === 'CLOCK_TICKED') continue;
    if (found.push(entry) === MAX_RECENT_EVENTS) break;
  }
  return found;
}

function attemptsIn(
  entries: readonly Entry<PlanFact>[],
  line: (entry: Entry<PlanFact>) => Line,
): Attempt[] {
  let current: Attempt = { seq: 0, number: 0, steps: [] };
  const attempts = [current];
  for (const entry of entries) {
    if (entry.fact.type === 'ATTEMPT_STARTED')
      attempts.push((current = { seq: entry.seq, number: attempts.length, steps: [] }));
    else if (STEPS.test(entry.fact.type)) current.steps.push(line(entry));
  }
  return attempts.filter(({ number, steps }) => number > 0 || steps.length > 0);
}

function lineOf({ record: { id, tree } }: Chronicle, entry: Entry<PlanFact>): Line {
  const { fact } = entry;
  const { seq, time, type, subplan_id } = toEvent(id, entry);
  const subplan = subplan_id && (tree.subplans.get(subplan_id) ?? tree.retired.get(subplan_id));
  return {
    seq,
    time,
    type,
    title: subplan ? subplan.title : null,
    detail: clip(detailOf(fact) ?? '', MAX_DETAIL_CHARS),
    failed: hasFailed(fact),
    has_output: outputOf(fact) !== null,
  };
}

function hasFailed({ type, data }: PlanFact): boolean {
  if ('exit_code' in data) return data.exit_code !== 0;
  if ('failed' in data) return data.failed;
  return /_(FAILED|REJECTED|REFUSED|ERRORED|TRIGGERED|VIOLATED|BLOCKED)$/.test(type);
}
