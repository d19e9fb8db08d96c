import { DAY_MS } from '../time.js';

import { z } from 'zod';

/** How often one worker's attempts passed, among those of about the same stated confidence. */
export const tallySchema = z.object({
  worker: z.string(),
  band: z.int(),
  passed: z.number(),
  total: z.number(),
});
export type WorkerTally = z.infer<typeof tallySchema>;

const BANDS = 5;
/** The stated confidence counts as this many attempts. */
const PRIOR_ATTEMPTS = 4;
const HALF_LIFE_MS = 30 * DAY_MS;

export const bandOf = (stated: number): number => Math.min(BANDS - 1, Math.floor(stated * BANDS));

/** What evidence of this age still counts for. */
export const fade = (ageMs: number): number => 0.5 ** (Math.max(0, ageMs) / HALF_LIFE_MS);

/** Adds to the tallies, which are kept by worker and band. */
export function addTally(
  tallies: Map<string, WorkerTally>,
  { worker, band, passed, total }: WorkerTally,
  weight = 1,
): void {
  const key = `${band} ${worker}`;
  const sum = tallies.get(key) ?? { passed: 0, total: 0 };
  tallies.set(key, {
    worker,
    band,
    passed: sum.passed + weight * passed,
    total: sum.total + weight * total,
  });
}

/** The chance that an attempt passes: the mean of a Beta prior at `stated`, after the worker's outcomes. */
export function calibrate(tallies: readonly WorkerTally[], worker: string, stated: number): number {
  const { passed = 0, total = 0 } =
    tallies.find((tally) => tally.worker === worker && tally.band === bandOf(stated)) ?? {};
  return (passed + PRIOR_ATTEMPTS * stated) / (total + PRIOR_ATTEMPTS);
}
