import type { Intent } from '../../domain/agent/traits.js';
import type { OutsideAgentSettings } from '../../domain/settings/outside-agents.js';
import type { ToolEndpoint } from '../mcp/mcp.js';
import type { EnclosedPlace } from '../shell/shell.js';

/** What an outside agent asks leave for, in the words of the built-in tools. */
export interface Permission extends Intent {
  /** The built-in tool that it counts as, or `other`. */
  tool: string;
  isReadOnly: boolean;
  isDestructive: boolean;
  /** Its own words for the action. */
  title: string;
  /** What else tells this action from another, such as the text to write. No id of the session. */
  detail: unknown;
  /** The text that it shows for each file that it would write. */
  texts: { path: string; text: string }[];
}

/** One whole piece of its progress: the chunks of a message are joined first. */
export interface Progress {
  kind: 'message' | 'thought' | 'plan' | 'tool';
  /** One line. */
  title: string;
  /** Bounded. */
  text: string;
}

export interface OutsideJob {
  place: EnclosedPlace;
  prompt: string;
  /** Aborting cancels its turn and ends its processes. */
  signal: AbortSignal;
  onProgress: (progress: Progress) => void;
  /** Resolves to whether it may, this once. */
  permit: (permission: Permission) => Promise<boolean>;
  /** Opens the endpoint of the workspace's tools, for an agent that can use one. */
  openTools?: () => Promise<Pick<ToolEndpoint, 'url' | 'token'>>;
}

export type OutsideEnd =
  /** `said` is its last message. */
  | { kind: 'done'; said: string }
  | { kind: 'stopped' }
  /** `output` is the bounded end of what it printed. */
  | { kind: 'failed'; message: string; output: string }
  /** It is not logged in, or its account is empty or at a rate limit, so every other leaf would fail too. */
  | { kind: 'blocked'; message: string; hint: string };

/** A coding agent that speaks the Agent Client Protocol. */
export interface OutsideAgent {
  /** Costs nothing. It rejects with a Problem unless the agent starts and opens a session. */
  check(place: EnclosedPlace, signal: AbortSignal): Promise<void>;
  /** One turn in a session of its own. It resolves once all of its processes have ended. */
  run(job: OutsideJob): Promise<OutsideEnd>;
}

/** Rejects with a Problem if the name is neither a preset nor a table with a command. */
export type OpenOutsideAgent = (
  name: string,
  tables: Readonly<Record<string, OutsideAgentSettings>>,
) => Promise<OutsideAgent>;
