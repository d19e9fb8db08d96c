import { count, minuteOf } from '../wording.js';
import {
  higher,
  levelAbove,
  levelFor,
  rankOf,
  THRESHOLDS,
  type TrustDomain,
  type TrustLevel,
} from './levels.js';
import {
  earnedLevel,
  mayRiseFromMs,
  POINTS,
  pointsOf,
  scoreOf,
  STARTING_SCORE,
  trajectoryOf,
  type Outcome,
  type Standing,
  type Trajectory,
} from './standing.js';

/** A user's trust in one domain, and the reasons for it. */
export interface TrustView {
  user: string;
  domain: TrustDomain;
  score: number;
  /** The one that holds: the earned level, or `automation.preferred_level` if that is higher. */
  level: TrustLevel;
  earned_level: TrustLevel;
  trajectory: Trajectory;
  last_escalation: string | null;
  why: string;
  /** What would raise the level. Null at the highest. */
  to_rise: string | null;
  /** The last 50, newest first. `points` are as they weigh now. */
  outcomes: (Pick<Outcome, 'plan_id' | 'kind' | 'reason'> & { time: string; points: number })[];
}

export interface Terms {
  floor: TrustLevel;
  capDays: number;
  nowMs: number;
}

const timeOf = (ms: number): string => new Date(ms).toISOString();
const dayOf = (ms: number): string => timeOf(ms).slice(0, 10);

export function explainTrust(standing: Standing, terms: Terms): Omit<TrustView, 'user' | 'domain'> {
  const { nowMs, floor } = terms;
  const [score, earned] = [scoreOf(standing, nowMs), earnedLevel(standing, nowMs)];
  const [level, rose] = [higher(earned, floor), standing.last_escalation_ms];
  const raised = `It has earned ${earned}, and automation.preferred_level holds it at ${floor}.`;
  return {
    score,
    level,
    earned_level: earned,
    trajectory: trajectoryOf(standing, nowMs),
    last_escalation: rose === null ? null : timeOf(rose),
    why: [history(standing, nowMs), lag(standing, score, earned), level === earned ? [] : raised]
      .flat()
      .join(' '),
    to_rise: wayUp(standing, terms, { score, earned, level }),
    outcomes: standing.outcomes.toReversed().map((outcome) => {
      const { plan_id, kind, reason, at_ms } = outcome;
      return { plan_id, kind, reason, time: timeOf(at_ms), points: pointsOf(outcome, nowMs) };
    }),
  };
}

function history({ outcomes, earlier }: Standing, nowMs: number): string {
  if (outcomes.length === 0) return `No plan has counted yet, and it starts at ${STARTING_SCORE}.`;
  const amountOf = (kind: Outcome['kind']): number =>
    outcomes.filter((one) => one.kind === kind).length;
  const parts = [
    count(amountOf('simple'), 'simple success', 'simple successes'),
    count(amountOf('complex'), 'complex success', 'complex successes'),
    count(amountOf('failure'), 'failure'),
    count(amountOf('critical'), 'undone plan'),
  ].filter((part) => !part.startsWith('0 '));
  const old = outcomes.filter((one) => pointsOf(one, nowMs) !== POINTS[one.kind]).length;
  const start = earlier.fact_ms < 0 ? `From ${STARTING_SCORE}` : 'After earlier plans';
  const aged = old > 0 ? ` ${old} of them, over 30 days old, at half weight.` : '';
  return `${start}: ${parts.join(', ')}.${aged}`;
}

function lag(standing: Standing, score: number, earned: TrustLevel): string[] {
  const { last_critical_ms: fell, last_escalation_ms: rose } = standing;
  const undone = fell !== null && fell >= (rose ?? -Infinity);
  return [
    ...(undone ? [`An undo on ${dayOf(fell)} lowered it.`] : []),
    ...(rankOf(levelFor(score)) > rankOf(earned)
      ? [`The score is that of ${levelFor(score)}, but levels rise one at a time.`]
      : []),
  ];
}

function wayUp(
  standing: Standing,
  { capDays, nowMs }: Terms,
  { score, earned, level }: { score: number; earned: TrustLevel; level: TrustLevel },
): string | null {
  const next = levelAbove(level);
  if (!next) return null;
  const lacking = THRESHOLDS[next] - score;
  const [simple, complex] = [Math.ceil(lacking), Math.ceil(lacking / POINTS.complex)];
  const deeds =
    simple > 1
      ? `a score of ${THRESHOLDS[next]}: ${simple} simple successes, or ${count(complex, 'complex one')}`
      : 'one more success';
  const [fromMs, steps] = [mayRiseFromMs(standing, capDays), rankOf(next) - rankOf(earned)];
  return [
    `${next} takes ${deeds}.`,
    ...(steps > 1 ? [`That is ${steps} rises, at least ${count(capDays, 'day')} apart.`] : []),
    ...(fromMs > nowMs ? [`It cannot rise before ${minuteOf(timeOf(fromMs))} UTC.`] : []),
  ].join(' ');
}
