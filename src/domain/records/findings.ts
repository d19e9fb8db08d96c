import { must, pushTo } from '../collections.js';
import type { FactOf, PlanFact } from '../facts.js';
import type { PreventionLayer } from '../prevention/escalation.js';
import type { Graded, Suspicion } from '../prevention/findings.js';

export interface Finding extends Graded {
  id: string;
  subplan_id: string | null;
  false_positive: boolean;
}

/** What the four layers have found in a plan. */
export interface Findings {
  all: Map<string, Finding>;
  /** By their leaf, or null for those on the plan itself. */
  on: Map<string | null, Finding[]>;
  tallies: Record<PreventionLayer, { findings: number; false_positives: number }>;
  /** The message of a critical one that the plan has yet to act on. */
  critical: string | null;
  lastCheck: FactOf<'INVARIANTS_CHECKED'>['data'] | null;
}

export function newFindings(): Findings {
  const none = (): Findings['tallies'][1] => ({ findings: 0, false_positives: 0 });
  const tallies = { 1: none(), 2: none(), 3: none(), 4: none() };
  return { all: new Map(), on: new Map(), tallies, critical: null, lastCheck: null };
}

export function isOnRecord(
  { on }: Pick<Findings, 'on'>,
  leafId: string | null,
  { rule, message }: Suspicion,
): boolean {
  return on.get(leafId)?.some((one) => one.rule === rule && one.message === message) ?? false;
}

/** What earlier plans warn of, for the agent of a leaf or, with null, for the strategist. */
export function warningsFor({ on }: Pick<Findings, 'on'>, leafId: string | null): string[] {
  const warnings = on
    .get(leafId)
    ?.filter(({ layer, false_positive }) => layer === 4 && !false_positive);
  return warnings?.map(({ message }) => message) ?? [];
}

export function foldFindings(findings: Findings, { type, data, subplan_id }: PlanFact): void {
  const { all, on, tallies } = findings;
  switch (type) {
    case 'FINDING_RAISED':
    case 'INVARIANT_VIOLATED': {
      const id = `finding-${all.size + 1}`;
      const finding = { id, subplan_id: subplan_id ?? null, ...data, false_positive: false };
      all.set(id, finding);
      pushTo(on, finding.subplan_id, finding);
      tallies[data.layer].findings += 1;
      if (data.severity === 'critical' && data.stage !== 'apply') findings.critical = data.message;
      break;
    }
    case 'FINDING_DISMISSED': {
      const finding = must(all.get(data.finding));
      tallies[finding.layer].false_positives += Number(!finding.false_positive);
      finding.false_positive = true;
      break;
    }
    case 'INVARIANTS_CHECKED':
      findings.lastCheck = data;
      break;
    case 'CORRECTION_APPLIED':
      if (!data.follow_up) findings.lastCheck = null;
      findings.critical = null;
      break;
    case 'CORRECTION_REQUESTED':
    case 'PLAN_ERRORED':
    case 'SUBPLANS_REOPENED':
      findings.critical = null;
      break;
  }
}
