import { z } from 'zod';

import { suspicionSchema } from './prevention/findings.js';
import { workerSchema } from './settings/workers.js';

const node = { id: z.string(), parent: z.string().nullable(), title: z.string() };

const groupSchema = z.object({ ...node, kind: z.literal('group') });

/** Paths that a leaf may create, and the input that they come from. One may hold `*` or end in `/`. */
const productSchema = z.object({ input: z.string().nullable(), outputs: z.array(z.string()) });
export type Product = z.infer<typeof productSchema>;

export const stepSchema = z.enum(['before', 'after']);
export type Step = z.infer<typeof stepSchema>;

export const failureSchema = z.object({
  kind: z.enum([
    'worker',
    'timeout',
    'scope',
    'goal',
    'validation',
    'invariant',
    'rejected',
    'system',
  ]),
  message: z.string(),
  /** The telling lines of the output. */
  excerpt: z.string(),
  /** The body that holds the whole output. */
  log: z.string().nullable(),
});
export type Failure = z.infer<typeof failureSchema>;

/** The work between two commits. */
export const rangeSchema = z.object({ base: z.string(), commit: z.string() });
export type Range = z.infer<typeof rangeSchema>;

/** What a corrected leaf's workspace holds, where that is not just the plan's head. */
const startSchema = z.discriminatedUnion('kind', [
  /** Finished work, which may well meet the leaf's goal and is to be changed all the same. */
  z.object({ kind: z.literal('on_top') }),
  /** The head without these changes, which are on the branch. Each was applied as part of its `head`. */
  z.object({ kind: z.literal('undo'), changes: z.array(rangeSchema.extend({ head: z.string() })) }),
]);
export type Start = z.infer<typeof startSchema>;

export const leafSchema = z.object({
  ...node,
  kind: z.literal('leaf'),
  files: z.array(z.string()),
  products: z.array(productSchema),
  /** Its folder, or the group that its task names. A step has none. */
  group: z.string().nullable(),
  /** The entry of the task list that it stands for. */
  task: z.object({ id: z.string(), prompt: z.string() }).nullable(),
  /** A step is a leaf with no files, whose worker is the step's command. */
  step: stepSchema.nullable(),
  /** The leaves that must be merged before this one starts. */
  needs: z.array(z.string()),
  /** The estimated work, in no particular unit. */
  weight: z.number(),
  /** Risky leaves run one at a time. */
  risky: z.boolean(),
  /** The plan's only leaf, which stands for the whole repository and may create any file. */
  unbounded: z.boolean(),
  /** For a part of a leaf that split itself: what that leaf's agent asked of it. */
  instructions: z.string().optional(),
  /** The validation of the whole result that it is there to mend, how that failed, and what it may write. */
  repair: z
    .object({ validation: z.string(), failure: failureSchema, paths: z.array(z.string()) })
    .optional(),
  /** What corrections have given it: workers in place of the plan's, and words for them. */
  workers: z.array(workerSchema).optional(),
  guidance: z.array(z.string()).optional(),
  start: startSchema.optional(),
  /** A person's change, which no worker adds to. It stands in place of the `start`. */
  by_hand: rangeSchema.optional(),
  /** The leaf whose work it changes. Their files are counted once, for that one. */
  amends: z.string().optional(),
});

/** A node of the plan's tree, as Strategize made it. A parent is listed before its children. */
export const subplanSchema = z.discriminatedUnion('kind', [groupSchema, leafSchema]);
export type Subplan = z.infer<typeof subplanSchema>;
export type Leaf = z.infer<typeof leafSchema>;

export function leafIdsAmong(subplans: readonly Subplan[]): string[] {
  return subplans.flatMap(({ kind, id }) => (kind === 'leaf' ? id : []));
}

/** The paths and patterns that a leaf may write besides its files. */
export function claimsOf({ products, repair }: Pick<Leaf, 'products' | 'repair'>): string[] {
  return repair?.paths ?? products.flatMap(({ outputs }) => outputs);
}

/** A leaf hands some of its files to new leaves. */
export const splitSchema = z.object({
  reason: z.string(),
  confidence: z.number().optional(),
  kept: leafSchema,
  added: z.array(subplanSchema),
});
export type Split = z.infer<typeof splitSchema>;

/** One file's part in a command: what `{original}`, `{file}` and `{output}` stand for. */
const subjectSchema = z.object({
  original: z.string().nullable(),
  /** As it is called now. Null once it is deleted. */
  file: z.string().nullable(),
  output: z.string().nullable(),
});
export type Subject = z.infer<typeof subjectSchema>;

export const pathsSchema = z.object({
  subjects: z.array(subjectSchema),
  outputs: z.array(z.string()),
});
export type Paths = z.infer<typeof pathsSchema>;

/** An attempt's result: one commit on a base, and the leaf's paths as it leaves them. */
export const changeSchema = pathsSchema.extend({
  base: z.string(),
  commit: z.string(),
  /** The commit that holds the leaf's originals, where `base` does not. */
  originals: z.string().optional(),
  /** How many paths it adds, changes or deletes. */
  writes: z.int(),
  /** Of a leaf with several files, how many it leaves as they were, with no output. */
  skipped: z.int(),
  /** The files that it deletes, and does not rename. */
  deletions: z.array(z.string()),
  /** The invariants that it breaks. It passes the gate only if a person waives them. */
  breaches: z.array(suspicionSchema).optional(),
});
export type Change = z.infer<typeof changeSchema>;

export interface LeafChange extends Change {
  leafId: string;
}

/** A finished leaf of another tree, with the change that it made there, if any. */
export const keptSchema = z.object({ id: z.string(), change: changeSchema.nullable() });
export type Kept = z.infer<typeof keptSchema>;

/** Changes that entered the head together: a commit for each, and one more if `fixup` changed anything. */
export const batchSchema = z.object({ leaves: z.array(z.string()), fixed: z.boolean() });
export type Batch = z.infer<typeof batchSchema>;

/** A failure that no command's output explains. */
export function plainFailure(kind: Failure['kind'], message: string): Failure {
  return { kind, message, excerpt: '', log: null };
}

export function describeFailure({ message, excerpt }: Failure): string {
  return excerpt ? `${message}\n${excerpt}` : message;
}

const branchSchema = z.object({
  name: z.string(),
  commit: z.string(),
  /** The branches that it is stacked on. */
  on: z.array(z.string()),
});
export type Branch = z.infer<typeof branchSchema>;

/** The intent to move a branch. `from` is null for a branch that does not exist yet. */
export const landingSchema = z.object({
  ref: z.string(),
  from: z.string().nullable(),
  to: z.string(),
  /** Under `apply.split`, the new branches. `ref` is the last of them. */
  branches: z.array(branchSchema).optional(),
});
export type Landing = z.infer<typeof landingSchema>;

export type LandingResult =
  /** `kept` lists files that the user edited half-way through, which were left as they are. */
  { kind: 'landed'; kept: string[] } | { kind: 'missed' } | { kind: 'blocked'; obstacle: string };

/** A landing is missed if its branch has moved, and one that always moves must not hold a command for ever. */
export const MAX_LANDING_TRIES = 5;

/** What the merge queue decides about a change. */
export type Verdict =
  | { kind: 'merged' }
  /** `by` tells a leaf validation's word on the change itself from one on it in its place. */
  | { kind: 'rejected'; failure: Failure; by: 'leaf' | 'merge' }
  /** It is kept, and waits for another change of its group that was sent back. */
  | { kind: 'deferred' }
  /** Nothing is wrong with it alone, but it does not go with the head. `path` is what conflicts. */
  | { kind: 'outdated'; why: string; path: string | null };

export interface Judgement {
  leafId: string;
  verdict: Verdict;
}
