import { z } from 'zod';

import { validationSchema } from '../settings/schema.js';
import { failureSchema, leafSchema, pathsSchema } from '../work.js';

/** Paths, and the commit that holds their originals. `originals` takes the place of `base`. */
const basedPathsSchema = pathsSchema.extend({ base: z.string(), originals: z.string().optional() });
export type BasedPaths = z.infer<typeof basedPathsSchema>;

/** Validations, and what they are to judge. */
const hearingSchema = z.object({
  stage: z.enum(['baseline', 'goal', 'leaf', 'group', 'merge', 'final']),
  validations: z.array(validationSchema).readonly(),
  changes: z.array(basedPathsSchema).readonly(),
  about: z.object({ leaf: leafSchema.optional(), group: z.string().nullish() }).optional(),
  /** The names of the validations whose failure is expected, and so objects to nothing. */
  tolerated: z.array(z.string()).optional(),
});
export type Hearing = z.infer<typeof hearingSchema>;

const objectionSchema = z.object({
  /** The name of the validation that failed. */
  name: z.string(),
  output: z.string(),
  failure: failureSchema,
  /** The place of its hearing among those that were held. */
  hearing: z.int().optional(),
});
export type Objection = z.infer<typeof objectionSchema>;

/** The work in a workspace that belongs to no attempt. It is plain data, so that a node can do it. */
export const taskSchemas = {
  validation: {
    input: z.object({ commit: z.string(), hearings: z.array(hearingSchema).readonly() }),
    /** `green` are the tolerated validations that passed. */
    output: z.object({ objection: objectionSchema.nullable(), green: z.array(z.string()) }),
  },
  /** `merged` is `changes` on top of `onto`, and `name` the ref to move. */
  fixup: {
    input: z.object({
      onto: z.string(),
      merged: z.string(),
      changes: z.array(basedPathsSchema).readonly(),
      name: z.string(),
    }),
    /** `head` is the merged commit, or one on it that holds what the fixup did. */
    output: z.object({ head: z.string(), objection: objectionSchema.nullable() }),
  },
  /** Checks that the plan's commands exist and, `withWorkers`, that its models and agents answer. */
  preflight: {
    input: z.object({ base: z.string(), withWorkers: z.boolean() }),
    output: z.object({ objection: objectionSchema.nullable() }),
  },
};

export type TaskKind = keyof typeof taskSchemas;
export type TaskInput<Kind extends TaskKind> = z.infer<(typeof taskSchemas)[Kind]['input']>;
export type TaskOutput<Kind extends TaskKind> = z.infer<(typeof taskSchemas)[Kind]['output']>;
