import type { ToolResult } from '../../domain/agent/conversation.js';
import type { OwnTool } from '../../domain/agent/tools/own-tool.js';
import type { Tier } from '../../domain/gate/tier.js';
import type { Leaf } from '../../domain/work.js';
import type { Model } from '../../services/models/model.js';
import type { Site, Tool } from '../../services/tools/tool.js';
import type { Workbench } from '../workbench.js';
import type { Draft } from './draft.js';
import type { Reminders } from './reminding.js';
import type { Redact } from './secrets.js';

/** A tool whose call, once it is accepted, is the agent's result and ends its work. */
export interface Conclusion<Input = unknown> {
  tool: OwnTool<Input>;
  /** A Problem goes back to the agent, which can then call again. */
  accept(input: Input, signal: AbortSignal): Promise<void> | void;
}

/** A site whose commands run on the tier that the gate has named for their call. */
export interface TieredSite extends Omit<Site, 'run'> {
  runOn(tier: Tier | undefined): Site['run'];
  /** Brings the VM's copy of the workspace in step, if a VM can be had. */
  catchUpVm(signal: AbortSignal): Promise<void>;
}

/** What a call of a tool works with. */
export interface Post {
  shop: Workbench;
  /** Null for the strategist, which also has no `draft`: it writes nothing. */
  leaf: Leaf | null;
  draft: Draft | null;
  site: TieredSite;
  tools: readonly Tool[];
  redact: Redact;
  reminders: Reminders;
}

/** What an agent and its sub-agents work with. */
export interface Desk extends Post {
  model: Model;
  stable: string;
  task: string;
  conclusion: Conclusion | null;
  /** Runs an effect so that whoever owns the workspace can wait for its end. */
  step<T>(signal: AbortSignal, work: (signal: AbortSignal) => Promise<T>): Promise<T>;
}

export const failedWith = (output: string): ToolResult => ({ output, failed: true });
