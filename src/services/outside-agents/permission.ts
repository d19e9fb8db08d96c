import { posix } from 'node:path';

import type { Diff, ToolCallUpdate, ToolKind } from '@agentclientprotocol/sdk';

import { unique } from '../../domain/collections.js';
import { shellWord } from '../../domain/wording.js';
import { isWithin } from '../machine/paths.js';
import type { Permission } from './outside-agent.js';
import { oneLine } from './progress.js';
import { fieldsOf } from './tool-calls.js';

const PATH_FIELDS = ['file_path', 'filePath', 'notebook_path', 'path', 'movePath'];
const LISTS_FILES = /^(glob|list|ls|Find `)/i;
const READING = ['file_read', 'file_list', 'file_search'];
const WRITING = ['file_edit', 'file_write', 'file_delete'];
/** The kinds that are no built-in tool, and yet are known to destroy nothing. */
const HARMLESS: (ToolKind | null | undefined)[] = ['think', 'fetch'];

/** What an agent calls the MCP server of its workspace. */
export const TOOL_SERVER = 'cleveragents';
const SERVED_TOOL = new RegExp(
  `^((mcp__|mcp\\.|Tool: )?${TOOL_SERVER}(__|[./_])[\\w-]+|[\\w-]+ \\(${TOOL_SERVER} MCP Server\\))$`,
);

/** The protocol does not say whose tool a call is for, and each agent words that in its own way. */
export function callsToolServer({ kind, name, title }: ToolCallUpdate): boolean {
  // A model chooses the title of a command, and could make it look like this.
  return (kind ?? 'other') === 'other' && SERVED_TOOL.test(name ?? title ?? '');
}

export interface Asker {
  workspace: string;
  isLineInTitle?: boolean;
}

/** A call in the gate's words. They name no workspace, so that an approval holds in the next one. */
export function permissionFor(call: ToolCallUpdate, asker: Asker): Permission {
  const { workspace } = asker;
  const title = oneLine(withoutWorkspace(call.title ?? call.kind ?? 'a tool', workspace));
  const line = call.kind === 'execute' ? lineOf(call, asker) : undefined;
  if (line !== undefined) {
    const named = line.split(/[\s'"=;&|<>()]+/).filter((word) => word.startsWith(`${workspace}/`));
    return {
      tool: 'shell_exec',
      isReadOnly: false,
      isDestructive: false,
      title,
      detail: null,
      command: withoutWorkspace(line, workspace),
      paths: unique(named.map((path) => fromTop(path, workspace))),
      writes: [],
      texts: [],
    };
  }
  const paths = unique(pathsOf(call).map((path) => fromTop(path, workspace)));
  const tool = toolOf(call, paths);
  return {
    tool,
    isReadOnly: READING.includes(tool) || call.kind === 'think',
    isDestructive: tool === 'file_delete' || (tool === 'other' && !HARMLESS.includes(call.kind)),
    title,
    detail: detailOf(call, workspace),
    paths,
    writes: WRITING.includes(tool) ? paths : [],
    texts: diffsOf(call).map(({ path, newText }) => ({
      path: fromTop(path, workspace),
      text: newText,
    })),
  };
}

function lineOf(call: ToolCallUpdate, { workspace, isLineInTitle }: Asker): string | undefined {
  const {
    command = isLineInTitle ? call.title : undefined,
    cwd,
    workdir,
  } = fieldsOf(call.rawInput);
  const line = Array.isArray(command) ? command.map(String).map(shellWord).join(' ') : command;
  if (typeof line !== 'string') return undefined;
  const folder = fromTop([cwd, workdir].find(isText) ?? '.', workspace);
  return folder === '.' ? line : `cd ${shellWord(folder)} && ${line}`;
}

function toolOf(call: ToolCallUpdate, paths: readonly string[]): string {
  const { kind } = call;
  if (kind === 'read' || kind === 'search') {
    if (kind === 'search' && LISTS_FILES.test(call.name ?? call.title ?? '')) return 'file_list';
    return `file_${kind}`;
  }
  // A write that names no file cannot be held to a scope.
  if (paths.length === 0) return 'other';
  if (kind === 'delete') return 'file_delete';
  if (kind === 'move') return 'file_write';
  if (kind !== 'edit') return 'other';
  const diffs = diffsOf(call);
  const marks = [...diffs.map(({ _meta }) => _meta?.kind), ...filesOf(call).map((one) => one.type)];
  if (marks.includes('delete')) return 'file_delete';
  return diffs.length > 0 && diffs.every(({ oldText }) => !oldText) ? 'file_write' : 'file_edit';
}

function pathsOf(call: ToolCallUpdate): string[] {
  const inputs = [fieldsOf(call.rawInput), ...filesOf(call)];
  return [
    ...[...(call.locations ?? []), ...diffsOf(call)].map(({ path }) => path),
    ...inputs.flatMap((input) => PATH_FIELDS.map((field) => input[field])).filter(isText),
  ];
}

function detailOf(call: ToolCallUpdate, workspace: string): unknown {
  const diffs = diffsOf(call).map(({ path, oldText, newText }) => ({ path, oldText, newText }));
  const text = JSON.stringify(diffs.length > 0 ? diffs : fieldsOf(call.rawInput));
  return JSON.parse(withoutWorkspace(text, JSON.stringify(workspace).slice(1, -1)));
}

function diffsOf({ content }: ToolCallUpdate): Diff[] {
  return (content ?? []).filter((part) => part.type === 'diff');
}

/** OpenCode lists the files of a patch. */
function filesOf({ rawInput }: ToolCallUpdate): Record<string, unknown>[] {
  const { files } = fieldsOf(rawInput);
  return Array.isArray(files) ? files.map(fieldsOf) : [];
}

/** A path outside the workspace comes out absolute. */
function fromTop(path: string, workspace: string): string {
  if (path.startsWith('~/')) return path;
  const whole = posix.resolve(workspace, path);
  return isWithin(whole, workspace) ? posix.relative(workspace, whole) || '.' : whole;
}

function withoutWorkspace(text: string, workspace: string): string {
  const escaped = workspace.replace(/[^\w/]/g, '\\$&');
  return text.replace(new RegExp(`(?<![\\w./-])${escaped}(?![\\w.-])`, 'g'), '.');
}

function isText(value: unknown): value is string {
  return typeof value === 'string' && value !== '';
}
