import { z } from 'zod';

import { fact } from '../fact.js';
import { planConfigSchema } from '../settings/plan-config.js';
import { keptSchema, leafSchema, subplanSchema } from '../work.js';
import { correctionSchema } from './correction.js';

/** What a correction does to the tree. */
const impactSchema = z.object({
  /** The leaves that are computed again, as it says. */
  superseded: z.array(z.string()),
  /** The steps that run again, as they were, because work before them has changed. */
  repeated: z.array(z.string()),
  /** The leaves that need any of those, however indirectly. */
  dependents: z.array(z.string()),
  added: z.array(subplanSchema),
  removed: z.array(z.string()),
  /** A leaf that had split itself, as it was before. */
  rejoined: leafSchema.nullable(),
});
export type Impact = z.infer<typeof impactSchema>;

export const correctionFactSchemas = [
  /** It waits for the workers outside its subtree to end. */
  fact('CORRECTION_REQUESTED', correctionSchema.shape),
  /** It is one fact, so that no crash leaves it half done. */
  fact('CORRECTION_APPLIED', {
    ...correctionSchema.shape,
    ...impactSchema.shape,
    /** For `restrategize`. */
    config: planConfigSchema.optional(),
    /** On a plan that has ended, the plan that carries it out. */
    follow_up: z.string().optional(),
  }),
  /** These leaves of a new tree were done in an earlier one, in this order. */
  fact('CHANGES_KEPT', { leaves: z.array(keptSchema) }),
  /** A kept change does not go with the head, and may again once the corrected work is in. */
  fact('CHANGE_DEFERRED', { why: z.string() }),
  fact('DEFERRALS_ENDED', {}),
] as const;
