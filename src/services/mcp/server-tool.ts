import { createHash } from 'node:crypto';

import { z } from 'zod';

import type { ToolResult } from '../../domain/agent/conversation.js';
import type { ToolTraits } from '../../domain/agent/traits.js';
import type { McpServerSettings } from '../../domain/settings/mcp.js';
import { bounded } from '../tools/bounding.js';
import type { Tool } from '../tools/tool.js';
import { acceptableSchema } from './input-schema.js';
import { intentOf } from './intent.js';

const MAX_NAME_CHARS = 64;
const HASH_CHARS = 8;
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
  const byName = new Map(callable.map((tool) => [nameOf(server, tool.name), tool]));
  return Array.from(byName, ([name, tool]): Tool => ({
    name,
    description: bounded(tool.description || tool.name, '', MAX_DESCRIPTION_CHARS),
    inputSchema: acceptableSchema(tool.inputSchema),
    traits: traitsOf(tool, settings),
    prepare: (input) =>
      Promise.resolve({ ...intentOf(input), run: (signal) => call(tool, input, signal) }),
  })).sort((a, b) => (a.name < b.name ? -1 : 1));
}

/** A name that has to change gets a hash of what it was, and so depends on no other tool. */
function nameOf(server: string, tool: string): string {
  const name = `mcp__${server}__${tool}`;
  const legal = name.replace(/[^\w-]/g, '_');
  if (legal === name && name.length <= MAX_NAME_CHARS) return name;
  const hash = createHash('sha256').update(tool).digest('hex').slice(0, HASH_CHARS);
  return `${legal.slice(0, MAX_NAME_CHARS - HASH_CHARS - 1)}_${hash}`;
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
