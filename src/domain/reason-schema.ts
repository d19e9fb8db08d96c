import { z } from 'zod';

import { exitCodes, type Reason, type ReasonCode } from './problem.js';

/** Apart from `problem.ts`, which every command loads, since not every command needs zod. */
export const reasonSchema = z.object({
  code: z.enum(Object.keys(exitCodes) as [ReasonCode, ...ReasonCode[]]),
  message: z.string(),
  hint: z.string(),
}) satisfies z.ZodType<Reason>;
