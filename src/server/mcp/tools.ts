import type { CallToolResult, Tool } from '@modelcontextprotocol/server';
import { z } from 'zod';

import type { Caller } from '../../domain/access/caller.js';
import {
  CALLS,
  MAX_WAIT_SECONDS,
  type CallName,
  type CallSpec,
} from '../../domain/access/calls.js';
import { reasonOf } from '../../domain/problem.js';
import { checkLayer } from '../../domain/settings/layers.js';
import type { Layer } from '../../domain/settings/schema.js';
import type { PlanView } from '../../index.js';
import type { Counter } from '../../runtime.js';
import { tallyText } from '../standing.js';
import { briefly, paged } from './results.js';

/** Many clients give up on a call after a minute. */
const DEFAULT_WAIT_SECONDS = 20;

/** The calls that a coding agent has a use for. Each tool costs room in its prompt. */
const OFFERED: CallName[] = [
  ...([
    'action.list',
    'plan.run',
    'plan.create',
    'plan.execute',
    'plan.list',
    'plan.show',
  ] as const),
  ...(['plan.tree', 'plan.diff', 'plan.logs', 'plan.decisions', 'plan.explain'] as const),
  ...(['plan.review', 'plan.approve', 'plan.reject', 'plan.correct', 'plan.retry'] as const),
  ...(['plan.resume', 'plan.apply', 'plan.suspend', 'plan.cancel', 'plan.undo'] as const),
];

/** What a tool takes besides the input of its call. */
function extrasOf(
  name: CallName,
): z.ZodType<{ wait_seconds?: number; offset?: number }> & z.ZodObject {
  const { runs, effect } = CALLS[name];
  const wait_seconds = z
    .number()
    .min(0)
    .max(MAX_WAIT_SECONDS)
    .default(runs ? DEFAULT_WAIT_SECONDS : 0)
    .describe('How long to wait for the plan to come to rest. It goes on either way.');
  const offset = z.int().min(0).optional().describe('Where to go on in a result that was cut.');
  return z.object({
    ...((runs || name === 'plan.show') && { wait_seconds }),
    ...(effect === 'reads' && { offset }),
  }) as ReturnType<typeof extrasOf>;
}

const TOOLS = new Map(
  OFFERED.map((call) => {
    const { description, effect, runs, input }: CallSpec = CALLS[call];
    const extras = extrasOf(call);
    const { $schema: _, ...schema } = z.toJSONSchema(input.extend(extras.shape), { io: 'input' });
    const tool: Tool = {
      name: call.replace('.', '_'),
      description,
      inputSchema: schema as Tool['inputSchema'],
      annotations: {
        readOnlyHint: effect === 'reads',
        destructiveHint: effect === 'alters',
        idempotentHint: effect === 'reads',
        // A plan that runs may call models and reach the network.
        openWorldHint: runs,
      },
    };
    return [tool.name, { call, extras, tool }];
  }),
);

export function toolsFor({ rights }: Caller): Tool[] {
  return [...TOOLS.values()]
    .filter(({ call }) => call !== 'plan.approve' || rights.includes('approve'))
    .map(({ tool }) => tool);
}

export interface ToolCall {
  name: string;
  input: Layer;
  /** It ends the wait, and never the plan. */
  signal: AbortSignal;
  onProgress(progress: { progress: number; total: number; message: string }): Promise<void>;
}

/** Null for a tool that there is not. A refusal is a result, so that the model can read it. */
export async function callTool(
  counter: Counter,
  request: ToolCall,
): Promise<CallToolResult | null> {
  const found = TOOLS.get(request.name);
  if (!found) return null;
  try {
    const { call, extras } = found;
    const { wait_seconds = 0, offset = 0 } = checkLayer(request.input, extras, request.name, '');
    const input = Object.entries(request.input).filter(
      ([key]) => !Object.hasOwn(extras.shape, key),
    );
    const result = await counter.call(call, Object.fromEntries(input));
    if (call === 'plan.list') return paged((result as PlanView[]).map(briefly), offset);
    const latest =
      wait_seconds > 0 && (await waitFor(counter, result as PlanView, wait_seconds, request));
    return paged(latest || result, offset);
  } catch (error) {
    const reason = reasonOf(error);
    const text = `${reason.message}\n${reason.hint}`.trim();
    return {
      isError: true,
      content: [{ type: 'text', text }],
      structuredContent: { error: reason },
    };
  }
}

async function waitFor(
  counter: Counter,
  plan: PlanView,
  seconds: number,
  request: ToolCall,
): Promise<PlanView> {
  // The protocol wants each notification to say more than the last.
  let told = -1;
  for await (plan of counter.reports(plan.id, { seconds, signal: request.signal })) {
    const { total, pending } = plan.leaves;
    if (total === 0 || total - pending <= told) continue;
    told = total - pending;
    await request.onProgress({ progress: told, total, message: tallyText(plan) });
  }
  return plan;
}
