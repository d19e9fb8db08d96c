import { z } from 'zod';

import type { ToolFunction } from '../../domain/functions.js';
import { messageOf, Problem } from '../../domain/problem.js';
import { intentOf } from '../mcp/intent.js';
import { defineTool, Refusal } from './define.js';
import type { Site, Tool } from './tool.js';

/** With its prefix, it has to fit the 64 characters that providers allow. */
const NAME = /^[\w-]{1,59}$/;

/** A program's functions, as tools. What they change may lie outside the workspace. */
export function ownTools(functions: Record<string, ToolFunction> = {}): Tool[] {
  return Object.entries(functions).map(([name, own]) => {
    const { description, input = { type: 'object' }, effect = 'destructive' } = own;
    const tool = defineTool({
      name: `own__${name}`,
      description,
      input: schemaOf(name, input),
      traits: {
        write_scope: effect === 'read_only' ? 'none' : 'outside',
        destructive: effect === 'destructive',
        tier: 'in-process',
      },
      prepare: (given, site) => ({
        ...intentOf(given),
        run: (signal) => resultOf(own, given, site, signal),
      }),
    });
    return { ...tool, inputSchema: input };
  });
}

function schemaOf(
  name: string,
  input: Record<string, unknown>,
): z.ZodType<Record<string, unknown>> {
  try {
    if (!NAME.test(name)) throw new Error('its name is not up to 59 letters, digits, _ and -');
    if (input.type !== 'object') throw new Error('its input is no JSON Schema of type "object"');
    return z.fromJSONSchema(input) as z.ZodType<Record<string, unknown>>;
  } catch (error) {
    const message = `The tool "${name}" cannot be used: ${messageOf(error)}.`;
    throw new Problem('bad_input', message, 'Correct it in the options of createRuntime.');
  }
}

async function resultOf(
  own: ToolFunction,
  input: Record<string, unknown>,
  site: Site,
  signal: AbortSignal,
): Promise<string> {
  const commands: Promise<unknown>[] = [];
  const exec = (line: string): ReturnType<Site['run']> => {
    const run = site.run(line, signal);
    commands.push(run);
    return run;
  };
  try {
    const result = await own.run(input, { path: site.view, exec, signal });
    return typeof result === 'string' ? result : (JSON.stringify(result) ?? 'Done.');
  } catch (error) {
    throw new Refusal(messageOf(error));
  } finally {
    await Promise.allSettled(commands);
  }
}
