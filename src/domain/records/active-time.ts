import type { PlanFact } from '../facts.js';
import type { Metrics } from './metrics.js';
import type { PlanStatus } from './status.js';

/** Facts that a process may add long after the plan's host has crashed. */
const OUTSIDE_FACTS = new Set<PlanFact['type']>([
  'PLAN_CONFIGURED',
  'PLAN_LINKED',
  'PLAN_ACTIVATED',
  'PLAN_REBASED',
  'PLAN_SUSPENDED',
  'PLAN_ERRORED',
  'PLAN_TERMINATED',
  'EVENT_PUBLISHED',
  'PILOT_REQUESTED',
  'WORKERS_REPLACED',
  'WORK_CANCELLED',
  'SUBPLANS_REOPENED',
  'PIECE_INTENDED',
  'PIECE_ABANDONED',
  'PIECE_APPLIED',
  'PIECE_ANSWERED',
  'APPROVAL_ANSWERED',
  'CORRECTION_REQUESTED',
  'CORRECTION_APPLIED',
  'FINDING_DISMISSED',
  'MEMORY_UPDATED',
]);

const MAX_TICK_MS = 30_000;

/** The longest that a host goes without a fact. A crash can hide no more time than that. */
export function tickMs({ config }: PlanStatus): number {
  return Math.min(
    MAX_TICK_MS,
    Math.max(100, config.settings.guards.budget.max_wall_time_seconds * 50),
  );
}

/** A plan's clock is the time that a host was at work on it. It sees the status as it was before the fact. */
export function foldActiveTime(
  record: { status: PlanStatus; metrics: Metrics; hostedMs: number },
  timeMs: number,
  fact: PlanFact,
): void {
  const { metrics } = record;
  const isByHost = record.status.state === 'ACTIVE' && !OUTSIDE_FACTS.has(fact.type);
  // A longer silence is a host that was dead or asleep.
  const silenceMs = Math.min(Math.max(0, timeMs - record.hostedMs), MAX_TICK_MS);
  if (isByHost) metrics.activeMs += silenceMs;
  if (fact.type === 'PLAN_ACTIVATED' && record.status.state === 'ACTIVE') {
    metrics.activeMs += Math.min(silenceMs, tickMs(record.status));
  }
  if (isByHost || fact.type === 'PLAN_ACTIVATED') record.hostedMs = timeMs;
}
