import { z } from 'zod';

import type { ToolCall, ToolResult } from '../../domain/agent/conversation.js';
import type { Memo } from '../../domain/agent/memo.js';
import { delegateTool, subAgentMemo } from '../../domain/agent/tools/delegate.js';
import type { OwnTool } from '../../domain/agent/tools/own-tool.js';
import { rememberTool } from '../../domain/agent/tools/remember.js';
import {
  MAX_OFFERED_MCP_TOOLS,
  searchTools,
  toolSearchTool,
} from '../../domain/agent/tools/tool-search.js';
import { must, unique } from '../../domain/collections.js';
import { withoutCredentials } from '../../domain/credentials.js';
import { fault } from '../../domain/prevention/decisions.js';
import { Problem, Unsound } from '../../domain/problem.js';
import { clip } from '../../domain/wording.js';
import type { AgentEnd } from '../../domain/agent/thread.js';
import type { AgentContext } from '../../machines/agent-setup.js';
import { failedWith, type Desk } from './desk.js';
import type { AnyTool } from './toolbox.js';

/** A call's result, and what else it means for the agent. */
export type Outcome = { result: ToolResult; found?: string[] } & (
  { kind?: undefined } | { kind: 'delegated'; memo: Memo } | { kind: 'ended'; end: AgentEnd }
);

const MAX_FAULT_CHARS = 1000;

interface Steering {
  tool: OwnTool<unknown>;
  usable: AnyTool[];
  call: ToolCall;
}

/** Runs one of the tools that steer the agent itself. Bad arguments make a failed call. */
export function steer(
  desk: Desk,
  agent: AgentContext,
  steering: Steering,
  signal: AbortSignal,
): Promise<Outcome> {
  return outcomeOf(desk, agent, steering, signal).catch(toResult);
}

async function outcomeOf(
  desk: Desk,
  { above, thread: { memo } }: AgentContext,
  { tool, usable, call }: Steering,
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
