import { z } from 'zod';

import { toolNameSchema } from '../tools.js';
import { levelSchema } from '../trust/levels.js';
import { globs, seconds, table, text, withEach } from './fields.js';
import { guardsSchema } from './guards.js';
import { invariantSchema } from './invariants.js';
import { mcpSchema } from './mcp.js';
import { memorySchema } from './memory.js';
import { modelsSchema } from './models.js';
import { natsSchema } from './nats.js';
import { outsideAgentsSchema } from './outside-agents.js';
import { sandboxSchema } from './sandbox.js';
import { trustSettingsSchema } from './trust.js';
import { vmSchema } from './vm.js';
import { commandsAmong, workerSchema } from './workers.js';

export const validationSchema = z
  .strictObject({
    name: text
      .optional()
      .describe('What reports call it. Without one, the command or the function.'),
    run: text.optional().describe('The shell command. It passes when it exits 0.'),
    function: text
      .optional()
      .describe('In place of that, a function of the program that runs the plan.'),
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
  })
  .refine((one) => (one.run === undefined) !== (one.function === undefined), {
    path: ['run'],
    error: 'a validation needs either this or `function`',
  })
  .meta({ oneOf: withEach(['run', 'function']) });
export type Validation = z.infer<typeof validationSchema>;

/** Its command, or what stands for its function. */
export const validationCode = (one: Validation): string => one.run ?? `function ${one.function}`;

export const validationName = (one: Validation): string => one.name ?? validationCode(one);

export const operationSchema = z.enum(['create', 'modify', 'delete']);
export type Operation = z.infer<typeof operationSchema>;

export const settingsSchema = z.strictObject({
  automation: table({
    default_profile: text.default('semi-auto').describe('The profile of a plan that names none.'),
    default_model: text.optional().describe('The worker of a plan that names none.'),
    checkpoint_every: z
      .int()
      .min(1)
      .default(10)
      .describe('Decisions between the checkpoints of `supervised`.'),
    notify: text.optional().describe('A command that runs when a plan needs a person, or ends.'),
    preferred_level: levelSchema
      .default('OBSERVE')
      .describe('The least level of trust in every domain. What is earned above it holds.'),
  }).describe('Defaults for plans, and when a person is told.'),
  trust: trustSettingsSchema.describe('How autonomy is earned.'),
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
  }).describe('How leaves are run.'),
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
      .describe(
        'With `dependencies`, a leaf waits for the files that it imports. That is the default unless the first worker is a command.',
      ),
    one_leaf: z
      .boolean()
      .default(false)
      .describe('All the files are one leaf, which may write any file that is not kept from it.'),
    files_per_leaf: z.int().min(1).max(1000).default(1).describe('Most files in one leaf.'),
    max_cycle_files: z
      .int()
      .min(1)
      .max(1000)
      .default(8)
      .describe('An import cycle up to this size is one leaf. A larger one is cut.'),
  }).describe('Which files are worked on, and which may be written.'),
  steps: table({
    before: text.optional().describe('A command that runs once, before any leaf.'),
    fixup: text.optional().describe('A command that runs on each batch, before it is validated.'),
    after: text.optional().describe('A command that runs once, when every leaf is done.'),
  }).describe('Commands that belong to no leaf.'),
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
      .describe(
        'Where Linux allows it, make workspaces as overlays on one checkout, not as copies.',
      ),
    caches: globs
      .default(['target', '.gradle', '.cache', '.mypy_cache'])
      .describe('Names of ignored folders that a workspace keeps from one use to the next.'),
  }).describe('The private copies that leaves work in.'),
  sandbox: sandboxSchema.describe('What commands can reach.'),
  vm: vmSchema,
  apply: table({
    branch: text.optional().describe('The branch to apply to. Without one, the current branch.'),
    commits: z.enum(['plan', 'leaf']).default('plan').describe('One commit in all, or one a leaf.'),
    split: z
      .enum(['none', 'group'])
      .default('none')
      .describe('With `group`, a new branch for each top-level group.'),
  }).describe('Where the result goes.'),
  guards: guardsSchema.describe('Hard limits, which no approval lifts.'),
  reflection: table({
    rounds: z
      .int()
      .min(0)
      .max(5)
      .optional()
      .describe('Critiques of a model’s draft: 1 where no validation judges the work, else 0.'),
  }).describe('How a model checks its own work.'),
  strategy: table({
    model: text.optional().describe('The strategist’s model. Without one, the last model worker.'),
    notes: z
      .array(
        z.strictObject({
          paths: globs.min(1).describe('The leaves that have a file here get the note.'),
          text: text.describe('What their models and agents are told.'),
        }),
      )
      .default([])
      .describe('Instructions for a part of the work. Adds up across levels.'),
    tools: z.array(toolNameSchema()).optional().describe('The only tools that agents may call.'),
    operations: z
      .array(operationSchema)
      .optional()
      .describe('All that workers may do to files: `create`, `modify`, `delete`.'),
  }).describe('How a model plans the work.'),
  prevention: table({
    decisions: z
      .boolean()
      .default(true)
      .describe('Layer 1: check each decision before it is used.'),
    calls: z.boolean().default(true).describe('Layer 2: check each call against the strategy.'),
    invariants: z
      .boolean()
      .default(true)
      .describe('Layer 3. A `non_overridable` invariant holds without it.'),
    prediction: z.boolean().default(true).describe('Layer 4: warn from what earlier plans met.'),
    model: text
      .optional()
      .describe('The judge of invariants in plain text. Without one, the strategist’s model.'),
    max_file_mb: z
      .number()
      .positive()
      .default(50)
      .describe('The largest file that an agent may write.'),
  }).describe('The layers that catch errors early.'),
  memory: memorySchema.describe('What plans learn and recall.'),
  models: modelsSchema.describe('Each model, under the name that `--model` takes.'),
  agents: outsideAgentsSchema.describe('Each outside agent, under the name that `--agent` takes.'),
  mcp: mcpSchema.describe('MCP servers, whose tools models may call.'),
  workers: z
    .array(workerSchema)
    .default([])
    .describe('What changes a leaf’s files, tried in order.'),
  validations: z
    .array(validationSchema)
    .default([])
    .describe('What judges changes. Adds up across levels.'),
  invariants: z
    .array(invariantSchema)
    .default([])
    .describe('Rules that hold through the whole plan. Adds up across levels.'),
});
export type Settings = z.infer<typeof settingsSchema>;

/** A config file also says where plans are kept. */
export const configFileSchema = settingsSchema.extend({
  nats: natsSchema.describe('The cluster on which plans are kept.'),
});

/** Every command that the settings name. */
export function commandsOf({
  scope,
  steps,
  workspace,
  workers,
  validations,
  invariants,
}: Settings): string[] {
  const once = [
    workspace.setup,
    scope.select,
    scope.done_when,
    steps.before,
    steps.fixup,
    steps.after,
  ];
  return [
    ...once.flatMap((run) => run ?? []),
    ...commandsAmong(workers),
    ...validations.flatMap(({ run }) => run ?? []),
    ...invariants.flatMap(({ check }) => check ?? []),
  ];
}

/** Settings in the shape of `config.toml`, for the compiler to check: `{ … } satisfies PlanSettings`. */
export type PlanSettings = z.input<typeof settingsSchema>;

/** Settings as one level states them: only the keys that it sets. */
export type Layer = Record<string, unknown>;

export const actionSchema = settingsSchema.extend({
  action: table({
    description: z.string().optional().describe('What the action does. In action files only.'),
    profile: text.optional().describe('The profile of its plans. In action files only.'),
    guide: text
      .optional()
      .describe('A file of the repository that models and agents are shown. In action files only.'),
    allow: z
      .array(text)
      .optional()
      .describe('Destructive commands that an agent may run. In action files only.'),
    read_only: z
      .boolean()
      .optional()
      .describe('Its workers may change nothing. In action files only.'),
    tier: z
      .literal('vm')
      .optional()
      .describe('With `vm`, all the commands of its plans run in a VM. In action files only.'),
    human_approval_required: z
      .boolean()
      .optional()
      .describe('Its plans ask before they start work, under every profile. In action files only.'),
  }).describe('What only an action has.'),
});
export type ActionHeader = z.infer<typeof actionSchema>['action'];
