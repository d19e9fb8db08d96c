import type { ToolResult, ToolSpec } from '../../domain/agent/conversation.js';
import type { Intent, ToolTraits } from '../../domain/agent/traits.js';
import type { CommandRun } from '../shell/shell.js';

/** The workspace that a call works in. */
export interface Site {
  /** Where commands see it. An agent may name a file by this path. */
  path: string;
  /** Where this process sees it. It may lead through /proc, so never ask for its real path. */
  view: string;
  /** False for a file that a guard keeps from the agent. Listings and searches pass over it. */
  mayRead(path: string): boolean;
  /** Runs a shell line in the sandbox. Nothing in it is a placeholder. */
  run(line: string, signal: AbortSignal, timeoutSeconds?: number): Promise<CommandRun>;
}

/** A call that is understood and has done nothing yet. */
export interface PreparedCall extends Intent {
  /** Its output is bounded. A failure is a result that tells the model what to do instead. */
  run(signal: AbortSignal): Promise<ToolResult>;
}

export interface Tool extends ToolSpec {
  traits: ToolTraits;
  /** It never rejects: bad arguments make a call that fails when it is run. */
  prepare(input: Record<string, unknown>, site: Site): Promise<PreparedCall>;
}
