import type { Command, Option } from 'commander';

import type { Runtime } from '../runtime.js';
import { Output } from './output.js';

/** What a command works with. `args` and `flags` have the shapes that its definition gives them. */
export interface Call<Args, Flags> {
  runtime: Runtime;
  output: Output;
  args: Args;
  flags: Flags;
}

export interface Definition<Args, Flags> {
  /** The name and the arguments, as in `diff <id> [subplan]`. */
  usage: string;
  description: string;
  example: string;
  options?: Option[];
  run: (call: Call<Args, Flags>) => Promise<void>;
}

export function define<Args = [], Flags = object>(
  parent: Command,
  { usage, description, example, options = [], run }: Definition<Args, Flags>,
): void {
  const command = withExample(parent.command(usage).description(description), example);
  for (const option of options) command.addOption(option);
  command.action(async () => {
    const { format, verbose } = command.optsWithGlobals<{ format: string; verbose?: true }>();
    // Loaded late, so that `--help` stays quick.
    const { createRuntime } = await import('../runtime.js');
    const logger = verbose && (await import('pino')).pino({ level: 'debug' }, process.stderr);
    const runtime = createRuntime({ logger });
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
