import { Option, type Command } from 'commander';
import { stringify } from 'smol-toml';

import type { Action } from '../../index.js';
import { define, group } from '../define.js';
import { settingsOf, type SettingFlags } from '../flags.js';
import { options } from '../options.js';
import { printable } from '../text/paint.js';
import { table } from '../text/table.js';

export function addActionCommands(program: Command): void {
  const action = group(program, 'action', 'Keep plan options under a name', 'agents action list');

  define<[string], SettingFlags & { description?: string; profile?: string }>(action, {
    usage: 'create <name>',
    description: 'Write the options to .cleveragents/actions/NAME.toml',
    example: `agents action create format --files 'src/**' --command 'npx prettier --write {file}'`,
    options: [
      new Option('--description <text>', 'what the action does'),
      options.profile,
      ...options.scope,
      ...options.work,
    ],
    async run({ runtime, output, args: [name], flags }) {
      const { description, profile } = flags;
      const created = await runtime.actions.create(name, {
        description,
        profile,
        settings: settingsOf(flags),
      });
      output.result(created, ({ path }) =>
        printable(`Wrote ${path}\nRun it: agents run "GOAL" --action ${name}`),
      );
    },
  });

  define(action, {
    usage: 'list',
    description: "List the project's actions",
    example: 'agents action list',
    async run({ runtime, output }) {
      output.result(await runtime.actions.list(), (actions) => {
        const rows = actions.map(({ name, description = '' }) => [name, description]);
        return table(['ACTION', 'DESCRIPTION'], rows, 'No actions.');
      });
    },
  });

  define<[string]>(action, {
    usage: 'show <name>',
    description: "Print an action's settings",
    example: 'agents action show format',
    async run({ runtime, output, args: [name] }) {
      output.result(await runtime.actions.show(name), actionText);
    },
  });
}

function actionText({ name: _, path, settings, ...action }: Action): string {
  return printable(`# ${path}\n${stringify({ action, ...settings })}`).trimEnd();
}
