import { Unsound } from '../problem.js';
import type { PlanConfig } from '../settings/plan-config.js';
import type { Settings } from '../settings/schema.js';
import { listSome } from '../wording.js';
import { claimsOf, type Subplan } from '../work.js';
import { MENDABLE } from './escalation.js';
import type { Suspicion } from './findings.js';
import { enforced, forbiddenAmong } from './invariants.js';

// Layer 1: what is asked of a decision before anything is built on it.

export function fault(rule: string, message: string, confidence = MENDABLE): Suspicion {
  return { layer: 1, rule, stage: 'decision', message, confidence };
}

/** A stated 0 is still a doubt, which a person can settle, and no proof of a fault. */
const LEAST_STATED = 0.01;

/** The doubt about a decision whose own confidence is below the profile's threshold. */
export function doubtsOn(
  { settings, profile }: PlanConfig,
  what: string,
  confidence: number | undefined,
): Suspicion[] {
  const { confidence_threshold: threshold } = profile;
  const least = Math.max(confidence ?? 1, LEAST_STATED);
  if (!settings.prevention.decisions || least >= threshold) return [];
  return [
    fault(
      'confidence',
      `${what} has the confidence ${confidence}, below the profile's ${threshold}.`,
      least,
    ),
  ];
}

/** Refuses a proposed tree whose globs name nothing, or whose leaves could not do their work. */
export function checkSound(
  settings: Settings,
  idleGlobs: readonly string[],
  subplans: readonly Subplan[],
): void {
  if (!settings.prevention.decisions) return;
  if (idleGlobs.length > 0)
    throw new Unsound(
      'schema',
      `No file matches ${listSome(idleGlobs)}.`,
      'Name only paths that exist.',
    );
  const paths = subplans.flatMap((one) =>
    one.kind === 'leaf' ? [...one.files, ...claimsOf(one)] : [],
  );
  for (const invariant of enforced(settings, 'change')) {
    const forbidden = forbiddenAmong(invariant, paths);
    if (forbidden.length === 0) continue;
    const message = `The invariant "${invariant.name}" forbids a change to ${listSome(forbidden)}.`;
    throw new Unsound('invariant', message, 'Leave those out.');
  }
}

/** A scope that goes by rule mends itself: it does without the files that no worker could change. */
export function withoutForbidden<File extends { path: string }>(
  settings: Settings,
  all: readonly File[],
): { files: File[]; faults: Suspicion[] } {
  const invariants = settings.prevention.decisions ? enforced(settings, 'change') : [];
  if (invariants.length === 0) return { files: [...all], faults: [] };
  const [left, faults] = [new Set(all.map(({ path }) => path)), [] as Suspicion[]];
  for (const invariant of invariants) {
    const forbidden = forbiddenAmong(invariant, [...left]);
    for (const path of forbidden) left.delete(path);
    const message = `The scope leaves out ${listSome(forbidden)}, which the invariant "${invariant.name}" forbids to change.`;
    if (forbidden.length > 0) faults.push(fault('invariant', message));
  }
  return { files: all.filter(({ path }) => left.has(path)), faults };
}
