import { must, pushTo, sum, unique } from '../collections.js';
import type { Suspicion } from '../prevention/findings.js';
import type { ReasonCode } from '../problem.js';
import { keysOf } from '../records/lessons.js';
import type { PlanRecord } from '../records/plan.js';
import { workerName } from '../settings/workers.js';
import { turnsOf } from '../turns.js';
import { clip, listSome } from '../wording.js';
import { addTally, bandOf, calibrate, type WorkerTally } from './calibration.js';
import type { Mishap, Outlook } from './outlook.js';
import type { Precedent } from './precedents.js';

// Layer 4: what earlier plans say of this one. It warns, and never makes a plan wait.

/** One mishap warns for two half-lives. */
const LEAST_WEIGHT = 0.25;
const MAX_WARNED_LEAVES = 200;
const MAX_CITED_PLANS = 3;
/** A worker whose calibrated confidence is below this is worth a warning. */
const POOR_CONFIDENCE = 0.6;

/** The endings that speak against a plan's decisions, and not against its machine or its budget. */
const FAILURES = new Set<ReasonCode | null>([
  'leaf_failed',
  'nothing_passed',
  'final_failed',
  'strategy_failed',
  'constrained',
]);

export interface Prediction {
  warnings: { leafId: string | null; suspicion: Suspicion }[];
  outlook: Outlook;
}

type Evidence = Mishap & { plan: Precedent };

function warning(rule: string, message: string, plans: readonly Precedent[]): Suspicion {
  const confidence = Number((1 / (1 + sum(plans, ({ weight }) => weight))).toFixed(2));
  const cited = plans.slice(0, MAX_CITED_PLANS).map(({ report }) => report.id);
  return { layer: 4, rule, stage: 'decision', message, confidence, plans: cited };
}

/** What can be said before there is a tree. */
export function warningsOnStrategy(precedents: readonly Precedent[]): Suspicion[] {
  const warnings: Suspicion[] = [];
  for (const plan of precedents.filter(
    ({ isAlike, weight }) => isAlike && weight >= LEAST_WEIGHT,
  )) {
    const { id, reason_code, reason, undo_commit, outcome, follow_up } = plan.report;
    const say = (rule: string, text: string): void =>
      void warnings.push(warning(rule, `Plan ${id}, which was like this one, ${text}`, [plan]));
    for (const why of plan.revisions.slice(-1))
      say('strategy_revision', `had its strategy revised: ${why}`);
    if (undo_commit) say('failed_plan', 'was taken back.');
    else if (FAILURES.has(reason_code) && !follow_up)
      say('failed_plan', `failed: ${clip(String(reason), 300)}`);
    // What went wrong before a plan that went well has been dealt with.
    else if (outcome === 'applied') break;
  }
  return warnings.slice(0, MAX_CITED_PLANS);
}

export function predict(record: PlanRecord, precedents: readonly Precedent[]): Prediction {
  const {
    tree,
    status: {
      config: { settings },
    },
  } = record;
  const evidence = evidenceByPath(precedents);
  const tallies = talliesOf(precedents);
  const [warnings, doubted]: [Prediction['warnings'], string[]] = [[], []];
  for (const leaf of tree.leavesWhere((status) => status === 'queued')) {
    const known = keysOf(leaf).flatMap((path) => evidence.get(path) ?? []);
    if (known.length === 0) continue;
    const workers = turnsOf(leaf, settings).map(workerName);
    const own = known.filter(
      ({ kind, worker, plan }) =>
        plan.isAlike && (kind === 'correction' || workers.includes(worker)),
    );
    const plans = unique(own.map(({ plan }) => plan));
    if (sum(plans, ({ weight }) => weight) < LEAST_WEIGHT) continue;
    if (own.some(({ kind, worker }) => kind === 'merge' && worker === workers[0]))
      doubted.push(leaf.id);
    if (warnings.length < MAX_WARNED_LEAVES)
      warnings.push({ leafId: leaf.id, suspicion: warningOn(own, plans) });
  }
  const names = settings.workers.map(workerName);
  const poor = names.flatMap((worker) => warningsOnWorker(worker, precedents));
  const telling = precedents.filter(({ is_whole, isAlike }) => is_whole && isAlike);
  const passes = talliesOf(telling).filter(({ worker }) => worker === names[0]);
  return {
    warnings: [...poor.map((suspicion) => ({ leafId: null, suspicion })), ...warnings],
    outlook: { doubted, passed: Math.floor(sum(passes, ({ passed }) => passed)), tallies },
  };
}

/** A file that has passed since, or whose warning a person has dismissed, has a clean slate. */
function evidenceByPath(precedents: readonly Precedent[]): Map<string, Evidence[]> {
  const [evidence, cleared] = [new Map<string, Evidence[]>(), new Set<string>()];
  for (const plan of precedents) {
    for (const mishap of plan.mishaps)
      if (!cleared.has(mishap.path)) pushTo(evidence, mishap.path, { ...mishap, plan });
    for (const path of plan.cleared) cleared.add(path);
  }
  return evidence;
}

export function talliesOf(
  precedents: readonly Pick<Precedent, 'tallies' | 'weight'>[],
): WorkerTally[] {
  const sums = new Map<string, WorkerTally>();
  for (const { tallies, weight } of precedents)
    for (const tally of tallies) addTally(sums, tally, weight);
  return [...sums.values()];
}

/** A person's word says more than a command's. */
function warningOn(evidence: readonly Evidence[], plans: readonly Precedent[]): Suspicion {
  const { kind, message, plan } =
    evidence.find((one) => one.kind === 'correction') ?? must(evidence[0]);
  const paths = unique(evidence.map(({ path }) => path));
  const [rule, verb] =
    kind === 'correction' ? ['correction', 'was corrected'] : ['failure', 'failed'];
  const text = `${listSome(paths, 3)} ${verb} in plan ${plan.report.id}${message ? `: ${message}` : '.'}`;
  return { ...warning(rule, text, unique([plan, ...plans])), paths };
}

function warningsOnWorker(worker: string, precedents: readonly Precedent[]): Suspicion[] {
  const plans = precedents.filter(({ tallies }) =>
    tallies.some((tally) => tally.worker === worker),
  );
  const own = talliesOf(plans).filter((tally) => tally.worker === worker);
  const whole = {
    worker,
    band: bandOf(1),
    passed: sum(own, ({ passed }) => passed),
    total: sum(own, ({ total }) => total),
  };
  if (calibrate([whole], worker, 1) >= POOR_CONFIDENCE) return [];
  const share = Math.round((100 * whole.passed) / whole.total);
  return [
    warning(
      'worker',
      `${share}% of the attempts of \`${worker}\` have passed here, last in plan ${plans[0]?.report.id}.`,
      plans,
    ),
  ];
}
