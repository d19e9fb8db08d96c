import type { TierChoice } from '../gate/tier.js';
import { enforced, forbiddenAmong } from '../prevention/invariants.js';
import type { Finding } from '../records/findings.js';
import type { PlanRecord } from '../records/plan.js';
import { matchProtected, matchTrees } from '../scope.js';
import { correctionReportOf, type CorrectionReport } from '../views/corrections.js';
import type { Decision } from './decision.js';
import type { DecisionLog } from './log.js';

/** What `plan explain` prints. */
export interface Explanation {
  plan_id: string;
  decision: Decision;
  /** Those that led to it, from the root down. */
  ancestors: Decision[];
  /** The others on the same subplan, in the order made. */
  related: Decision[];
  /** How many leaves a correction of it is about. */
  leaves: number;
  findings: Finding[];
  /** Where the plan's workers and tools last ran, and why. */
  tiers: TierChoice[];
  corrections: CorrectionReport[];
  /** For a file that no leaf has: why not. */
  note: string | null;
}

export function explanationOf(
  record: PlanRecord,
  log: DecisionLog,
  decision: Decision,
): Explanation {
  const { id, tree, findings, corrections } = record;
  const { subplan_id: subplan } = decision;
  const path = log.pathTo(decision);
  const above = new Set(path.map(({ subplan_id }) => subplan_id));
  const isRelated = (other: Decision): boolean =>
    subplan !== null && other.subplan_id === subplan && !path.includes(other);
  const isThere = subplan !== null && tree.subplans.has(subplan);
  return {
    plan_id: id,
    decision,
    ancestors: path.slice(0, -1),
    related: [...log.all.values()].filter(isRelated),
    leaves: subplan === null ? tree.leaves.length : isThere ? tree.leavesUnder(subplan).length : 0,
    findings: findings.on.get(subplan) ?? [],
    tiers: [...record.conduct.tiers.values()],
    corrections: corrections.history
      .filter((past) => past.leaves?.some((id) => id === subplan) ?? above.has(past.subplan))
      .map(correctionReportOf),
    note: null,
  };
}

export function whyLeftOut(
  {
    status: {
      config: { settings },
    },
  }: PlanRecord,
  path: string,
): string {
  const { scope } = settings;
  const glob = scope.exclude.find((one) => matchTrees([one])(path));
  const invariant = enforced(settings, 'change').find(
    (one) => forbiddenAmong(one, [path]).length > 0,
  );
  const [why = 'the scope does not take it in'] = [
    matchProtected(scope)(path) && 'it is protected',
    glob !== undefined && `"${glob}" excludes it`,
    invariant && `the invariant "${invariant.name}" forbids to change it`,
  ].filter((one) => typeof one === 'string');
  return `No leaf has ${path}, because ${why}.`;
}
