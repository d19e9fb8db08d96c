import { z } from 'zod';

import { violationSchema } from './gate/verdicts.js';
import { reasonSchema } from './reason-schema.js';
import { validationSchema } from './settings/schema.js';
import { workerSchema } from './settings/workers.js';
import { changeSchema, failureSchema, leafSchema, splitSchema } from './work.js';

const lessonSchema = z.object({
  change: changeSchema.nullable(),
  failure: failureSchema.nullable(),
});

/** Plain data, so that an attempt can run in another process. */
export const attemptInputSchema = z.object({
  epoch: z.int(),
  base: z.string(),
  /** Unmerged changes of the leaf's group, which its workspace holds on top of `base`. */
  groundwork: z.array(changeSchema),
  leaf: leafSchema,
  worker: workerSchema,
  /** What the leaf's last attempt made, and why that was not accepted. */
  earlier: lessonSchema,
  /** The same for its last attempt that made a change, if that failed. */
  lesson: lessonSchema.nullable(),
  /** `scope.done_when`, as a validation. */
  goal: validationSchema.nullable(),
  checks: z.array(validationSchema),
  hasInvariants: z.boolean(),
  /** No attempt follows this one. */
  isLast: z.boolean(),
  timeoutSeconds: z.number(),
});
export type AttemptInput = z.infer<typeof attemptInputSchema>;

export const attemptResultSchema = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('changed'), change: changeSchema }),
  z.object({ kind: z.literal('unchanged') }),
  z.object({ kind: z.literal('failed'), failure: failureSchema, change: changeSchema.nullable() }),
  z.object({ kind: z.literal('split'), split: splitSchema }),
  z.object({ kind: z.literal('waiting') }),
  z.object({ kind: z.literal('halted'), violation: violationSchema }),
  z.object({ kind: z.literal('blocked'), reason: reasonSchema }),
  z.object({ kind: z.literal('stopped') }),
]);
export type AttemptResult = z.infer<typeof attemptResultSchema>;
