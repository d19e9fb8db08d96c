import { z } from 'zod';

import { tallySchema, type WorkerTally } from './calibration.js';

/** What went wrong with one file. */
export interface Mishap {
  path: string;
  worker: string;
  /** `merge`: the merge queue turned its change down. */
  kind: 'attempt' | 'merge' | 'correction';
  message: string;
}

/** What a plan at rest can teach later ones. It is cached with the plan's report. */
export interface Experience {
  at_ms: number;
  tree: string | null;
  action: string | null;
  workers: string[];
  mishaps: Mishap[];
  /** No mishap is left out. */
  is_whole: boolean;
  /** The files that it was warned of for nothing. */
  cleared: string[];
  tallies: WorkerTally[];
  /** Why its strategy was revised. */
  revisions: string[];
}

/** What a plan takes from earlier ones, besides warnings. */
export const outlookSchema = z.object({
  /** The leaves whose first change is tried alone. */
  doubted: z.array(z.string()),
  /** How many changes like its others have passed. Its batches start as large as if they were its own. */
  passed: z.number(),
  tallies: z.array(tallySchema),
});
export type Outlook = z.infer<typeof outlookSchema>;
