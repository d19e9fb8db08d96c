import type { Range } from '../work.js';

/** A recorded choice. */
export interface Decision {
  id: string;
  kind: 'resource' | 'scope' | 'invariant_enforced' | 'split' | 'order' | 'worker' | 'approach';
  parent: string | null;
  /** The subplan under it, or null for the whole plan. */
  subplan_id: string | null;
  question: string;
  choice: string;
  alternatives: string[];
  reason: string;
  /** Null where an agent has stated none. */
  confidence: number | null;
  /** The same, after the outcomes of that worker in earlier plans. */
  calibrated_confidence: number | null;
  by: 'user' | 'rule' | 'strategist' | 'agent';
  /** What came of it. */
  outcome: string | null;
  change: Range | null;
  /** The correction that has taken its place. */
  superseded_by: string | null;
}

/** A decision as it is made. */
export type Resolution = Pick<Decision, 'kind' | 'question' | 'choice' | 'reason' | 'by'> &
  Partial<Pick<Decision, 'alternatives' | 'confidence' | 'calibrated_confidence' | 'subplan_id'>>;
