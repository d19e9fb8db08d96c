import { z } from 'zod';

import type { ToolCall, ToolResult } from '../../domain/agent/conversation.js';
import { callLine, withResult, type Memo } from '../../domain/agent/memo.js';
import { delegateTool, subAgentMemo } from '../../domain/agent/tools/delegate.js';
import { HARMLESS, type OwnTool } from '../../domain/agent/tools/own-tool.js';
import { rememberTool } from '../../domain/agent/tools/remember.js';
import {
  MAX_OFFERED_MCP_TOOLS,
  searchTools,
  toolSearchTool,
} from '../../domain/agent/tools/tool-search.js';
import type { Intent, ToolTraits } from '../../domain/agent/traits.js';
import { must, unique } from '../../domain/collections.js';
import type { Tier } from '../../domain/gate/tier.js';
import { withoutCredentials } from '../../domain/credentials.js';
import { fault } from '../../domain/prevention/decisions.js';
import { Problem, Unsound } from '../../domain/problem.js';
import { matchOutputs } from '../../domain/scope.js';
import { UNKNOWN_TOOL } from '../../domain/tools.js';
import { clip } from '../../domain/wording.js';
import type { AgentEnd } from '../../domain/agent/thread.js';
import type { AgentContext } from '../../machines/agent-setup.js';
import type { Tool } from '../../services/tools/tool.js';
import { failedWith, type Desk, type Post } from './desk.js';
import { toolsOffered, toolsUsable, type AnyTool } from './toolbox.js';

/** A call's result, and what else it means for the agent. */
export type Outcome = { result: ToolResult; found?: string[] } & (
  { kind?: undefined } | { kind: 'delegated'; memo: Memo } | { kind: 'ended'; end: AgentEnd }
);

/** A call as the gate needs to know it, and the way to run it. */
export interface Prepared extends Intent {
  tool: string;
  traits: ToolTraits;
  /** The files that it deletes for good. */
  deleted: string[];
  run: (signal: AbortSignal, tier?: Tier) => Promise<Outcome>;
}

const MAX_FAULT_CHARS = 1000;

const INTERRUPTED = failedWith(
  'The call was interrupted. It may or may not have taken effect: find out before you repeat it.',
);

/** A call that cannot be made is one that fails, so that it is counted like any other. */
export async function prepareCall(
  desk: Desk,
  agent: AgentContext,
  call: ToolCall,
): Promise<Prepared> {
  const usable = await toolsUsable(desk, agent);
  const tool = usable.find(({ name }) => name === call.name);
  const inert = {
    tool: tool?.name ?? UNKNOWN_TOOL,
    traits: HARMLESS,
    paths: [],
    writes: [],
    deleted: [],
  };
  const failing = (text: string): Prepared => ({
    ...inert,
    run: () => Promise.resolve({ result: failedWith(text) }),
  });
  if (!tool) {
    const names = (await toolsOffered(desk, agent)).map(({ name }) => name).join(', ');
    return failing(`You have no tool "${clip(call.name, 80)}". You have: ${names}.`);
  }
  if (call.flaw)
    return failing(`Nothing was done: ${call.flaw}. Call it again with whole, valid JSON.`);
  if ('prepare' in tool)
    return prepareWork(desk, call, tool, () => recordIntent(desk, agent, call));
  return {
    ...inert,
    run: (signal) => steer(desk, agent, { tool, usable, call }, signal).catch(toResult),
  };
}

/** `announce` comes before a call that reaches outside the workspace. */
export async function prepareWork(
  post: Post,
  call: ToolCall,
  tool: Tool,
  announce?: () => Promise<void>,
): Promise<Prepared> {
  const { site } = post;
  let granted: Tier | undefined;
  const prepared = await tool.prepare(call.input, {
    ...site,
    run: (...args) => site.runOn(granted)(...args),
  });
  const { write_scope: scope, destructive } = tool.traits;
  const deleted = scope === 'path' && destructive ? await lossesAmong(post, prepared.writes) : [];
  const isSpared = scope === 'path' && deleted.length === 0;
  return {
    ...prepared,
    tool: tool.name,
    traits: { ...tool.traits, destructive: destructive && !isSpared },
    deleted,
    async run(signal, tier) {
      granted = tier;
      if (scope === 'outside') await announce?.();
      const result = await prepared.run(signal);
      if (tier === 'vm' && tool.traits.tier === 'in-process') await site.catchUpVm(signal);
      return { result };
    },
  };
}

/** Nothing is lost with a file that the agent made itself, or that is ported to an output. */
async function lossesAmong(
  { shop, leaf, draft }: Post,
  paths: readonly string[],
): Promise<string[]> {
  const isPorted = (path: string): boolean =>
    must(leaf).products.some(
      ({ input, outputs }) => input === path && outputs.length > 0 && !matchOutputs(outputs)(path),
    );
  const { base, snapshot } = must(draft);
  const made = await (await shop.repository()).addedPaths(base, snapshot);
  return paths.filter((path) => !isPorted(path) && !made.includes(path));
}

/** If the host dies in the call, the agent goes on from this checkpoint, and the call is not repeated. */
async function recordIntent(
  { shop, draft }: Desk,
  { above, thread }: AgentContext,
  call: ToolCall,
): Promise<void> {
  must(draft).save([
    ...above,
    { ...withResult(thread.memo, callLine(call), INTERRUPTED), pending: [] },
  ]);
  await shop.writer.flushed();
}

/** Runs one of the tools that steer the agent itself. */
async function steer(
  desk: Desk,
  { above, thread: { memo } }: AgentContext,
  { tool, usable, call }: { tool: OwnTool<unknown>; usable: AnyTool[]; call: ToolCall },
  signal: AbortSignal,
): Promise<Outcome> {
  const said = (output: string): ToolResult => ({ output, failed: false });
  if (tool === delegateTool) {
    const room = await (await desk.shop.gatekeeper()).roomFor(desk.leaf);
    const heritable = usable.filter((one) => one !== desk.conclusion?.tool && one !== rememberTool);
    const child = subAgentMemo(
      delegateTool.schema.parse(call.input),
      above.length + 1,
      heritable,
      room,
    );
    return { kind: 'delegated', memo: child, result: said('') };
  }
  if (tool === rememberTool) {
    const { fact, links } = rememberTool.schema.parse(call.input);
    const data = { fact: withoutCredentials(desk.redact(fact)), links };
    desk.shop.writer.writeFor(desk.leaf, { type: 'AGENT_NOTED', data });
    return { result: said('Noted.') };
  }
  if (tool === toolSearchTool) {
    const served = usable.filter(({ traits }) => traits.tier === 'server');
    const matches = searchTools(served, toolSearchTool.schema.parse(call.input).query);
    const found = unique([...memo.found, ...matches.map(({ name }) => name)]).slice(
      -MAX_OFFERED_MCP_TOOLS,
    );
    const lines = matches.map(({ name, description }) => `${name}: ${clip(description, 300)}`);
    return { found, result: said(lines.join('\n') || 'No tool matches. Try other words.') };
  }
  return conclude(desk, call, signal);
}

/** The call is a decision. One that may not enter the tree goes back to the agent. */
async function conclude(
  { shop, leaf, conclusion }: Desk,
  { input }: ToolCall,
  signal: AbortSignal,
): Promise<Outcome> {
  const own = must(conclusion);
  try {
    await own.accept(own.tool.schema.parse(input), signal);
    return {
      kind: 'ended',
      end: { kind: 'done', answer: '' },
      result: { output: 'Accepted.', failed: false },
    };
  } catch (error) {
    const outcome = toResult(error);
    const rule =
      error instanceof Unsound ? error.rule : error instanceof Problem ? 'consistency' : 'schema';
    if (shop.settings.prevention.decisions)
      shop.writer.writeFor(
        leaf,
        shop.factOf(fault(rule, clip(outcome.result.output, MAX_FAULT_CHARS))),
      );
    return outcome;
  }
}

function toResult(error: unknown): Outcome {
  if (error instanceof z.ZodError)
    return { result: failedWith(`Bad arguments:\n${z.prettifyError(error)}`) };
  if (error instanceof Problem) return { result: failedWith(`${error.message} ${error.hint}`) };
  throw error;
}
