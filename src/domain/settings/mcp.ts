import { z } from 'zod';

import { named, seconds, table, text, url, variableName, words } from './fields.js';

const toolNames = z.array(text).default([]);

const serverSchema = z.strictObject({
  command: words.optional().describe('The program and its arguments, for a server on stdio.'),
  url: url.optional().describe('The address of a server on streamable HTTP.'),
  env: z.array(variableName).default([]).describe('Your variables that the program gets.'),
  token_env: variableName.optional().describe('The variable with the bearer token for `url`.'),
  trust_annotations: z.boolean().default(false).describe('Believe what it says of its tools.'),
  read_only: toolNames.describe('Its tools that change nothing. A name may hold `*`.'),
  non_destructive: toolNames.describe('Its tools that only add.'),
  human_approval_required: toolNames.describe('Its tools that ask under every profile.'),
  start_timeout_seconds: seconds.default(30).describe('Time to start and to list its tools.'),
  call_timeout_seconds: seconds.default(120).describe('Time for one call.'),
});
export type McpServerSettings = z.infer<typeof serverSchema>;

export const mcpSchema = table({
  servers: named(serverSchema).describe('Each server, under a name of your choice.'),
});
export type McpSettings = z.infer<typeof mcpSchema>;
