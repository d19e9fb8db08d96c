import { sum } from '../../domain/collections.js';
import { numberText } from '../../domain/views/amounts.js';
import type { Standing } from '../../domain/views/standings.js';
import type { TreeNode } from '../../index.js';
import type { Colour, Paint } from '../text/paint.js';

/** How many leaves stand each way. */
export type Tally = Partial<Record<Standing, number>>;

/** For a terminal, and for a drawing. What needs a person comes first, so it is never cut off. */
export const LOOKS: Record<Standing, { colour: Colour; ink: string; wash: string }> = {
  failed: { colour: 'red', ink: '#cf222e', wash: '#ffebe9' },
  halted: { colour: 'yellow', ink: '#bf3989', wash: '#ffeff7' },
  asking: { colour: 'yellow', ink: '#9a6700', wash: '#fff8c5' },
  running: { colour: 'cyan', ink: '#0969da', wash: '#ddf4ff' },
  merging: { colour: 'cyan', ink: '#8250df', wash: '#fbefff' },
  paused: { colour: 'yellow', ink: '#7d6b3a', wash: '#f5f0dc' },
  queued: { colour: 'dim', ink: '#6e7781', wash: '#f6f8fa' },
  changed: { colour: 'green', ink: '#1a7f37', wash: '#dafbe1' },
  unchanged: { colour: 'green', ink: '#3d7f7a', wash: '#e3f5f3' },
  cancelled: { colour: 'dim', ink: '#424a53', wash: '#eaeef2' },
};
const BY_URGENCY = Object.keys(LOOKS) as Standing[];

/** A server of an earlier release sends only the state. */
export function standingOf({ standing, state, outcome }: TreeNode): Standing {
  if (standing) return standing;
  if (state === 'TERMINATED') return outcome === 'completed' ? 'changed' : (outcome as Standing);
  const byState = { CREATE: 'queued', ACTIVE: 'running', SUSPENDED: 'paused', ERRORED: 'failed' };
  return byState[state] as Standing;
}

export function sumOf(tallies: readonly Tally[]): Tally {
  const total: Tally = {};
  for (const tally of tallies)
    for (const standing of Object.keys(tally) as Standing[])
      total[standing] = (total[standing] ?? 0) + (tally[standing] ?? 0);
  return total;
}

export function partsOf(tally: Tally): [Standing, number][] {
  return BY_URGENCY.filter((one) => tally[one]).map((one) => [one, tally[one] ?? 0]);
}

export function amountOf(tally: Tally, standings: readonly Standing[] = BY_URGENCY): number {
  return sum(standings, (standing) => tally[standing] ?? 0);
}

/** The standing that gives a row its colour. */
export function leadOf(tally: Tally): Standing {
  return BY_URGENCY.find((standing) => tally[standing]) ?? 'queued';
}

/** "2 failed, 1,200 changed". */
export function tallyText(tally: Tally, paint: Paint = (_, text) => text): string {
  return partsOf(tally)
    .map(([standing, amount]) => paint(LOOKS[standing].colour, `${numberText(amount)} ${standing}`))
    .join(', ');
}
