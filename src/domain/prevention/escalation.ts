import { z } from 'zod';

/** 1: decisions. 2: calls. 3: invariants. 4: prediction. */
export const layerSchema = z.literal([1, 2, 3, 4]);
export type PreventionLayer = z.infer<typeof layerSchema>;

/** Log and go on; tell the agent; ask a person; go back to Strategize or fail. */
export const severitySchema = z.enum(['low', 'medium', 'high', 'critical']);
export type Severity = z.infer<typeof severitySchema>;

/** The confidence in work with a fault that its maker, or the next worker, gets to mend. */
export const MENDABLE = 1;
/** The confidence in work that no worker is left to put right, or is allowed to. */
export const HOPELESS = 0;

/** `confidence` is the chance that the work comes right without a person. */
export function escalate(
  layer: PreventionLayer,
  confidence: number,
  { confidence_threshold: threshold }: { confidence_threshold: number },
): Severity {
  if (layer === 4) return 'low';
  if (confidence > HOPELESS) return confidence < threshold ? 'high' : 'medium';
  // Without a sound decision there is nothing to approve, and a profile without a threshold asks nobody.
  return layer === 1 || (layer === 3 && threshold === 0) ? 'critical' : 'high';
}

/** Where layers disagree, the most severe wins. Among equals it is the first. */
export function severest<T extends { severity: Severity }>(findings: readonly T[]): T | undefined {
  const rank = ({ severity }: T): number => severitySchema.options.indexOf(severity);
  return findings.toSorted((a, b) => rank(b) - rank(a))[0];
}
