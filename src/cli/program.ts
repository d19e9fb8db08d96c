import { createRequire } from 'node:module';

import { Command, Option } from 'commander';

import { addActionCommands } from './commands/action.js';
import { addConfigCommands } from './commands/config.js';
import { addEventCommands } from './commands/events.js';
import { addInvariantCommands } from './commands/invariant.js';
import { addPlanCommands } from './commands/plan.js';
import { addProfileCommands } from './commands/profile.js';
import { addProjectCommands } from './commands/project.js';
import { addResourceCommands } from './commands/resource.js';
import { addRunCommand } from './commands/run.js';
import { addSessionCommands } from './commands/session.js';
import { withExample } from './define.js';

const COMMANDS = [
  addRunCommand,
  addProjectCommands,
  addPlanCommands,
  addSessionCommands,
  addActionCommands,
  addInvariantCommands,
  addProfileCommands,
  addResourceCommands,
  addEventCommands,
  addConfigCommands,
];

export function buildProgram(): Command {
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
  for (const add of COMMANDS) add(program);
  return withExample(
    program,
    `agents run "Use const and let" --files 'src/**/*.js' --command 'npx lebab --replace {file} -t let' --validate 'npm test'`,
  );
}
