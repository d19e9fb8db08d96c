import { z } from 'zod';

import { named, text, variableName, words } from './fields.js';

const agentSchema = z.strictObject({
  command: words.optional().describe('The program and its arguments. A preset has its own.'),
  env: z.array(variableName).optional().describe('More of your variables that it gets.'),
  variables: z.record(variableName, z.string()).optional().describe('Variables to set for it.'),
  credentials: z
    .array(text.regex(/^~\//, 'must start with ~/'))
    .optional()
    .describe('Files in your home that it gets a copy of.'),
  workspace_tools: z
    .boolean()
    .optional()
    .describe('With false, it is not offered the tools of its workspace over MCP.'),
});
export type OutsideAgentSettings = z.infer<typeof agentSchema>;

export const outsideAgentsSchema = named(agentSchema);
