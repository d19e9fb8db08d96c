import { must } from '../collections.js';
import { DAY_MS, HOUR_MS } from '../time.js';
import { count, listSome } from '../wording.js';
import type { PastRequest, Trigger, TriggerPattern } from './book.js';

/** A rhythm has this share of its gaps within this much of their median. */
const [STEADY_SHARE, TOLERANCE] = [2 / 3, 0.25];
const MAX_TOUCHED = 32;

/** When these requests came. They are in order, and at least three. */
export function patternOf(requests: readonly PastRequest[]): TriggerPattern {
  const later = requests.slice(1);
  const every_hours = rhythmOf(later.map(({ at_ms }, at) => at_ms - must(requests[at]).at_ms));
  if (every_hours) return { kind: 'rhythm', every_hours };
  const common = must(later[0]).touched.filter((path) =>
    later.every(({ touched }) => touched.includes(path)),
  );
  const paths = common.filter((path) => !common.some((one) => one !== path && covers(path, one)));
  return paths.length > 0 ? { kind: 'commits', paths } : { kind: 'irregular' };
}

/** From a day up it is whole days, so that it stays at its time of day. */
function rhythmOf(gapsMs: readonly number[]): number | null {
  const sorted = gapsMs.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  const medianMs = (must(sorted[Math.floor(middle)]) + must(sorted[Math.ceil(middle)])) / 2;
  const steady = gapsMs.filter((gapMs) => Math.abs(gapMs - medianMs) <= medianMs * TOLERANCE);
  if (steady.length < gapsMs.length * STEADY_SHARE) return null;
  if (medianMs >= DAY_MS * (1 - TOLERANCE)) return Math.round(medianMs / DAY_MS) * 24;
  return medianMs >= HOUR_MS * (1 - TOLERANCE) ? Math.round(medianMs / HOUR_MS) : null;
}

export function covers(pattern: string, path: string): boolean {
  return pattern.endsWith('/') ? path.startsWith(pattern) : path === pattern;
}

/** The files with the folders above them. Of too many, the deepest are left out. */
export function touchedBy(files: readonly string[]): string[] {
  const touched = new Set<string>();
  let deeper = files.map((file) => file.split('/'));
  for (let depth = 1; deeper.length > 0; depth++) {
    for (const parts of deeper) {
      touched.add(parts.slice(0, depth).join('/') + (parts.length > depth ? '/' : ''));
      if (touched.size === MAX_TOUCHED) return [...touched];
    }
    deeper = deeper.filter((parts) => parts.length > depth);
  }
  return [...touched];
}

/** The last beat of its rhythm that has come, or its start. Beats that were missed do not add up. */
export function lastBeatMs({ pattern, since_ms }: Trigger, nowMs: number): number {
  if (pattern.kind !== 'rhythm' || nowMs < since_ms) return since_ms;
  return nowMs - ((nowMs - since_ms) % (pattern.every_hours * HOUR_MS));
}

/** When its rhythm makes it due, if it has one. */
export function dueFromMs({ pattern, since_ms }: Trigger): number | null {
  return pattern.kind === 'rhythm' ? since_ms + pattern.every_hours * HOUR_MS : null;
}

/** One that is due and gets no answer is suggested again at its next beat, or the next day. */
export function occasionOf(trigger: Trigger, nowMs: number): string {
  const isRhythm = trigger.pattern.kind === 'rhythm';
  return `${trigger.turn} ${isRhythm ? lastBeatMs(trigger, nowMs) : Math.floor(nowMs / DAY_MS)}`;
}

export function patternText(pattern: TriggerPattern): string {
  if (pattern.kind === 'irregular') return 'at no regular time';
  if (pattern.kind === 'commits') return `after commits to ${listSome(pattern.paths, 3)}`;
  const { every_hours: hours } = pattern;
  const span = hours % 24 === 0 ? count(hours / 24, 'day') : count(hours, 'hour');
  return `every ${span.replace(/^1 /, '')}`;
}
