import { z } from 'zod';

import { agentFactSchemas } from '../agent/facts.js';
import { attemptInputSchema, attemptResultSchema } from '../attempt.js';
import { planFactSchema, type PlanFact } from '../facts.js';
import { requestSchema } from '../gate/request.js';
import { tierSchema } from '../gate/tier.js';
import { amountsSchema, gateVerdictSchema, violationSchema } from '../gate/verdicts.js';
import { recollectionSchema, reminderSchema } from '../memory/recall.js';
import { reasonSchema } from '../reason-schema.js';
import { backgroundSchema, briefSchema } from './briefing.js';
import { shipmentSchema } from './parcels.js';
import { taskSchemas } from './tasks.js';

// What a host and a node say to each other. docs/cluster-protocol.md tells it in order.

/** Raise it for a change that a node of an earlier release would misread. */
export const PROTOCOL = 2;

/** A node says that it lives this often, and is given up after that many beats of silence. */
export const BEATS_PER_LEASE = 6;

const token = z.string().regex(/^[\w-]{1,64}$/);

/** What waits in the work queue. It holds no work, so one that is stale or doubled does no harm. */
export const ticketSchema = z.object({
  protocol: z.int(),
  session: token,
  plan: token,
  /** That of the host which offers the job. */
  fence: z.int(),
  job: z.int(),
});
export type Ticket = z.infer<typeof ticketSchema>;

export const jobSchema = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('attempt'), input: attemptInputSchema }),
  z.object({ kind: z.literal('validation'), input: taskSchemas.validation.input }),
  z.object({ kind: z.literal('fixup'), input: taskSchemas.fixup.input }),
  z.object({ kind: z.literal('preflight'), input: taskSchemas.preflight.input }),
]);
export type Job = z.infer<typeof jobSchema>;

/** What work can have to tell. No answer, reservation or verdict of the queue is among it. */
const REPORTABLE = new Set<PlanFact['type']>([
  ...agentFactSchemas.map(({ shape }) => shape.type.value),
  'WORKER_RAN',
  'VALIDATION_RAN',
  'FIXUP_RAN',
  'FIXUP_DELETED',
  'NOTICE',
  'FINDING_RAISED',
  'INVARIANT_VIOLATED',
  'CALL_REFUSED',
]);
const reportedFacts = z.array(
  planFactSchema.refine(({ type }) => REPORTABLE.has(type), 'a node may not write this fact'),
);

export const attemptOutputSchema = z.object({ result: attemptResultSchema, facts: reportedFacts });

const outcomeSchema = z.discriminatedUnion('kind', [
  /** `output` is checked against the schema of the job's kind. */
  z.object({ kind: z.literal('done'), output: z.unknown() }),
  z.object({ kind: z.literal('failed'), reason: reasonSchema }),
  z.object({ kind: z.literal('tripped'), violation: violationSchema }),
  /** The node could not even begin, which is no fault of the job's. */
  z.object({ kind: z.literal('unfit'), cause: z.string() }),
  /** The host has asked for that or has fallen silent, or the node is leaving. */
  z.object({ kind: z.literal('stopped') }),
]);
export type Outcome = z.infer<typeof outcomeSchema>;

/** `claim` is the node's own token for this one try at the job. */
const caller = { fence: z.int(), job: z.int(), claim: token };

/** A job's turns are numbered, and each is sent until it is answered. Each brings the news so far. */
const turn = {
  ...caller,
  turn: z.int(),
  facts: reportedFacts,
  /** The texts that its facts refer to. */
  bodies: z.array(z.string()),
  shipment: shipmentSchema.nullable(),
};

const call = <Type extends string, Shape extends z.ZodRawShape>(
  type: Type,
  shape: Shape,
): z.ZodObject<{ type: z.ZodLiteral<Type> } & Shape> =>
  z.object({ type: z.literal(type), ...shape });

export const callSchema = z.discriminatedUnion('type', [
  /** `briefed` is the number of the brief that the node has. */
  call('CLAIM', { ...caller, node: z.string().max(200), briefed: z.int().nullable() }),
  call('ALIVE', caller),
  call('REPORT', turn),
  call('ROOM', turn),
  call('READ', { ...turn, body: z.string() }),
  call('RECALL', { ...turn, reminder: reminderSchema }),
  call('CONSULT', { ...turn, request: requestSchema }),
  call('RESERVE', { ...turn, request: requestSchema }),
  call('SETTLE', { ...turn, reservation: z.int(), used: amountsSchema, failed: z.boolean() }),
  call('END', { ...turn, outcome: outcomeSchema }),
]);
export type Call = z.infer<typeof callSchema>;
export type Turn = Extract<Call, { turn: number }>;

export const answerSchema = z.discriminatedUnion('kind', [
  z.object({
    kind: z.literal('assigned'),
    job: jobSchema,
    background: backgroundSchema,
    briefNumber: z.int(),
    /** Left out if the node has it. */
    brief: briefSchema.optional(),
    /** The place in the plan's bundles up to which the job needs them. */
    ground: z.int(),
    leaseMs: z.number(),
  }),
  z.object({ kind: z.literal('noted'), mustStop: z.boolean() }),
  z.object({ kind: z.literal('body'), text: z.string() }),
  z.object({ kind: z.literal('recalled'), entries: z.array(recollectionSchema) }),
  z.object({ kind: z.literal('room'), room: amountsSchema }),
  z.object({
    kind: z.literal('judged'),
    verdict: gateVerdictSchema,
    reservation: z
      .object({ id: z.int(), cost: amountsSchema, tier: tierSchema.optional() })
      .optional(),
  }),
  /** The budget is held by calls that may yet settle for less, so ask again. */
  z.object({ kind: z.literal('wait') }),
  /** The job is another's, or over. Nothing more of this claim counts. */
  z.object({ kind: z.literal('gone') }),
]);
export type Answer = z.infer<typeof answerSchema>;
export type Assignment = Extract<Answer, { kind: 'assigned' }>;

export const stopSchema = z.object({ type: z.literal('STOP'), fence: z.int(), job: z.int() });

/** A node's answer to a roll call. Every release has to read it, so it may only gain optional fields. */
export const nodeStatusSchema = z.object({
  name: z.string(),
  slots: z.int(),
  busy: z.int(),
  protocol: z.int().optional(),
});
export type NodeStatus = z.infer<typeof nodeStatusSchema>;

/** An event between a parent and a child, as outsiders see it. */
export const lifecycleEventSchema = z.object({
  type: z.enum(['RUN', 'SUSPEND', 'CANCEL', 'ADMIT', 'VERDICT', 'STOP', 'SUBMITTED', 'RESTED']),
  /** The ids of a session, a plan or a subplan. */
  from: z.string(),
  to: z.string(),
  /** The leaves that it is about, with the verdict on each or the status in which it rests. */
  leaves: z.array(z.object({ id: z.string(), status: z.string().optional() })),
});
export type LifecycleEvent = z.infer<typeof lifecycleEventSchema>;
