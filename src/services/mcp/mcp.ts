import type { ToolResult } from '../../domain/agent/conversation.js';
import type { McpSettings } from '../../domain/settings/mcp.js';
import type { Tool } from '../tools/tool.js';

/** The servers of one plan, which its leaves share. */
export interface McpServers {
  /** As the servers list them now, in a stable order. Each is named `mcp__SERVER__TOOL`. */
  tools(): readonly Tool[];
  close(): Promise<void>;
}

export interface McpOptions {
  /** Where a server on stdio starts. */
  cwd: string;
  signal: AbortSignal;
  /** Hears, by name, of a server that is left out or lost. The others go on. */
  onNotice: (message: string) => void;
}

/** Resolves once each server has listed its tools or has been given up on. */
export type ConnectMcp = (settings: McpSettings, options: McpOptions) => Promise<McpServers>;

/** Where tools are offered to an MCP client on this machine. */
export interface ToolEndpoint {
  url: string;
  /** The bearer token, which is good for nothing else. */
  token: string;
  close(): Promise<void>;
}

/** `tools` are only listed. Every call goes to `call`, with a signal for when its client gives up. */
export type OfferTools = (
  tools: readonly Tool[],
  call: (name: string, input: Record<string, unknown>, cancel: AbortSignal) => Promise<ToolResult>,
) => Promise<ToolEndpoint>;
