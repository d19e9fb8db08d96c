import { z } from 'zod';

import type { ToolSpec } from '../conversation.js';
import type { ToolTraits } from '../traits.js';

export const HARMLESS: ToolTraits = {
  read_only: true,
  destructive: false,
  human_approval_required: false,
  write_scope: 'none',
  tier: 'in-process',
};

/** A tool that steers the agent or its plan, and touches no file. */
export interface OwnTool<Input> extends ToolSpec {
  traits: ToolTraits;
  schema: z.ZodType<Input>;
}

export function ownTool<Input>(
  name: string,
  description: string,
  schema: z.ZodType<Input>,
): OwnTool<Input> {
  const { $schema: _, ...inputSchema } = z.toJSONSchema(schema, { io: 'input' });
  return { name, description, inputSchema, traits: HARMLESS, schema };
}
