import { z } from 'zod';

import { outputWithin, worstCase } from '../agent/money.js';
import { suspicionSchema } from '../prevention/findings.js';
import { domainSchema } from '../trust/levels.js';
import { leafSchema } from '../work.js';
import { needSchema } from './tier.js';
import { amountsSchema, reviewSchema, violationSchema, type Amounts } from './verdicts.js';

const texts = z.array(z.string()).readonly();

/** How an action is put to a person. */
const questionSchema = reviewSchema.extend({
  /** The names by which a profile can ask for it. The first that it does ask for is its kind. */
  topics: texts,
  /** Tells it from every other action of its leaf. */
  identity: z.string(),
});
export type Question = z.infer<typeof questionSchema>;

/** What the machine on which an action would run has against it. */
const sightingSchema = z.object({
  denied: violationSchema.nullable(),
  /** No sandbox works there. */
  isExposed: z.boolean(),
  /** An image for VMs is built there. */
  hasImage: z.boolean().optional(),
});
export type Sighting = z.infer<typeof sightingSchema>;

/** A call of a model, whose reply may have from `least` to `most` tokens. */
const stretchSchema = z.object({
  inputTokens: z.number(),
  least: z.number(),
  most: z.number(),
  rates: z.object({ inputUsd: z.number(), outputUsd: z.number() }),
});
export type Stretch = z.infer<typeof stretchSchema>;

const additionSchema = z.object({
  path: z.string(),
  lines: z.array(z.object({ number: z.int().nullable(), text: z.string() })),
});

/** An action, as the gate sees it. It is plain data, so that a node can put it to the host. */
export const requestSchema = z.object({
  leaf: leafSchema.nullable(),
  /** What it does, for a person. */
  summary: z.string(),
  /** The tool that it calls or counts as. */
  tool: z.string().optional(),
  /** The domain of trust that it is in. */
  domain: domainSchema.optional(),
  /** The tool or the kind of worker that it sets going, and what that needs to run. */
  runs: z.object({ subject: z.string(), need: needSchema }).optional(),
  commands: texts.optional(),
  /** An agent chose the commands, and not the user. */
  isChosen: z.boolean().optional(),
  paths: texts.optional(),
  /** The most that it can use. With `stretch`, that is fitted to what is left when it is judged. */
  cost: amountsSchema.optional(),
  stretch: stretchSchema.optional(),
  /** A checkpoint counts it. */
  isDecision: z.boolean().optional(),
  question: questionSchema.optional(),
  /** Why it is not the leaf's to do. */
  objection: z.string().optional(),
  /** What was found against it before it came to the gate. */
  suspicions: z.array(suspicionSchema).readonly().optional(),
  /** For an agent's call: whether it changes nothing, the files that it writes, and the lines that it adds. */
  isReadOnly: z.boolean().optional(),
  writes: texts.optional(),
  additions: z.array(additionSchema).readonly().optional(),
  /** It is a call of the last level of sub-agents. */
  isLastLevel: z.boolean().optional(),
  /** It asks under every profile. */
  needsPerson: z.boolean().optional(),
  /** What would be put to a person is refused. */
  cannotWait: z.boolean().optional(),
  /** That of the node where it would run. Without one, it runs on the gate's own machine. */
  sighting: sightingSchema.optional(),
});
export type Request = z.infer<typeof requestSchema>;

/** The worst case of the longest reply that `room` pays for, or of the shortest that is of any use. */
export function costWithin({ inputTokens, least, most, rates }: Stretch, room: Amounts): Amounts {
  const affordable = outputWithin(room, inputTokens, rates);
  return worstCase(inputTokens, Math.max(least, Math.min(most, affordable)), rates);
}
