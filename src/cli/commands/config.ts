import { Option, type Command } from 'commander';

import { define, group } from '../define.js';
import { printable } from '../text/paint.js';
import { table } from '../text/table.js';

export function addConfigCommands(program: Command): void {
  const config = group(program, 'config', 'Read and change settings', 'agents config show');

  define<[string?]>(config, {
    usage: 'show [key]',
    description: 'Print the value of each setting, and where it comes from',
    example: 'agents config show execution',
    async run({ runtime, output, args: [key] }) {
      output.result(await runtime.config.show(key), (settings) =>
        table(
          ['KEY', 'FROM', 'VALUE'],
          settings.map(({ key, source, value }) => [
            key,
            source,
            value === null ? '-' : JSON.stringify(value),
          ]),
        ),
      );
    },
  });

  define<[string, string], { user?: true }>(config, {
    usage: 'set <key> <value>',
    description: "Change a setting in the project's config.toml, which keeps its comments",
    example: 'agents config set execution.max_parallel_subplans 4',
    options: [new Option('--user', 'in your own config.toml, for all projects')],
    async run({ runtime, output, args: [key, text], flags }) {
      output.result(await runtime.config.set(key, text, flags.user && 'user'), ({ value, path }) =>
        printable(`${key} = ${JSON.stringify(value)} in ${path}`),
      );
    },
  });
}
