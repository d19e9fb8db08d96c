import type { Command } from 'commander';

import { profileNames } from '../../domain/gate/profiles.js';
import { isNamed, keysOf } from '../../domain/settings/keys.js';
import { configFileSchema, settingsSchema } from '../../domain/settings/schema.js';
import type { Candidate, CommandOutline, OptionOutline, Values } from './outline.js';

const choicesOf = (words: readonly string[]): Candidate[] => words.map((word) => ({ word }));

function settingKeys(schema: typeof settingsSchema, suffix = ''): Candidate[] {
  return keysOf(schema, {})
    .filter(({ schema, inList }) => !schema.properties && !isNamed(schema) && !inList)
    .map(({ key, schema }) => ({ word: key + suffix, description: schema.description }));
}

/** What a value is, by its command and by its own usage, as in `plan show <id>` or `run --tasks <file>`. */
const VALUES: [usage: RegExp, values: Values][] = [
  [/^(plan \S+|inspect) <id>$| --plan <id>$/, { source: 'plans' }],
  [/^session \S+ <id>$| --session <id>$/, { source: 'sessions' }],
  [/^action show <name>$| --action <name>$/, { source: 'actions' }],
  [/^resource remove <name>$| --resource <name>$/, { source: 'resources' }],
  [
    /^profile show <name>$| --profile <name>$/,
    { source: 'profiles', choices: choicesOf(profileNames([])) },
  ],
  [/^config \S+ <key>$/, { choices: settingKeys(configFileSchema) }],
  [/ --set <key=value>$/, { choices: settingKeys(settingsSchema, '=') }],
  [/<(file|path|glob|cmd|subplans?|leaf|target)>$/, { source: 'files' }],
];

function valuesOf(usage: string, choices: readonly string[] | undefined): Values {
  if (choices) return { choices: choicesOf(choices) };
  return VALUES.find(([pattern]) => pattern.test(usage))?.[1] ?? {};
}

/** `path` holds the names that lead from `agents` to `command`. */
export function outlineOf(command: Command, path: readonly string[] = []): CommandOutline {
  const usage = path.join(' ');
  const options = command
    .createHelp()
    .visibleOptions(command)
    .map(({ long, flags, description, required, argChoices }): OptionOutline => ({
      word: long ?? flags,
      description,
      ...(required && { value: valuesOf(`${usage} ${flags}`, argChoices) }),
    }));
  return {
    word: command.name(),
    description: command.description(),
    commands: command.commands.map((child) => outlineOf(child, [...path, child.name()])),
    options,
    args: command.registeredArguments.map((argument) => ({
      ...valuesOf(`${usage} <${argument.name()}>`, argument.argChoices),
      repeats: argument.variadic,
    })),
  };
}
