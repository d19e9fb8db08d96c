import { z } from 'zod';

import { workerSchema } from '../settings/workers.js';
import { rangeSchema } from '../work.js';

/** What is asked of a plan. Which leaves it comes to is worked out once none of them runs. */
export const correctionSchema = z.object({
  id: z.string(),
  by: z.enum(['user', 'escalation']),
  /** The id of the decision that it is about. Escalation names none. */
  decision: z.string().nullable(),
  /** The subplan under that decision, or null for the whole plan. */
  subplan: z.string().nullable(),
  /**
   * For a cause of failure: the leaves that had failed by it. `decision` and `subplan` are then the
   * cause's id, since a host of an earlier release would take null for the whole plan.
   */
  leaves: z.array(z.string()).optional(),
  /** `restrategize` builds the tree again. `take` gives a leaf to a person, and `hand_back` ends that. */
  mode: z.enum(['revert', 'append', 'restrategize', 'take', 'hand_back']),
  guidance: z.string().nullable(),
  workers: z.array(workerSchema).nullable(),
  /** For `restrategize`: changes to the plan's settings. */
  settings: z.record(z.string(), z.unknown()).optional(),
  /** For `take`: what the person is given. For `hand_back`: what they made. */
  change: rangeSchema.optional(),
});
export type Correction = z.infer<typeof correctionSchema>;
