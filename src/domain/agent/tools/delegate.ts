import { z } from 'zod';

import type { Amounts } from '../../gate/verdicts.js';
import { Problem } from '../../problem.js';
import { newMemo, type Memo } from '../memo.js';
import { share } from '../money.js';
import type { ToolTraits } from '../traits.js';
import { ownTool } from './own-tool.js';

export const MAX_LEVEL = 2;
const MAX_TOOLS_AT_LAST_LEVEL = 3;
const TOOLS_AT_LAST_LEVEL = ['file_read', 'file_list', 'file_search'];

const schema = z.object({
  task: z.string().min(1).max(8000).describe('All that it needs to know, and what to report.'),
  tools: z.array(z.string()).min(1).optional().describe('The only tools that it gets.'),
});

/** The sub-agent's own calls pass the gate one by one, so this one changes nothing by itself. */
export const delegateTool = ownTool(
  'delegate',
  'Hand a self-contained task to a sub-agent, which works in your workspace and reports back. Use it to keep a long search out of your context. A sub-agent’s own sub-agent gets at most 3 file tools.',
  schema,
);

/** `level` is the sub-agent's, `offered` are its parent's tools, and `room` is what the parent has left. */
export function subAgentMemo(
  { task, tools }: z.infer<typeof schema>,
  level: number,
  offered: readonly { name: string; traits: ToolTraits }[],
  room: Amounts,
): Memo {
  const isLast = level === MAX_LEVEL;
  const usable = offered
    .filter(
      ({ name, traits }) => !isLast || (traits.tier === 'in-process' && name.startsWith('file_')),
    )
    .map(({ name }) => name);
  const chosen = tools ?? usable.filter((name) => !isLast || TOOLS_AT_LAST_LEVEL.includes(name));
  const most = isLast ? MAX_TOOLS_AT_LAST_LEVEL : usable.length;
  if (chosen.length > most || chosen.some((name) => !usable.includes(name))) {
    const hint = `It can have up to ${most} of: ${usable.join(', ')}.`;
    throw new Problem('bad_input', 'The sub-agent cannot have those tools.', hint);
  }
  return newMemo(task, { tools: chosen, allowance: isLast ? share(room, 1 / 2) : null });
}
