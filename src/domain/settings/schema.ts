import { z } from 'zod';

import { sandboxSchema } from './sandbox.js';

/** Node's timers overflow after 24 days. */
export const MAX_TIMEOUT_SECONDS = 2_000_000;

const text = z.string().regex(/\S/, 'must not be empty');
const globs = z.array(text);
const seconds = z.number().positive().max(MAX_TIMEOUT_SECONDS);
const table = <Shape extends z.ZodRawShape>(shape: Shape) =>
  z.strictObject(shape).prefault({} as never);

export const profileName = z.enum(['auto'], 'must be "auto", the only profile there is');

export const workerSchema = z.strictObject({
  kind: z.literal('command').default('command').describe('What does the work.'),
  run: text.describe(
    'The shell command. Placeholders such as `{file}` stand for the leaf’s paths.',
  ),
});
export type WorkerSettings = z.infer<typeof workerSchema>;

export const validationSchema = z.strictObject({
  name: text.optional().describe('What reports call it. Without one, the command itself.'),
  run: text.describe('The shell command. It passes when it exits 0.'),
  when: z
    .enum(['leaf', 'group', 'merge', 'final'])
    .default('merge')
    .describe('What it judges: a change, a group’s changes, a batch, or the whole result.'),
  baseline: z
    .enum(['pass', 'fail', 'skip'])
    .default('pass')
    .describe('Before the work it must pass, is expected to fail, or is not run.'),
  batch: z
    .boolean()
    .default(true)
    .describe('A `leaf` validation with `{files}` or `{outputs}` judges many leaves in one run.'),
  required: z.boolean().default(true).describe('When false, a failure is reported only.'),
  retries: z.int().min(0).max(10).default(0).describe('Extra runs after a failure.'),
  timeout_seconds: seconds.default(3600).describe('A run that takes longer has failed.'),
});
export type Validation = z.infer<typeof validationSchema>;

export const validationName = (validation: Validation): string => validation.name ?? validation.run;

export const settingsSchema = z.strictObject({
  automation: table({
    default_profile: profileName
      .default('auto')
      .describe('The profile of a plan that names none. Under `auto` a plan asks no questions.'),
  }),
  execution: table({
    max_parallel_subplans: z.int().min(1).max(1000).default(10).describe('Leaves run at once.'),
    fail_fast: z.boolean().default(true).describe('The first failed leaf stops the plan.'),
    subplan_timeout_seconds: seconds
      .default(600)
      .describe('Time for one worker and the leaf validations. Waiting does not count.'),
    max_children: z.int().min(2).max(1000).default(16).describe('Children of one group.'),
    memory_per_leaf_mb: z
      .int()
      .min(0)
      .default(128)
      .describe('Free memory needed to start one more leaf. 0 turns the check off.'),
  }),
  scope: table({
    include: globs.default([]).describe('The files to work on. Empty means all of them.'),
    exclude: globs.default([]).describe('Files to leave out. Adds up across levels.'),
    protect: globs.default([]).describe('Paths that no worker may change. Adds up across levels.'),
    select: text.optional().describe('A command that prints the files to work on, one on a line.'),
    tasks: text.optional().describe('A file that lists the leaves, in JSON Lines or TOML.'),
    outputs: globs
      .default([])
      .describe('What each leaf may write besides its own files, such as `{dir}/{stem}.ts`.'),
    done_when: text.optional().describe('A command that exits 0 once a leaf’s goal is met.'),
    write: globs.default([]).describe('Paths that any leaf may write, besides its own files.'),
    order: z
      .enum(['none', 'dependencies'])
      .default('none')
      .describe('With `dependencies`, a leaf waits for the files that it imports.'),
    files_per_leaf: z.int().min(1).max(1000).default(1).describe('Most files in one leaf.'),
    max_cycle_files: z
      .int()
      .min(1)
      .max(1000)
      .default(8)
      .describe('An import cycle up to this size is one leaf. A larger one is cut.'),
  }),
  steps: table({
    before: text.optional().describe('A command that runs once, before any leaf.'),
    fixup: text.optional().describe('A command that runs on each batch, before it is validated.'),
    after: text.optional().describe('A command that runs once, when every leaf is done.'),
  }),
  workspace: table({
    setup: text
      .optional()
      .describe('A command that builds the dependencies, in place of copying yours.'),
    dependencies: globs
      .default([])
      .describe('Untracked paths to copy into workspaces, besides the usual dependency folders.'),
    overlay: z
      .boolean()
      .default(true)
      .describe('Where Linux allows it, mount large dependency folders in place of copying them.'),
    caches: globs
      .default(['target', '.gradle', '.cache', '.mypy_cache'])
      .describe('Names of ignored folders that a workspace keeps from one use to the next.'),
  }),
  sandbox: sandboxSchema,
  apply: table({
    branch: text.optional().describe('The branch to apply to. Without one, the current branch.'),
    commits: z.enum(['plan', 'leaf']).default('plan').describe('One commit in all, or one a leaf.'),
    split: z
      .enum(['none', 'group'])
      .default('none')
      .describe('With `group`, a new branch for each top-level group.'),
  }),
  workers: z.array(workerSchema).default([]),
  validations: z.array(validationSchema).default([]),
});
export type Settings = z.infer<typeof settingsSchema>;

/** Settings as one level states them: only the keys that it sets. */
export type Layer = Record<string, unknown>;

export const actionSchema = settingsSchema.extend({
  action: table({
    description: z.string().optional().describe('What the action does. In action files only.'),
    profile: profileName.optional().describe('The profile of its plans. In action files only.'),
  }),
});
export type ActionHeader = z.infer<typeof actionSchema>['action'];
