import type { Usage } from '../agent/conversation.js';
import { must } from '../collections.js';
import type { Entry, FactOf, PlanFact } from '../facts.js';
import type { Reason } from '../problem.js';
import { DAY_MS } from '../time.js';
import { leavesReset } from './resets.js';

const CHECKPOINT_LIFE_MS = DAY_MS;

export type Checkpoint = FactOf<'AGENT_CHECKPOINTED'>['data'] & {
  /** When it was made, put off by the time that the plan has waited for a person since. */
  agesFromMs: number;
  /** The work in it has been judged since, and has failed. */
  hasFailed: boolean;
};

export interface AgentMetrics {
  model_calls: number;
  tokens: Usage;
  /** How often an agent entered each state. */
  transitions: { plan: number; act: number; observe: number; reflect: number };
  sub_agents: number;
  /** The results that were reflected on, and those that came out different for it. */
  reflections: { total: number; changed: number };
}

/** What a plan's agents have left behind. */
export interface Agents {
  /** The last one of each open leaf. */
  checkpoints: Map<string, Checkpoint>;
  /** The deletions that have passed the gate as calls, by leaf. */
  deletions: Map<string, Set<string>>;
  /** The leaves that a blocked worker has stopped since the plan was last activated. */
  blocked: Map<string, Reason>;
  /** Since when the plan has been at rest for a person. */
  waitsSinceMs: number | null;
  metrics: AgentMetrics;
}

export function newAgents(): Agents {
  const metrics = {
    model_calls: 0,
    tokens: { input: 0, output: 0, cache_read: 0, cache_write: 0 },
    transitions: { plan: 0, act: 0, observe: 0, reflect: 0 },
    sub_agents: 0,
    reflections: { total: 0, changed: 0 },
  };
  const maps = { checkpoints: new Map(), deletions: new Map(), blocked: new Map() };
  return { ...maps, waitsSinceMs: null, metrics };
}

/** The checkpoint from which this worker goes on at this leaf, if it has one. */
export function checkpointFor(
  { checkpoints }: Pick<Agents, 'checkpoints'>,
  leafId: string,
  worker: string,
  nowMs: number,
): Checkpoint | null {
  const checkpoint = checkpoints.get(leafId);
  const isUsable =
    checkpoint?.worker === worker && nowMs - checkpoint.agesFromMs < CHECKPOINT_LIFE_MS;
  return isUsable ? checkpoint : null;
}

/** The reasons for which a plan is at rest until a person has decided something. */
const NEEDS_PERSON = new Set<Reason['code']>([
  'awaiting_approval',
  'pilot_finished',
  'taken_over',
  'guard_tripped',
  'worker_blocked',
]);

export function foldAgents(agents: Agents, { timeMs, fact }: Entry<PlanFact>): void {
  const { checkpoints, deletions, blocked } = agents;
  const { type, data, subplan_id: id } = fact;
  countAgentFact(agents.metrics, fact);
  switch (type) {
    case 'AGENT_CHECKPOINTED':
      checkpoints.set(must(id), { ...data, agesFromMs: timeMs, hasFailed: false });
      break;
    case 'ATTEMPT_FAILED':
    case 'CHANGE_REJECTED': {
      const checkpoint = checkpoints.get(must(id));
      // Its file tools could not take back what it wrote outside its scope.
      if (data.failure.kind === 'scope') checkpoints.delete(must(id));
      else if (checkpoint) checkpoint.hasFailed = true;
      break;
    }
    case 'SUBPLAN_COMPLETE':
    case 'SUBPLAN_FAILED':
    case 'LEAF_SPLIT':
      for (const map of [checkpoints, deletions]) map.delete(must(id));
      break;
    case 'CORRECTION_APPLIED':
      for (const leafId of leavesReset(fact))
        for (const map of [checkpoints, deletions]) map.delete(leafId);
      break;
    case 'DELETION_CLEARED':
      for (const path of data.paths)
        deletions.set(must(id), (deletions.get(must(id)) ?? new Set<string>()).add(path));
      break;
    case 'WORKER_BLOCKED':
      blocked.set(must(id), data.reason);
      break;
    case 'PLAN_SUSPENDED':
    case 'PLAN_ERRORED':
      agents.waitsSinceMs = NEEDS_PERSON.has(data.reason.code) ? timeMs : null;
      break;
    case 'PLAN_ACTIVATED':
      for (const checkpoint of checkpoints.values())
        checkpoint.agesFromMs += timeMs - (agents.waitsSinceMs ?? timeMs);
      agents.waitsSinceMs = null;
      blocked.clear();
      break;
  }
}

function countAgentFact(metrics: AgentMetrics, { type, data }: PlanFact): void {
  if (type === 'MODEL_REPLIED') {
    metrics.model_calls += 1;
    for (const key of Object.keys(metrics.tokens) as (keyof Usage)[])
      metrics.tokens[key] += data.usage[key];
  }
  if (type === 'AGENT_TRANSITIONED') {
    if (data.to !== 'start' && data.to !== 'end') metrics.transitions[data.to] += 1;
    if (data.from === 'start' && data.level > 0) metrics.sub_agents += 1;
  }
  if (type === 'AGENT_REFLECTED') {
    metrics.reflections.total += 1;
    metrics.reflections.changed += Number(data.changed);
  }
}
