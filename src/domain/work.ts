import { z } from 'zod';

const node = { id: z.string(), parent: z.string().nullable(), title: z.string() };

const groupSchema = z.object({ ...node, kind: z.literal('group') });

const leafSchema = z.object({
  ...node,
  kind: z.literal('leaf'),
  files: z.array(z.string()),
  /** The leaves that must be merged before this one starts. */
  needs: z.array(z.string()),
  /** The estimated work, in no particular unit. */
  weight: z.number(),
  /** Risky leaves run one at a time. */
  risky: z.boolean(),
  /** The plan's only leaf, which stands for the whole repository and may create any file. */
  unbounded: z.boolean(),
});

/** A node of the plan's tree, as Strategize made it. A parent is listed before its children. */
export const subplanSchema = z.discriminatedUnion('kind', [groupSchema, leafSchema]);
export type Subplan = z.infer<typeof subplanSchema>;
export type Leaf = z.infer<typeof leafSchema>;

/** An attempt's result: one commit on a base. */
export const changeSchema = z.object({
  base: z.string(),
  commit: z.string(),
  /** The leaf's files as they are now called. Deleted ones are left out. */
  files: z.array(z.string()),
  /** How many paths it adds, changes or deletes. */
  writes: z.int(),
});
export type Change = z.infer<typeof changeSchema>;

export const failureSchema = z.object({
  kind: z.enum(['worker', 'timeout', 'scope', 'validation', 'system']),
  message: z.string(),
  /** The telling lines of the output. */
  excerpt: z.string(),
  /** The body that holds the whole output. */
  log: z.string().nullable(),
});
export type Failure = z.infer<typeof failureSchema>;

/** A failure that no command's output explains. */
export function plainFailure(kind: Failure['kind'], message: string): Failure {
  return { kind, message, excerpt: '', log: null };
}

export function describeFailure({ message, excerpt }: Failure): string {
  return excerpt ? `${message}\n${excerpt}` : message;
}

/** The intent to move a branch. `from` is null for a branch that does not exist yet. */
export const landingSchema = z.object({
  ref: z.string(),
  from: z.string().nullable(),
  to: z.string(),
});
export type Landing = z.infer<typeof landingSchema>;

export type LandingResult =
  /** `kept` lists files that the user edited half-way through, which were left as they are. */
  { kind: 'landed'; kept: string[] } | { kind: 'missed' } | { kind: 'blocked'; obstacle: string };

/** What the merge queue decides about a change. */
export type Verdict =
  | { kind: 'merged' }
  | { kind: 'rejected'; failure: Failure }
  /** Nothing is wrong with it alone, but it does not go with the head. `path` is what conflicts. */
  | { kind: 'outdated'; why: string; path: string | null };
