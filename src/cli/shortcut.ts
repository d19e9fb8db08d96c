import type { Command } from 'commander';

import { addReportCommands } from './commands/plan-reports.js';
import type { Shell } from './completion/shells.js';
import { buildRoot } from './root.js';

/** What the scripts in `completions/` call. It is in no help. */
const COMPLETE = '__complete';

/**
 * A program of `plan show` and `plan list` alone, if `words` ask for one of them. Scripts poll these,
 * and loading the other commands takes longer than all that they do. A Tab is answered the same way.
 */
export function shortcutFor(words: readonly string[]): Command | null {
  const program = buildRoot();
  if (words[0] === COMPLETE) return withCompleting(program);
  const plan = program.command('plan');
  addReportCommands(plan);
  const [first, second] = words.filter(
    (word, at) =>
      !/^--(?:format|verbose|server)\b/.test(word) &&
      !/^--(?:format|server)$/.test(words[at - 1] ?? ''),
  );
  const isCovered = first === plan.name() && plan.commands.some((one) => one.name() === second);
  return isCovered ? program : null;
}

function withCompleting(program: Command): Command {
  program.command(`${COMPLETE} <shell> [words...]`).action(async (shell: Shell, sent: string[]) => {
    const { complete } = await import('./completion/complete.js');
    process.stdout.write(`${(await complete(shell, sent)).join('\n')}\n`);
  });
  return program;
}
