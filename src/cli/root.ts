import { createRequire } from 'node:module';

import { Command, Option } from 'commander';

import { withExample } from './define.js';

/** `agents` with its own options, and as yet no command. */
export function buildRoot(): Command {
  const { version, description } = createRequire(import.meta.url)('../../package.json') as {
    version: string;
    description: string;
  };
  const program = new Command('agents')
    .description(description)
    .version(version)
    .addOption(
      new Option('--format <format>', 'the form of the result')
        .choices(['text', 'json'])
        .default('text'),
    )
    .option('--verbose', 'log every event to standard error, as JSON lines')
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({ outputError: () => undefined })
    .exitOverride();
  return withExample(
    program,
    `agents run "Use const and let" --files 'src/**/*.js' --command 'npx lebab --replace {file} -t let' --validate 'npm test'`,
  );
}
