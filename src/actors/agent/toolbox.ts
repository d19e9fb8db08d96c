import { delegateTool, MAX_LEVEL } from '../../domain/agent/tools/delegate.js';
import type { OwnTool } from '../../domain/agent/tools/own-tool.js';
import { rememberTool } from '../../domain/agent/tools/remember.js';
import { MAX_OFFERED_MCP_TOOLS, toolSearchTool } from '../../domain/agent/tools/tool-search.js';
import type { AgentContext } from '../../machines/agent-setup.js';
import type { Tool } from '../../services/tools/tool.js';
import type { Desk } from './desk.js';

export type AnyTool = Tool | OwnTool<unknown>;

/** The tools that an agent may call. A call of one that it has not been offered yet still works. */
export async function toolsUsable(desk: Desk, { above, thread }: AgentContext): Promise<AnyTool[]> {
  const { shop, leaf, tools, conclusion } = desk;
  const { tools: chosen } = thread.memo;
  const mcp = leaf ? await shop.kit.mcpTools() : [];
  const mayRemember = shop.settings.memory.enabled && !shop.record.status.config.action?.read_only;
  const all = [
    ...tools,
    ...(leaf && above.length < MAX_LEVEL ? [delegateTool] : []),
    ...(leaf && above.length === 0 && mayRemember ? [rememberTool] : []),
    ...(conclusion && above.length === 0 ? [conclusion.tool] : []),
    ...(mcp.length > MAX_OFFERED_MCP_TOOLS ? [toolSearchTool] : []),
    ...mcp,
  ];
  return chosen ? all.filter(({ name }) => chosen.includes(name)) : all;
}

/** Those in its prompt. A denied one is left out, since a call of it would stop the plan. */
export async function toolsOffered(desk: Desk, agent: AgentContext): Promise<AnyTool[]> {
  const [usable, keeper] = [await toolsUsable(desk, agent), await desk.shop.gatekeeper()];
  const mustFind = usable.includes(toolSearchTool);
  return usable.filter(
    ({ name, traits }) =>
      !keeper.denies(desk.leaf, name, traits.read_only) &&
      (!mustFind || traits.tier !== 'server' || agent.thread.memo.found.includes(name)),
  );
}
