import type { PlanFact } from '../facts.js';

/** The leaves that a fact gives a fresh start, or takes out of the tree. */
export function leavesReset({ type, data }: PlanFact): string[] {
  if (type === 'SUBPLANS_REOPENED') return data.leaves;
  if (type !== 'CORRECTION_APPLIED') return [];
  return [...data.superseded, ...data.repeated, ...data.removed];
}
