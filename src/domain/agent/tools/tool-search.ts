import { z } from 'zod';

import { sum } from '../../collections.js';
import type { ToolSpec } from '../conversation.js';
import { ownTool } from './own-tool.js';

/** More MCP tools than this are searched for, and are not all in the prompt. */
export const MAX_OFFERED_MCP_TOOLS = 16;
const MATCHES = 5;

export const toolSearchTool = ownTool(
  'tool_search',
  'Find more tools, among those of the connected MCP servers. The best matches become callable.',
  z.object({ query: z.string().min(1).max(500).describe('Words for what the tool should do.') }),
);

const wordsOf = (text: string): string[] =>
  text
    .replace(/(\p{Ll})(\p{Lu})/gu, '$1 $2')
    .toLowerCase()
    .match(/[\p{L}\p{N}]+/gu) ?? [];

/** A word counts for more the fewer tools have it, and three times over in a name. */
export function searchTools<Tool extends ToolSpec>(tools: readonly Tool[], query: string): Tool[] {
  const scored = tools.map((tool) => ({
    tool,
    name: wordsOf(tool.name),
    all: wordsOf(`${tool.name} ${tool.description}`),
  }));
  const has = (words: string[], wanted: string): boolean =>
    words.some((word) => word.startsWith(wanted));
  const weights = wordsOf(query).map((word) => ({
    word,
    weight: Math.log(1 + tools.length / scored.filter(({ all }) => has(all, word)).length),
  }));
  return scored
    .map(({ tool, name, all }) => ({
      tool,
      score: sum(weights, ({ word, weight }) =>
        has(name, word) ? 3 * weight : has(all, word) ? weight : 0,
      ),
    }))
    .filter(({ score }) => score > 0)
    .sort((a, b) => b.score - a.score)
    .slice(0, MATCHES)
    .map(({ tool }) => tool);
}
