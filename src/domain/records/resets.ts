import type { PlanFact } from '../facts.js';
import type { Settings } from '../settings/schema.js';
import { turnsOf } from '../turns.js';
import type { Leaf } from '../work.js';
import type { LeafRecord } from './leaf.js';

/** The leaves that a fact gives a fresh start, or takes out of the tree. */
export function leavesReset({ type, data }: PlanFact): string[] {
  if (type === 'SUBPLANS_REOPENED') return data.leaves;
  if (type !== 'CORRECTION_APPLIED') return [];
  return [...data.superseded, ...data.repeated, ...data.removed];
}

/**
 * A merged leaf whose change goes through the queue again. One that was merged on its second chance
 * is past its last worker, and may need that one again.
 */
export function resubmitted(record: LeafRecord, leaf: Leaf, settings: Settings): LeafRecord {
  const worker = Math.min(record.worker, turnsOf(leaf, settings).length - 1);
  return { ...record, status: 'submitted', worker };
}
