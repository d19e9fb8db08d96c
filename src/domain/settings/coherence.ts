import { groupBy } from '../collections.js';
import { placeholdersIn, usesPaths } from '../placeholders.js';
import { Problem } from '../problem.js';
import { matchTrees } from '../scope.js';
import { commandMatcher } from '../shell/matching.js';
import { coversTool } from '../tools.js';
import { clip } from '../wording.js';
import { commandsOf, validationCode, validationName, type Settings } from './schema.js';

/** Linux allows no longer argument. */
const MAX_COMMAND_KIB = 128;

/** Refuses settings that are each valid, and make no sense together. */
export function checkCoherent(settings: Settings): void {
  const { scope, steps, validations } = settings;
  if (scope.tasks !== undefined && (scope.include.length > 0 || scope.select !== undefined)) {
    const hint = 'Leave out --files and --select, or leave out --tasks.';
    throw new Problem(
      'bad_input',
      'A task list says what the work is, and so do other options.',
      hint,
    );
  }
  for (const [name, namesakes] of groupBy(validations, validationName)) {
    if (new Set(namesakes.map(validationCode)).size === 1) continue;
    const message = `Two validations with different commands are named "${name}".`;
    throw new Problem('bad_input', message, 'Give each a name of its own.');
  }
  commandsOf(settings).forEach(checkCommand);
  checkGuards(settings.guards);
  for (const { forbid_paths = [], paths = [] } of settings.invariants)
    matchTrees([...forbid_paths, ...paths]);
  const once = {
    before: steps.before,
    after: steps.after,
    select: scope.select,
    notify: settings.automation.notify,
  };
  for (const [name, command] of Object.entries(once)) {
    if (command === undefined || !usesPaths(command)) continue;
    const message = `The ${name} command runs once and belongs to no leaf, so it takes no placeholder.`;
    throw new Problem('bad_input', message, 'For a literal one, write \\{file}.');
  }
  if (scope.outputs.length > 0 || scope.tasks !== undefined) return;
  for (const command of commandsOf(settings)) {
    const used = placeholdersIn(command);
    if (!used.has('output') && !used.has('outputs')) continue;
    const hint = "Say what the outputs are, as in --output '{dir}/{stem}.ts'";
    throw new Problem('bad_input', `\`${command}\` names an output, and the plan has none.`, hint);
  }
}

function checkCommand(command: string): void {
  const isLong = Buffer.byteLength(command) > MAX_COMMAND_KIB * 1024;
  if (!isLong && !command.includes('\0')) return;
  const fault = isLong ? `is over the limit of ${MAX_COMMAND_KIB} KiB` : 'holds a NUL';
  const message = `The command \`${clip(command, 60)}\` ${fault}.`;
  throw new Problem('bad_input', message, 'Commit it as a script, and run that.');
}

/** A rule that cannot be read is refused here, and not at the first action that meets it. */
function checkGuards({ denylist, by_path, by_tool }: Settings['guards']): void {
  const capsWrites = ({ tools }: { tools: string[] }): boolean =>
    tools.some((name) => coversTool(name, 'file_write'));
  if (by_tool.some((rule) => rule.budget.max_file_writes !== undefined && !capsWrites(rule))) {
    const message = 'A rule in guards.by_tool sets max_file_writes, and is not about file_write.';
    throw new Problem('bad_input', message, 'Every write and deletion is counted on file_write.');
  }
  for (const list of [denylist, ...[...by_path, ...by_tool].map((rule) => rule.denylist)]) {
    for (const rule of list.commands) commandMatcher(rule);
    matchTrees(list.file_patterns);
  }
}
