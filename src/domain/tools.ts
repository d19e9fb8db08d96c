import { z } from 'zod';

const TOOLS = [
  'file_read',
  'file_list',
  'file_search',
  'file_write',
  'file_edit',
  'file_delete',
  'shell_exec',
  'git_commit',
  'delegate',
  'tool_search',
  'split_leaf',
  'remember',
];

/** What a call of a tool that does not exist is counted as. */
export const UNKNOWN_TOOL = 'unknown';

const ALIASES = new Map([
  ['read_file', 'file_read'],
  ['write_file', 'file_write'],
  ['run_command', 'shell_exec'],
]);

/** That of an MCP server or of a program. It may end in `*`. */
const ADDED_TOOL = /^(mcp|own)__[\w-]*\*?$/;

/** One of the tools' names or of `others`. A misspelt one would make a rule that never applies. */
export function toolNameSchema(others: readonly string[] = []): z.ZodString {
  const known = [...TOOLS, ...others];
  const isKnown = (name: string): boolean =>
    known.includes(name) || ALIASES.has(name) || ADDED_TOOL.test(name);
  return z
    .string()
    .refine(isKnown, `must be one of ${known.join(', ')}, own__TOOL, or mcp__SERVER__TOOL`)
    .meta({ anyOf: [{ enum: [...known, ...ALIASES.keys()] }, { pattern: ADDED_TOOL.source }] });
}

/** Whether a rule that says `name` is about `tool`. */
export function coversTool(name: string, tool: string): boolean {
  const meant = ALIASES.get(name) ?? name;
  if (meant.endsWith('*')) return tool.startsWith(meant.slice(0, -1));
  return meant === tool || (meant === 'file_write' && tool === 'file_edit');
}
