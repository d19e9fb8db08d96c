import { z } from 'zod';

import { agentFactSchemas } from './agent/facts.js';
import { correctionFactSchemas } from './correction/facts.js';
import { fact } from './fact.js';
import { tierChoiceSchema } from './gate/tier.js';
import { amountsSchema, answerSchema, approvalSchema, violationSchema } from './gate/verdicts.js';
import { memoryFactSchemas } from './memory/facts.js';
import { outlookSchema } from './prediction/outlook.js';
import { preventionFactSchemas } from './prevention/findings.js';
import { reasonSchema } from './reason-schema.js';
import { planConfigSchema } from './settings/plan-config.js';
import { choiceSchema } from './strategy/proposal.js';
import {
  batchSchema,
  changeSchema,
  failureSchema,
  keptSchema,
  leafSchema,
  landingSchema,
  splitSchema,
  stepSchema,
  subplanSchema,
} from './work.js';

/** Raise it for a change that an earlier release would misread, and keep reading the old form. */
export const FACT_VERSION = 1;

const run = {
  /** Null when the command was stopped. */
  exit_code: z.int().nullable(),
  duration_ms: z.number(),
  log: z.string().nullable(),
  /** Where it ran, on a cluster. */
  node: z.string().optional(),
};

/** The validations that were expected to fail, and pass from here on. */
const green = z.array(z.string());

/** On a cluster, tells the machine and the home on which `repository` is that path. */
const seat = z.string().optional();

/** The user who made it through a server. */
const owner = z.string().optional();

const planOutcomeSchema = z.enum(['applied', 'partial', 'unchanged', 'constrained', 'cancelled']);
export type PlanOutcome = z.infer<typeof planOutcomeSchema>;

export const planFactSchema = z.discriminatedUnion('type', [
  fact('PLAN_CREATED', {
    goal: z.string(),
    session_id: z.string(),
    repository: z.string().nullable(),
    seat,
    owner,
    config: planConfigSchema,
    /** The trigger that made it. With `unasked`, no person confirmed that. */
    trigger: z.object({ id: z.string(), unasked: z.boolean() }).optional(),
    /** The plan whose left-over work this one takes up. */
    follows: z
      .object({
        plan_id: z.string(),
        files: z.array(z.string()),
        tasks: z.array(z.string()),
        steps: z.array(stepSchema),
        /** The tree that a correction has made for it, and those of its leaves that are done. */
        subplans: z.array(subplanSchema).optional(),
        kept: z.array(keptSchema).optional(),
        /** The `after` step, where corrections have changed it. */
        after: z.array(leafSchema).optional(),
      })
      .nullable(),
  }),
  fact('PLAN_CONFIGURED', { config: planConfigSchema }),
  /** `plan apply` lifts `--no-apply` while the plan runs. */
  fact('HOLD_LIFTED', {}),
  fact('PLAN_LINKED', { session_id: z.string(), repository: z.string().nullable(), seat }),
  fact('PLAN_ACTIVATED', {
    /** It is to wait once its tree is built. */
    strategy_only: z.literal(true).optional(),
    /** Its host is a program with services or tools of its own. */
    by_program: z.literal(true).optional(),
  }),
  fact('PLAN_SUSPENDED', { reason: reasonSchema }),
  fact('PLAN_ERRORED', { reason: reasonSchema }),
  fact('PLAN_TERMINATED', { outcome: planOutcomeSchema, reason: reasonSchema.nullable() }),
  /** What is not yet applied is merged and validated again. With `anew`, the tree is built again. */
  fact('PLAN_REBASED', { base: z.string(), anew: z.boolean() }),
  /** Open leaves start again from the first worker. */
  fact('WORKERS_REPLACED', {}),
  fact('PLAN_PRUNED', {}),
  fact('NOTICE', { message: z.string() }),

  /** Says that the host was still at work, where no other fact has for a while. */
  fact('CLOCK_TICKED', {}),

  fact('GUARD_TRIGGERED', violationSchema.shape),
  fact('APPROVAL_REQUESTED', approvalSchema.shape),
  fact('APPROVAL_ANSWERED', answerSchema.shape),
  /** One that the next checkpoint counts. */
  fact('DECISION_TAKEN', {}),
  /** Where a tool or a kind of worker runs from here on. */
  fact('TIER_CHOSEN', tierChoiceSchema.shape),
  /** The worst case of a call that is about to start. A model's has no `tool`. It uses up `approval`. */
  fact('BUDGET_RESERVED', {
    tool: z.string().nullable(),
    amounts: amountsSchema,
    approval: z.string().nullable(),
  }),
  /** `reservation` is the `seq` of that fact. */
  fact('BUDGET_SETTLED', { reservation: z.int(), amounts: amountsSchema, failed: z.boolean() }),
  fact('CALL_REFUSED', { reason: z.string() }),

  fact('STRATEGIZE_STARTED', {}),
  /** What the strategist chose for the plan, or for one `area` of it, as `settings` and in words. */
  fact('STRATEGY_PROPOSED', {
    area: z.string().nullable(),
    choices: z.array(choiceSchema),
    settings: z.record(z.string(), z.unknown()),
  }),
  fact('SUBPLANS_ADDED', { subplans: z.array(subplanSchema) }),
  /** `tree` is that of `base`. It tells the same project in another folder. */
  fact('STRATEGIZE_COMPLETE', { base: z.string(), ref: z.string(), tree: z.string().optional() }),

  fact('EXECUTE_STARTED', {}),
  fact('COMMANDS_CHECKED', {}),
  fact('BASELINE_PASSED', { green }),
  fact('PILOT_REQUESTED', { size: z.int() }),
  fact('PILOT_CHOSEN', { leaves: z.array(z.string()) }),
  fact('CHANGES_MERGED', { ...batchSchema.shape, head: z.string(), green }),
  fact('FIXUP_RAN', run),
  fact('FIXUP_DELETED', { paths: z.array(z.string()) }),
  fact('VALIDATION_RAN', {
    ...run,
    name: z.string(),
    stage: z.enum(['baseline', 'goal', 'leaf', 'group', 'merge', 'final']),
    required: z.boolean(),
    /** 0 for the first run. */
    retry: z.int(),
  }),
  /** Every leaf that has not ended is cancelled. */
  fact('WORK_CANCELLED', {}),
  fact('SUBPLANS_REOPENED', { leaves: z.array(z.string()) }),
  /** The rejected changes of these leaves have had their second chance. */
  fact('CHANGES_RECONSIDERED', { leaves: z.array(z.string()) }),
  /** A `final` validation failed, and its output points to these leaves. */
  fact('RESULT_REJECTED', { leaves: z.array(z.string()) }),
  fact('EXECUTE_COMPLETE', {}),

  fact('SUBPLAN_STARTED', { title: z.string() }),
  fact('ATTEMPT_STARTED', { epoch: z.int(), worker: z.int(), base: z.string() }),
  fact('WORKER_RAN', { ...run, name: z.string() }),
  fact('ATTEMPT_FAILED', { failure: failureSchema, change: changeSchema.nullable() }),
  /** It is made, and has yet to pass the gate. */
  fact('CHANGE_HELD', { change: changeSchema }),
  fact('CHANGE_SUBMITTED', { change: changeSchema }),
  fact('CHANGE_REJECTED', { failure: failureSchema, by: z.enum(['leaf', 'merge']) }),
  fact('CHANGE_OUTDATED', { why: z.string(), path: z.string().nullable() }),
  fact('LEAF_SPLIT', splitSchema.shape),
  fact('SUBPLAN_SUSPENDED', {}),
  fact('SUBPLAN_CANCELLED', {}),
  fact('SUBPLAN_FAILED', { title: z.string(), error: z.string() }),
  fact('SUBPLAN_COMPLETE', { title: z.string(), outcome: z.enum(['completed', 'unchanged']) }),

  ...agentFactSchemas,
  ...correctionFactSchemas,
  ...preventionFactSchemas,
  ...memoryFactSchemas,
  fact('OUTLOOK_SET', outlookSchema.shape),

  fact('APPLY_STARTED', {}),
  fact('APPLY_INTENDED', { landing: landingSchema }),
  fact('APPLY_ABANDONED', {}),
  fact('APPLY_COMPLETE', { commit: z.string(), kept: z.array(z.string()) }),
  /** The first so many `batches`, which end in the plan's `head`, are to land as commits on `base`. */
  fact('PIECE_INTENDED', {
    landing: landingSchema,
    base: z.string(),
    head: z.string(),
    batches: z.int(),
    /** The branch holds other work too, which the head lacks. */
    strays: z.boolean(),
  }),
  fact('PIECE_ABANDONED', {}),
  fact('PIECE_APPLIED', { commit: z.string(), kept: z.array(z.string()) }),
  /** How a `plan apply --ready` ended. */
  fact('PIECE_ANSWERED', { request: z.string(), refusal: reasonSchema.nullable() }),
  fact('UNDO_INTENDED', { landing: landingSchema }),
  fact('UNDO_COMPLETE', { commit: z.string() }),
  fact('FOLLOW_UP_CREATED', { plan_id: z.string() }),

  /** A user's own event. Subscribers see its `type` and `data` in place of this wrapping. */
  fact('EVENT_PUBLISHED', { id: z.string(), type: z.string(), data: z.unknown() }),
]);
export type PlanFact = z.infer<typeof planFactSchema>;
export type FactOf<Type extends PlanFact['type']> = Extract<PlanFact, { type: Type }>;

export const sessionFactSchema = z.discriminatedUnion('type', [
  fact('SESSION_STARTED', {
    profile: z.string().nullable(),
    repository: z.string().nullable(),
    seat,
    /** Made for a plan that was given no session. It ends with its plans. */
    implicit: z.boolean(),
    owner,
    /** Until then it outlasts its plans, so that a caller can add to it. */
    kept_until: z.string().optional(),
  }),
  fact('SESSION_SUSPENDED', {}),
  fact('SESSION_RESUMED', {}),
  fact('SESSION_STOPPED', {}),
]);
export type SessionFact = z.infer<typeof sessionFactSchema>;

export type Fact = PlanFact | SessionFact;

/** A fact in its place in the journal. `seq` counts from 1 in each plan or session. */
export interface Entry<F extends Fact = Fact> {
  seq: number;
  timeMs: number;
  fact: F;
}
