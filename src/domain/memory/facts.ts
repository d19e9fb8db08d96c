import { z } from 'zod';

import { fact } from '../fact.js';

const ids = z.array(z.string());

/** What passes between a plan and memory. Only the host writes these, and they hold no entry's text. */
export const memoryFactSchemas = [
  /** These entries went into a prompt. */
  fact('MEMORY_RECALLED', { entries: ids, procedures: ids }),
  /** Memory has taken in what the fact at `of` has to teach. */
  fact('MEMORY_UPDATED', { of: z.int(), learned: ids, demoted: ids, dropped: ids }),
] as const;
