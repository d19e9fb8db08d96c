import { first } from '../collections.js';
import type { PreventionLayer } from '../prevention/escalation.js';
import type { InvariantVerdict } from '../prevention/findings.js';
import { enforced, judgeOf, NO_JUDGE } from '../prevention/invariants.js';
import type { Finding, Findings } from '../records/findings.js';
import type { PlanStatus } from '../records/status.js';
import { isTextOnly } from '../settings/invariants.js';

/** `plan findings` has them all. */
const MAX_REPORTED_FINDINGS = 25;

export interface PreventionReport {
  /** `pending` until the whole change is checked. */
  invariants: (Omit<InvariantVerdict, 'status'> & {
    status: InvariantVerdict['status'] | 'pending';
  })[];
  findings: Finding[];
  prevention_metrics: {
    layer: PreventionLayer;
    findings: number;
    false_positives: number;
    false_positive_rate: number | null;
  }[];
}

export function preventionReportOf(findings: Findings, status: PlanStatus): PreventionReport {
  return {
    invariants: invariantsOf(findings, status),
    findings: first(findings.all.values(), MAX_REPORTED_FINDINGS).map((one) => ({ ...one })),
    prevention_metrics: ([1, 2, 3, 4] as const).map((layer) => {
      const tally = findings.tallies[layer];
      return {
        layer,
        ...tally,
        false_positive_rate: tally.findings > 0 ? tally.false_positives / tally.findings : null,
      };
    }),
  };
}

function invariantsOf(
  { lastCheck }: Findings,
  { config: { settings }, outcome, next }: PlanStatus,
): PreventionReport['invariants'] {
  const verdicts = next === 'apply' || outcome ? lastCheck?.verdicts : undefined;
  return settings.invariants.map((invariant) => {
    const { name } = invariant;
    const [why] = [
      !enforced(settings, 'apply').includes(invariant) && 'prevention.invariants is off',
      isTextOnly(invariant) && judgeOf(settings) === undefined && NO_JUDGE,
    ].filter((one) => one !== false);
    if (why) return { name, status: 'unchecked', message: why };
    const verdict = verdicts?.find((one) => one.name === name);
    if (verdict) return verdict;
    return outcome
      ? { name, status: 'unchecked', message: 'no whole change came to Apply' }
      : { name, status: 'pending', message: null };
  });
}
