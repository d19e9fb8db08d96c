import { getSystemErrorMap } from 'node:util';

import { z } from 'zod';

import type { ToolResult } from '../../domain/agent/conversation.js';
import type { Intent, ToolTraits } from '../../domain/agent/traits.js';
import { isDiskFull } from '../../domain/problem.js';
import { bounded } from './bounding.js';
import type { PreparedCall, Site, Tool } from './tool.js';

/** Why a call cannot be done, and what to do instead. It is for the model to read. */
export class Refusal extends Error {}

/** The system takes no other text as a path or a command. */
export const plainText = z.string().regex(/^[^\0]*$/, 'must not hold a zero byte');

interface Call extends Partial<Intent> {
  /** A text alone is a success. */
  run(signal: AbortSignal): string | Promise<string | ToolResult>;
}

interface Definition<Input> {
  name: string;
  description: string;
  input: z.ZodType<Input>;
  traits: Pick<ToolTraits, 'write_scope' | 'tier'> & Partial<Pick<ToolTraits, 'destructive'>>;
  prepare(input: Input, site: Site): Call;
}

export function defineTool<Input>(definition: Definition<Input>): Tool {
  const { name, description, input: schema, traits } = definition;
  const { $schema, ...inputSchema } = z.toJSONSchema(schema, {
    io: 'input',
    // The rule against a zero byte would only distract a model.
    override: ({ jsonSchema }) => delete jsonSchema.pattern,
  });
  const understand = (input: Record<string, unknown>, site: Site): Call => {
    // Some models send null for an argument that they leave out.
    const given = Object.entries(input).filter(([, value]) => value !== null);
    const { data, error } = schema.safeParse(Object.fromEntries(given));
    if (!error) return orFailing(() => definition.prepare(data, site));
    const flaws = error.issues.map(({ path, message }) => `${path.join('.')}: ${message}`);
    const output = `Bad arguments for ${name}. ${flaws.join('; ')}`;
    const paths = plainText.safeParse(input.path).success ? [String(input.path)] : [];
    return { paths, run: () => Promise.resolve({ output, failed: true }) };
  };
  return {
    name,
    description,
    inputSchema,
    traits: {
      read_only: traits.write_scope === 'none',
      destructive: false,
      human_approval_required: false,
      ...traits,
    },
    prepare: (input, site) => Promise.resolve(prepared(understand(input, site))),
  };
}

/** The workspace may be lost. That is for the run to report. */
function orFailing(prepare: () => Call): Call {
  try {
    return prepare();
  } catch (error) {
    return { run: () => Promise.reject(error as Error) };
  }
}

function prepared(call: Call): PreparedCall {
  return {
    paths: [],
    writes: [],
    ...call,
    async run(signal) {
      const { output, failed } = await resultOf(call, signal);
      return { output: bounded(output), failed };
    },
  };
}

async function resultOf(call: Call, signal: AbortSignal): Promise<ToolResult> {
  try {
    if (signal.aborted) throw new Refusal('The call was stopped before it began.');
    const result = await call.run(signal);
    return typeof result === 'string' ? { output: result, failed: false } : result;
  } catch (error) {
    if (error instanceof Refusal) return { output: error.message, failed: true };
    // Node's own message would name a path that means nothing to the model.
    const [, cause] = getSystemErrorMap().get((error as NodeJS.ErrnoException).errno ?? 0) ?? [];
    if (cause === undefined || isDiskFull(error)) throw error;
    return { output: `${call.paths?.[0] ?? 'The call failed'}: ${cause}.`, failed: true };
  }
}
