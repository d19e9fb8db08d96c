import type { Command, Option } from 'commander';

import type { Reader } from '../reader.js';
import type { Runtime } from '../runtime.js';
import { Output, printNotice } from './output.js';

/** What a command works with. `args` and `flags` have the shapes that its definition gives them. */
export interface Call<Args, Flags, Operations = Runtime> {
  runtime: Operations;
  output: Output;
  args: Args;
  flags: Flags;
}

export interface Definition<Args, Flags, Operations = Runtime> {
  /** The name and the arguments, as in `diff <id> [subplan]`. */
  usage: string;
  description: string;
  example: string;
  options?: Option[];
  run: (call: Call<Args, Flags, Operations>) => Promise<void>;
}

export function define<Args = [], Flags = object>(
  parent: Command,
  definition: Definition<Args, Flags>,
): void {
  defineOn(parent, definition, openRuntime);
}

/** Loaded late, so that `--help` stays quick. */
async function openRuntime(isVerbose: boolean): Promise<Runtime> {
  const { createRuntime } = await import('../runtime.js');
  const logger = isVerbose
    ? (await import('pino')).pino({ level: 'debug' }, process.stderr)
    : undefined;
  return createRuntime({ logger, onNotice: printNotice });
}

/** A command that needs only the reports which the journal has cached. */
export function defineReading<Args = []>(
  parent: Command,
  definition: Definition<Args, object, Reader>,
): void {
  defineOn(
    parent,
    definition,
    async (isVerbose) => (await import('../reader.js')).createReader() ?? openRuntime(isVerbose),
  );
}

function defineOn<Args, Flags, Operations extends Pick<Runtime, 'close'>>(
  parent: Command,
  { usage, description, example, options = [], run }: Definition<Args, Flags, Operations>,
  open: (isVerbose: boolean) => Promise<Operations>,
): void {
  const command = withExample(parent.command(usage).description(description), example);
  for (const option of options) command.addOption(option);
  command.action(async () => {
    const { format, verbose } = command.optsWithGlobals<{ format: string; verbose?: true }>();
    const runtime = await open(verbose === true);
    const [args, flags] = [command.processedArgs as Args, command.opts() as Flags];
    await run({ runtime, output: new Output(format === 'json'), args, flags }).finally(
      runtime.close,
    );
  });
}

export function group(
  parent: Command,
  name: string,
  description: string,
  example: string,
): Command {
  return withExample(parent.command(name).description(description), example);
}

export function withExample(command: Command, example: string): Command {
  return command.addHelpText('after', `\nExample:\n  ${example}`);
}
