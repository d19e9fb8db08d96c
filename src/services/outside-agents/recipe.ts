import { findName } from '../../domain/names.js';
import { Problem } from '../../domain/problem.js';
import type { OutsideAgentSettings } from '../../domain/settings/outside-agents.js';
import { OTHER_NAMES, PRESETS, type Preset } from './presets.js';

/** A preset with the user's table laid over it. */
export interface Recipe extends Preset {
  name: string;
  /** The variables that tables name, which are not for any other agent. */
  claimed: readonly string[];
  getsTools: boolean;
}

export function recipeFor(
  name: string,
  tables: Readonly<Record<string, OutsideAgentSettings>>,
): Recipe {
  // `[agents.Claude]` adds to the preset, unless it has a command of its own.
  const alike = findName(name, [...PRESETS.keys(), ...OTHER_NAMES.keys()]);
  const spelled = alike && !tables[name]?.command ? alike : name;
  const presetName = OTHER_NAMES.get(spelled) ?? spelled;
  const preset = PRESETS.get(presetName);
  const otherNames = [...OTHER_NAMES.keys()].filter((one) => OTHER_NAMES.get(one) === presetName);
  const tableName = [name, presetName, ...otherNames].find((one) => Object.hasOwn(tables, one));
  const table = tables[tableName ?? ''] ?? {};
  const command = table.command ?? preset?.command;
  if (command === undefined) {
    throw new Problem(
      'bad_input',
      `There is no outside agent called ${name}.`,
      `Use one of ${[...PRESETS.keys()].join(', ')}, or give [agents.${name}] a command.`,
    );
  }
  const credentials = (table.credentials ?? []).map((path) => path.slice('~/'.length));
  return {
    ...preset,
    name: tableName ?? name,
    command,
    env: [...(preset?.env ?? []), ...(table.env ?? [])],
    variables: { ...preset?.variables, ...table.variables },
    credentials: [...(preset?.credentials ?? []), ...credentials],
    getsTools: table.workspace_tools ?? true,
    claimed: Object.values(tables).flatMap(({ env = [] }) => env),
  };
}
