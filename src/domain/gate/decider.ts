import type { PlanRecord } from '../records/plan.js';
import type { TrustLevel } from '../trust/levels.js';

/** The topics that wait for a person at each level. A read is none of them. */
const ASKS: Record<TrustLevel, readonly string[]> = {
  OBSERVE: ['strategy', 'leaf', 'call', 'destructive', 'file_write', 'apply'],
  SUGGEST: ['strategy', 'call', 'destructive', 'apply'],
  DIRECT: ['destructive'],
  AUTONOMOUS: [],
};

/** A plan that nobody asked for is held to the levels under any profile. */
export function followsTrust({ status, trigger }: Pick<PlanRecord, 'status' | 'trigger'>): boolean {
  return status.config.profile.root === 'adaptive' || trigger?.unasked === true;
}

/** What this level asks about, besides all that the plan's profile does. */
export function askedAt(
  record: Pick<PlanRecord, 'status' | 'trigger'>,
  level: TrustLevel,
): readonly string[] {
  return followsTrust(record) ? ASKS[level] : [];
}
