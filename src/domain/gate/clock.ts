import type { PlanRecord } from '../records/plan.js';
import { wallSecondsOf } from '../views/progress.js';
import { capViolation } from './gate.js';
import { Policies } from './policy.js';
import type { Violation } from './verdicts.js';

export function timeLeftMs({ status, metrics }: PlanRecord): number {
  return Math.max(
    0,
    status.config.settings.guards.budget.max_wall_time_seconds * 1000 - metrics.activeMs,
  );
}

export function timeViolation(record: PlanRecord): Violation {
  const cap = new Policies(record.status.config).for(null, null).caps[
    'budget.max_wall_time_seconds'
  ];
  const observed = Math.max(cap.limit, wallSecondsOf(record));
  return { ...capViolation(record, { cap, observed }), subplan_id: null, action: 'the whole plan' };
}
