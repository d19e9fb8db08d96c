import type { ToolCall } from '../../domain/agent/conversation.js';
import { callLine, withResult } from '../../domain/agent/memo.js';
import { HARMLESS } from '../../domain/agent/tools/own-tool.js';
import type { Intent, ToolTraits } from '../../domain/agent/traits.js';
import { must } from '../../domain/collections.js';
import type { Tier } from '../../domain/gate/tier.js';
import { matchOutputs } from '../../domain/scope.js';
import { UNKNOWN_TOOL } from '../../domain/tools.js';
import { clip } from '../../domain/wording.js';
import type { AgentContext } from '../../machines/agent-setup.js';
import type { Tool } from '../../services/tools/tool.js';
import { failedWith, type Desk, type Post } from './desk.js';
import { steer, type Outcome } from './steering.js';
import { toolsOffered, toolsUsable } from './toolbox.js';

/** A call as the gate needs to know it, and the way to run it. */
export interface Prepared extends Intent {
  tool: string;
  traits: ToolTraits;
  /** The files that it deletes for good. */
  deleted: string[];
  run: (signal: AbortSignal, tier?: Tier) => Promise<Outcome>;
}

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
    run: (signal) => steer(desk, agent, { tool, usable, call }, signal),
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
