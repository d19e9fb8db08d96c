import { z } from 'zod';

import { fact } from '../fact.js';
import { escalate, layerSchema, severitySchema } from './escalation.js';

/** What a layer has against a decision, a call or a change. */
export const suspicionSchema = z.object({
  layer: layerSchema,
  /** For layer 3, the name of the invariant. */
  rule: z.string(),
  stage: z.enum(['decision', 'call', 'change', 'apply']),
  message: z.string(),
  confidence: z.number(),
  /** For layer 4: the files that it is about, and the earlier plans that it rests on. */
  paths: z.array(z.string()).optional(),
  plans: z.array(z.string()).optional(),
});
export type Suspicion = z.infer<typeof suspicionSchema>;

export const gradedSchema = suspicionSchema.extend({ severity: severitySchema });
export type Graded = z.infer<typeof gradedSchema>;

export function graded(suspicion: Suspicion, profile: { confidence_threshold: number }): Graded {
  return { ...suspicion, severity: escalate(suspicion.layer, suspicion.confidence, profile) };
}

export function findingFact(data: Graded): {
  type: 'FINDING_RAISED' | 'INVARIANT_VIOLATED';
  data: Graded;
} {
  return { type: data.layer === 3 ? 'INVARIANT_VIOLATED' : 'FINDING_RAISED', data };
}

/** `waived`: a person has accepted a change that breaks it. */
const verdictSchema = z.object({
  name: z.string(),
  status: z.enum(['passed', 'violated', 'waived', 'unchecked']),
  /** How it is broken, or why it is unchecked. */
  message: z.string().nullable(),
});
export type InvariantVerdict = z.infer<typeof verdictSchema>;
export type Judged = Omit<InvariantVerdict, 'name'>;

export const preventionFactSchemas = [
  fact('FINDING_RAISED', gradedSchema.shape),
  fact('INVARIANT_VIOLATED', gradedSchema.shape),
  /** A person says that it was a false positive. */
  fact('FINDING_DISMISSED', { finding: z.string(), reason: z.string().nullable() }),
  /** On the whole change. `subject` tells which head and which rules. */
  fact('INVARIANTS_CHECKED', { subject: z.string(), verdicts: z.array(verdictSchema) }),
] as const;
