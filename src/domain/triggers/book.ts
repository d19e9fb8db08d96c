import { z } from 'zod';

import { domainSchema } from '../trust/levels.js';

/** What tells whether two requests are similar. */
const likenessSchema = z.object({
  action: z.string().nullable(),
  /** A hash of the workers and the scope, where those say all that is done, and the goal nothing. */
  recipe: z.string().nullable(),
  words: z.array(z.string()),
});
export type Likeness = z.infer<typeof likenessSchema>;

const requestSchema = z.object({
  plan_id: z.string(),
  at_ms: z.number(),
  likeness: likenessSchema,
  /** Where it left the branch that it started from. */
  tip: z.string(),
  /** The files and folders that commits had changed since the similar request before it. */
  touched: z.array(z.string()),
  domains: z.array(domainSchema),
  /** It was undone, or its trigger was deleted, so it counts towards no other. */
  is_spent: z.boolean(),
});

/** A plan that a user asked for, and that came out well. */
export type PastRequest = z.infer<typeof requestSchema>;

const patternSchema = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('rhythm'), every_hours: z.number() }),
  /** A folder ends in `/`. */
  z.object({ kind: z.literal('commits'), paths: z.array(z.string()) }),
  /** It is never due, until later requests show a pattern. */
  z.object({ kind: z.literal('irregular') }),
]);
export type TriggerPattern = z.infer<typeof patternSchema>;

const actionSchema = z.object({
  goal: z.string(),
  action: z.string().optional(),
  profile: z.string().optional(),
  settings: z.record(z.string(), z.unknown()),
  apply: z.boolean(),
});

/** The request that a trigger repeats. */
export type TriggerAction = z.infer<typeof actionSchema>;

/** Who is told that a trigger is due: its user, a server's log, or a place that could not run it. */
export type Channel = 'cli' | 'server' | `refusal ${string}`;

const triggerSchema = z.object({
  id: z.string(),
  likeness: likenessSchema,
  pattern: patternSchema,
  action: actionSchema,
  domains: z.array(domainSchema),
  confidence: z.number(),
  activations: z.int(),
  suppressed_count: z.int(),
  last_fired_ms: z.number().nullable(),
  /** Counts the times that it was run, answered or done by hand. Only one claim of a turn holds. */
  turn: z.int(),
  /** Its pattern is counted from this time, or from this commit of this branch. */
  since_ms: z.number(),
  anchor: z.string(),
  ref: z.string(),
  /** The clone in which it was last asked for or answered, at each seat. It comes before the book's. */
  places: z.record(z.string(), z.string()).optional(),
  /** The last plans that did its work, oldest first. */
  plans: z.array(z.string()),
  /** The occasion of which each channel was last told. */
  told: z.record(z.string(), z.string()),
});
export type Trigger = z.infer<typeof triggerSchema>;

export const bookSchema = z.object({
  user: z.string(),
  /** The project's folder at each seat that has made a request. */
  places: z.record(z.string(), z.string()),
  requests: z.array(requestSchema),
  triggers: z.array(triggerSchema),
});

/** The recent requests and the triggers of one user in one project. */
export type Book = z.infer<typeof bookSchema>;
