import type { Command } from 'commander';

import { addReportCommands } from './commands/plan-reports.js';
import { buildRoot } from './root.js';

/**
 * A program of `plan show` and `plan list` alone, if `words` ask for one of them. Scripts poll these,
 * and loading the other commands takes longer than all that they do.
 */
export function shortcutFor(words: readonly string[]): Command | null {
  const program = buildRoot();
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
