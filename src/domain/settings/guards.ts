import { z } from 'zod';

import { toolNameSchema } from '../tools.js';
import { globs, seconds, table, text } from './fields.js';

const amount = z.int().min(0);

const denylist = table({
  tools: z.array(toolNameSchema()).default([]).describe('Tools that nothing may use.'),
  commands: z.array(text).default([]).describe('Commands that nothing may run, such as `rm -rf`.'),
  file_patterns: globs.default([]).describe('Paths that no command may name and no change touch.'),
  lift: z.array(text).default([]).describe('Entries of the three lists that no longer hold.'),
}).describe('What nothing may use, run or touch.');

/** What a tool or a part of the tree can set for itself. It has no defaults, and no clock. */
const narrowGuards = {
  denylist,
  budget: table({
    max_llm_tokens: amount.optional(),
    max_llm_cost_usd: z.number().min(0).optional(),
    max_file_writes: amount.optional(),
  }).describe('As `[guards.budget]`, for these paths.'),
  tool_limits: table({
    max_tool_calls_per_subplan: amount.optional(),
    max_tool_calls_per_plan: amount.optional(),
    max_consecutive_failures: z.int().min(1).optional(),
  }).describe('As `[guards.tool_limits]`, for these paths or tools.'),
};

export const guardsSchema = table({
  denylist,
  budget: table({
    max_llm_tokens: amount.default(1_000_000).describe('Tokens that a plan may use.'),
    max_llm_cost_usd: z.number().min(0).default(10).describe('What its model calls may cost.'),
    max_wall_time_seconds: seconds
      .default(3600)
      .describe('How long it may run. Waiting for a person does not count.'),
    max_file_writes: amount.default(1000).describe('Paths that its changes may write or delete.'),
  }).describe('What each plan may spend.'),
  tool_limits: table({
    max_tool_calls_per_subplan: amount.default(100).describe('Tool calls in one subplan.'),
    max_tool_calls_per_plan: amount.default(10_000).describe('Tool calls in a plan.'),
    max_consecutive_failures: z
      .int()
      .min(1)
      .default(5)
      .describe('Failed tool calls in a row, in one subplan.'),
  }).describe('Caps on the calls of agents.'),
  by_path: z
    .array(
      z.strictObject({
        paths: globs.min(1).describe('The paths that it is about.'),
        ...narrowGuards,
      }),
    )
    .default([])
    .describe('Guards for the leaves that have a file in `paths`.'),
  by_tool: z
    .array(
      z.strictObject({
        tools: z.array(toolNameSchema()).min(1).describe('The tools that it is about.'),
        ...narrowGuards,
        budget: table({ max_file_writes: amount.optional() }).describe(
          'As `[guards.budget]`, for these tools.',
        ),
      }),
    )
    .default([])
    .describe('Guards for the calls of `tools`.'),
});
export type GuardSettings = z.infer<typeof guardsSchema>;
export type DenylistSettings = GuardSettings['denylist'];
