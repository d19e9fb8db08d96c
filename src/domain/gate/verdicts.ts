import { z } from 'zod';

/** What the ledger counts. */
export const amountsSchema = z
  .object({
    llm_tokens: z.number(),
    llm_cost_usd: z.number(),
    file_writes: z.number(),
    tool_calls: z.number(),
  })
  .partial();
export type Amounts = z.infer<typeof amountsSchema>;

const guardLevelSchema = z.enum(['global', 'action', 'plan', 'subplan', 'tool']);
export type GuardLevel = z.infer<typeof guardLevelSchema>;

export const violationSchema = z.object({
  /** Its key under `guards`, such as `budget.max_file_writes`. */
  guard: z.string(),
  level: guardLevelSchema,
  subplan_id: z.string().nullable(),
  /** The cap, or the entry of the denylist. */
  limit: z.union([z.number(), z.string()]),
  /** What the action would have come to, or what the entry matched. */
  observed: z.union([z.number(), z.string()]),
  action: z.string(),
  /** The command that would loosen the guard. */
  remedy: z.string(),
});
export type Violation = z.infer<typeof violationSchema>;

/** What a person is shown before they answer. */
export const reviewSchema = z.object({
  command: z.string().optional(),
  /** The start of those of a call that is no command. */
  arguments: z.string().optional(),
  diff: z.object({ base: z.string(), commit: z.string() }).optional(),
});

export const approvalSchema = reviewSchema.extend({
  /** Made from the exact action, so that an answer holds for no other. */
  id: z.string(),
  subplan_id: z.string().nullable(),
  summary: z.string(),
  /** What "approve all like this" covers. */
  kind: z.string(),
});
export type Approval = z.infer<typeof approvalSchema>;

export const answerSchema = z.object({
  approvals: z.array(z.string()),
  approved: z.boolean(),
  reason: z.string().nullable(),
  /** Also approves all of the same kind, now and later. */
  alike: z.boolean(),
  /** Tells a repeat of it, which must not reach the approval that is pending by then. */
  id: z.string().optional(),
});
export type Answer = z.infer<typeof answerSchema>;

export const gateVerdictSchema = z.discriminatedUnion('kind', [
  z.object({
    kind: z.literal('allow'),
    /** The one that it rests on, if any. */
    approval: z.string().optional(),
  }),
  z.object({ kind: z.literal('ask'), approval: approvalSchema }),
  z.object({ kind: z.literal('refuse'), reason: z.string() }),
  z.object({ kind: z.literal('halt'), violation: violationSchema }),
]);
export type GateVerdict = z.infer<typeof gateVerdictSchema>;
