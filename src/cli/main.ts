#!/usr/bin/env node
import { CommanderError } from 'commander';

import { exitCodes, Problem, reasonOf } from '../domain/problem.js';
import { printProblem } from './output.js';
import { shortcutFor } from './shortcut.js';

// A reader such as `head` may leave early. A plan goes on without its progress being read.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') throw error;
  process.exit();
});
process.stderr.on('error', () => undefined);

const program = shortcutFor(process.argv.slice(2)) ?? (await import('./program.js')).buildProgram();
try {
  await program.parseAsync();
} catch (error) {
  const isJson = program.opts().format === 'json';
  if (!(error instanceof CommanderError)) {
    const reason = reasonOf(error);
    printProblem(reason, isJson);
    if (!(error instanceof Problem) && program.opts().verbose) console.error(error);
    process.exitCode = exitCodes[reason.code];
  } else if (error.exitCode !== 0) {
    const isHelp = error.code === 'commander.help';
    const message = isHelp ? 'A command is missing.' : error.message.replace(/^error: /, '');
    printProblem({ code: 'bad_input', message, hint: usageHint(error) }, isJson);
    process.exitCode = exitCodes.bad_input;
  }
}

function usageHint({ code, message }: CommanderError): string {
  const usage = 'For the usage, add --help.';
  if (code === 'commander.excessArguments')
    return `Put quotes around each goal, command and glob, or the shell splits it up. ${usage}`;
  const lacksPlan = message.endsWith("argument 'id'") && program.args[0] === 'plan';
  return lacksPlan ? 'List the plans: agents plan list' : usage;
}
