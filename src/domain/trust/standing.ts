import { z } from 'zod';

import { sum } from '../collections.js';
import { DAY_MS } from '../time.js';
import {
  domainSchema,
  eachDomain,
  higher,
  levelAbove,
  levelBelow,
  levelFor,
  levelSchema,
  lower,
  THRESHOLDS,
  type Levels,
  type TrustLevel,
} from './levels.js';

export const STARTING_SCORE = 25;
export const POINTS = { simple: 1, complex: 3, failure: -5, critical: -30 } as const;
const MAX_SCORE = 100;
const MAX_OUTCOMES = 50;
const FULL_WEIGHT_MS = 30 * DAY_MS;
const TRAJECTORY_OUTCOMES = 10;

const outcomeSchema = z.object({
  plan_id: z.string(),
  kind: z.enum(['simple', 'complex', 'failure', 'critical']),
  reason: z.string(),
  at_ms: z.number(),
  /** The time of the fact that it rests on, which is the same each time that it is heard of. */
  fact_ms: z.number(),
});
export type Outcome = z.infer<typeof outcomeSchema>;

const standingSchema = z.object({
  /** As it stood at `settled_ms`. Time can lower it, and only a success can raise it. */
  level: levelSchema,
  settled_ms: z.number(),
  last_escalation_ms: z.number().nullable(),
  last_critical_ms: z.number().nullable(),
  /** Oldest first. */
  outcomes: z.array(outcomeSchema),
  /** The score that those before them left: until the last of them is old, and from then on. */
  earlier: z.object({
    score: z.number(),
    aged: z.number(),
    at_ms: z.number(),
    fact_ms: z.number(),
  }),
});

/** One user's trust in one domain. */
export type Standing = z.infer<typeof standingSchema>;

export const trustSchema = z.partialRecord(domainSchema, standingSchema);
export type Trust = z.infer<typeof trustSchema>;

export const NEW_STANDING: Standing = {
  level: levelFor(STARTING_SCORE),
  settled_ms: 0,
  last_escalation_ms: null,
  last_critical_ms: null,
  outcomes: [],
  earlier: { score: STARTING_SCORE, aged: STARTING_SCORE, at_ms: 0, fact_ms: -1 },
};

const isOld = ({ at_ms }: { at_ms: number }, nowMs: number): boolean =>
  nowMs - at_ms > FULL_WEIGHT_MS;

const plus = (score: number, points: number): number =>
  Math.min(MAX_SCORE, Math.max(0, score + points));

export function pointsOf(outcome: Outcome, nowMs: number): number {
  return POINTS[outcome.kind] / (isOld(outcome, nowMs) ? 2 : 1);
}

/** The bounds hold at each step, so successes past 100 are no cushion for a failure. */
export function scoreOf({ earlier, outcomes }: Standing, nowMs: number): number {
  return outcomes.reduce(
    (score, outcome) => plus(score, pointsOf(outcome, nowMs)),
    isOld(earlier, nowMs) ? earlier.aged : earlier.score,
  );
}

/** A level that was lost as outcomes aged stays lost, also if the score has come back since. */
export function earnedLevel(standing: Standing, nowMs: number): TrustLevel {
  return [standing.earlier, ...standing.outcomes]
    .filter((one) => isOld(one, nowMs) && !isOld(one, standing.settled_ms))
    .map(({ at_ms }) => levelFor(scoreOf(standing, at_ms + FULL_WEIGHT_MS + 1)))
    .reduce(lower, standing.level);
}

export function levelsOf(trust: Trust, floor: TrustLevel, nowMs: number): Levels {
  return eachDomain((domain) => higher(floor, earnedLevel(trust[domain] ?? NEW_STANDING, nowMs)));
}

/** A critical failure starts the wait anew, or the next success could give its level back. */
export function mayRiseFromMs(standing: Standing, capDays: number): number {
  const { last_escalation_ms: rose, last_critical_ms: fell } = standing;
  return Math.max(rose ?? -Infinity, fell ?? -Infinity) + capDays * DAY_MS;
}

export type Trajectory = 'rising' | 'steady' | 'falling';

export function trajectoryOf({ outcomes }: Standing, nowMs: number): Trajectory {
  const recent = outcomes.slice(-TRAJECTORY_OUTCOMES).filter((one) => !isOld(one, nowMs));
  const change = sum(recent, ({ kind }) => POINTS[kind]);
  if (change === 0) return 'steady';
  return change > 0 ? 'rising' : 'falling';
}

/** A plan counts once, by how it last stood. With nothing new, the result is `standing` itself. */
export function withOutcome(standing: Standing, outcome: Outcome, capDays: number): Standing {
  const { at_ms: nowMs, kind } = outcome;
  const known = standing.outcomes.find(({ plan_id }) => plan_id === outcome.plan_id);
  const isNews = known
    ? known.kind !== kind && known.kind !== 'critical'
    : outcome.fact_ms > standing.earlier.fact_ms;
  if (!isNews) return standing;

  const outcomes = [...standing.outcomes.filter((one) => one !== known), outcome];
  const next = trimmed({ ...standing, outcomes, settled_ms: nowMs }, nowMs);
  const [before, score] = [earnedLevel(standing, nowMs), scoreOf(next, nowMs)];
  if (kind === 'critical')
    return { ...next, level: lower(levelBelow(before), levelFor(score)), last_critical_ms: nowMs };
  const above = levelAbove(before);
  const mayRise = POINTS[kind] > 0 && nowMs >= mayRiseFromMs(standing, capDays);
  return above && mayRise && score >= THRESHOLDS[above]
    ? { ...next, level: above, last_escalation_ms: nowMs }
    : { ...next, level: lower(before, levelFor(score)) };
}

/** What drops off the list stays in the score. */
function trimmed(standing: Standing, nowMs: number): Standing {
  const [oldest, ...outcomes] = standing.outcomes;
  if (!oldest || outcomes.length < MAX_OUTCOMES) return standing;
  const earlier = {
    score: scoreOf({ ...standing, outcomes: [oldest] }, nowMs),
    aged: plus(standing.earlier.aged, POINTS[oldest.kind] / 2),
    at_ms: oldest.at_ms,
    fact_ms: Math.max(standing.earlier.fact_ms, oldest.fact_ms),
  };
  return { ...standing, earlier, outcomes };
}
