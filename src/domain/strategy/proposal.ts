import { z } from 'zod';

import { ownTool } from '../agent/tools/own-tool.js';
import { Problem } from '../problem.js';
import { globs, text } from '../settings/fields.js';
import { operationSchema, type Layer } from '../settings/schema.js';
import { listSome } from '../wording.js';

const MAX_VALIDATIONS = 5;

const grounds = {
  reason: text.max(1000),
  confidence: z.number().min(0).max(1),
  alternatives: z.array(text.max(300)).max(5).default([]).describe('What else you considered.'),
};

/** One choice of the strategist, in words. */
export const choiceSchema = z.object({
  question: z.enum(['scope', 'validations', 'split', 'area']),
  choice: z.string(),
  reason: z.string(),
  confidence: z.number(),
  alternatives: z.array(z.string()),
});
export type Choice = z.infer<typeof choiceSchema>;

export interface Proposal {
  choices: Choice[];
  settings: Layer;
}

const instructions = z.string().max(4000).default('');

const planSchema = z.object({
  scope: z.object({
    include: globs.min(1).describe('Globs, from the top of the repository.'),
    exclude: globs.default([]),
    ...grounds,
  }),
  validations: z.object({
    commands: z
      .array(
        z.object({
          run: text.describe('A shell command. At `leaf`, `{file}` stands for the changed file.'),
          when: z.enum(['leaf', 'merge', 'final']).default('merge'),
          baseline: z
            .enum(['pass', 'fail'])
            .default('pass')
            .describe('How it ends before the work.'),
        }),
      )
      .max(MAX_VALIDATIONS),
    ...grounds,
  }),
  split: z.object({
    into: z.enum(['one_leaf', 'by_file']),
    files_per_leaf: z.int().min(1).max(50).default(1),
    order: z
      .enum(['dependencies', 'none'])
      .default('dependencies')
      .describe('Whether a file waits for those that it imports.'),
    outputs: globs.default([]).describe('What each file becomes, with {dir}, {stem} and {ext}.'),
    shared: globs.default([]).describe('Paths that every leaf may write. Keep them few.'),
    operations: z
      .array(operationSchema)
      .min(1)
      .optional()
      .describe(
        'All that the goal does to files. A rename creates and deletes. The rest is refused.',
      ),
    ...grounds,
  }),
  instructions: instructions.describe('What every leaf should know, so that they all agree.'),
});
export type PlanProposal = z.infer<typeof planSchema>;

const areaSchema = z.object({
  exclude: globs.default([]).describe('Globs for the files of this area that need no work.'),
  instructions,
  ...grounds,
});
export type AreaProposal = z.infer<typeof areaSchema>;

export const proposeTool = ownTool(
  'propose_strategy',
  'Give the plan its scope, validations and split. They are tried out, and a fault comes back to you.',
  planSchema,
);

export const refineTool = ownTool('refine_area', 'Give your refinement of this area.', areaSchema);

function choiceOf(
  question: Choice['question'],
  choice: string,
  { reason, confidence, alternatives }: Omit<Choice, 'question' | 'choice'>,
): Choice {
  return { question, choice, reason, confidence, alternatives };
}

const without = (excluded: readonly string[]): string =>
  excluded.length > 0 ? `, without ${listSome(excluded)}` : '';

const notesOn = (paths: readonly string[], note: string): Layer => ({
  notes: note.trim() === '' ? [] : [{ paths, text: note }],
});

/** `given` are the commands of the user's own validations. */
export function planProposal(
  { scope, validations, split, instructions }: PlanProposal,
  given: readonly string[],
): Proposal {
  const { files_per_leaf, order, outputs, shared: write, operations } = split;
  const added = validations.commands.filter(({ run }) => !given.includes(run));
  const one_leaf = split.into === 'one_leaf';
  const how = [
    one_leaf
      ? 'one leaf'
      : files_per_leaf === 1
        ? 'a leaf for each file'
        : `up to ${files_per_leaf} files in a leaf`,
    !one_leaf && order === 'dependencies' && 'in import order',
    outputs.length > 0 && `with the outputs ${listSome(outputs)}`,
    write.length > 0 && `sharing ${listSome(write)}`,
    operations && `only to ${operations.join(' and ')} files`,
  ];
  const { include, exclude } = scope;
  return {
    choices: [
      choiceOf('scope', listSome(include) + without(exclude), scope),
      choiceOf(
        'validations',
        added.map(({ run, when }) => `\`${run}\` at ${when}`).join(', ') || 'none added',
        validations,
      ),
      choiceOf('split', how.filter(Boolean).join(', '), split),
    ],
    settings: {
      scope: { include, exclude, one_leaf, files_per_leaf, order, outputs, write },
      validations: added,
      strategy: { ...notesOn(['**'], instructions), ...(operations && { operations }) },
    },
  };
}

export interface Area {
  title: string;
  /** The files and folders that make it up. */
  paths: string[];
}

export function areaProposal(
  { title, paths }: Area,
  proposal: AreaProposal,
  strays: readonly string[],
): Proposal {
  if (strays.length > 0) {
    const message = `Your globs also match files outside this area: ${listSome(strays, 3)}.`;
    throw new Problem('bad_input', message, 'Start each with a folder of the area.');
  }
  const { exclude, instructions } = proposal;
  return {
    choices: [choiceOf('area', title + without(exclude), proposal)],
    settings: { scope: { exclude }, strategy: notesOn(paths, instructions) },
  };
}
