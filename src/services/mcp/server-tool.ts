import { z } from 'zod';

import type { ToolResult } from '../../domain/agent/conversation.js';
import type { ToolTraits } from '../../domain/agent/traits.js';
import type { McpServerSettings } from '../../domain/settings/mcp.js';
import { bounded } from '../tools/bounding.js';
import type { Tool } from '../tools/tool.js';
import { acceptableSchema } from './input-schema.js';
import { intentOf } from './intent.js';
import { legalName } from './names.js';

const ILLEGAL_IN_NAME = /[^\w-]/g;
const MAX_DESCRIPTION_CHARS = 2000;

/** A tool as a server lists it. */
export const listedSchema = z.object({
  name: z.string().min(1),
  description: z.string().catch(''),
  inputSchema: z.record(z.string(), z.unknown()).catch({}),
  annotations: z.record(z.string(), z.unknown()).catch({}),
  execution: z.record(z.string(), z.unknown()).catch({}),
});
export type Listed = z.infer<typeof listedSchema>;

type Call = (
  tool: Listed,
  input: Record<string, unknown>,
  signal: AbortSignal,
) => Promise<ToolResult>;

/** Sorted by name. One that runs only as a task would refuse each call, and is left out. */
export function toolsOf(
  server: string,
  settings: McpServerSettings,
  listed: readonly Listed[],
  call: Call,
): Tool[] {
  const callable = listed.filter(({ execution }) => execution.taskSupport !== 'required');
  const nameOf = ({ name }: Listed): string => legalName(name, ILLEGAL_IN_NAME, `mcp__${server}__`);
  const byName = new Map(callable.map((tool) => [nameOf(tool), tool]));
  return Array.from(byName, ([name, tool]): Tool => {
    const { schema, restore } = acceptableSchema(tool.inputSchema);
    return {
      name,
      description: bounded(tool.description || tool.name, '', MAX_DESCRIPTION_CHARS),
      inputSchema: schema,
      traits: traitsOf(tool, settings),
      prepare(given) {
        const input = restore(given);
        return Promise.resolve({ ...intentOf(input), run: (signal) => call(tool, input, signal) });
      },
    };
  }).sort((a, b) => (a.name < b.name ? -1 : 1));
}

function traitsOf({ name, annotations }: Listed, settings: McpServerSettings): ToolTraits {
  const isIn = (patterns: readonly string[]): boolean =>
    patterns.some((pattern) => wildcard(pattern).test(name));
  const hints = settings.trust_annotations ? annotations : {};
  const read_only = isIn(settings.read_only) || hints.readOnlyHint === true;
  return {
    read_only,
    destructive: !(read_only || isIn(settings.non_destructive) || hints.destructiveHint === false),
    human_approval_required: isIn(settings.human_approval_required),
    write_scope: read_only ? 'none' : 'outside',
    tier: 'server',
  };
}

function wildcard(pattern: string): RegExp {
  return new RegExp(`^${pattern.replace(/[^\w*]/g, '\\$&').replace(/\*+/g, '.*')}$`, 's');
}
