import { z } from 'zod';

import { correctionSchema } from './correction/correction.js';
import { isCustomEvent } from './events.js';
import { answerSchema } from './gate/verdicts.js';
import { reasonSchema } from './reason-schema.js';

/** What any process may ask of a plan. The plan's host carries it out. */
export const planCommandSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('SUSPEND'), reason: reasonSchema }),
  z.object({ type: z.literal('CANCEL') }),
  /** Lifts `--no-apply`. */
  z.object({ type: z.literal('RELEASE') }),
  z.object({ type: z.literal('APPLY_READY'), request: z.string() }),
  z.object({ type: z.literal('ANSWER'), answer: answerSchema }),
  z.object({ type: z.literal('CORRECT'), correction: correctionSchema }),
  z.object({ type: z.literal('DISMISS'), finding: z.string(), reason: z.string().nullable() }),
  z.object({ type: z.literal('REOPEN'), leaves: z.array(z.string()) }),
  z.object({
    type: z.literal('PUBLISH'),
    event: z
      .object({ id: z.string(), type: z.string(), data: z.unknown() })
      .refine(isCustomEvent, 'no user may publish this event'),
  }),
]);
export type PlanCommand = z.infer<typeof planCommandSchema>;
