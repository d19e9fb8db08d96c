import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';

import {
  isReservedName,
  profileFileSchema,
  type CustomProfile,
} from '../../domain/gate/profiles.js';
import { checkName } from '../../domain/ids.js';
import { Problem, ValidationError } from '../../domain/problem.js';
import type { Invariant } from '../../domain/settings/invariants.js';
import { checkLayer, mergeLayers, type Level } from '../../domain/settings/layers.js';
import type { PlanFiles } from '../../domain/settings/plan-config.js';
import {
  actionSchema,
  configFileSchema,
  type ActionHeader,
  type Layer,
} from '../../domain/settings/schema.js';
import { insidePath } from '../../domain/strategy/outputs.js';
import { readText, writeText } from './text-file.js';
import { editToml, readToml, writeToml } from './toml.js';

export type FileLevel = 'user' | 'project';

export interface Action extends ActionHeader {
  name: string;
  path: string;
  settings: Layer;
}

const MAX_GUIDE_CHARS = 64_000;

const STARTER = `# Settings for every plan in this project.
# \`agents config show\` lists them all, and \`agents config set KEY VALUE\` changes one.

[execution]
# max_parallel_subplans = 10
# fail_fast = true

[scope]
# protect = ["test/**"]

# [[validations]]
# name = "tests"
# run = "npm test"
`;

/** The files in which users keep settings and actions, as one project sees them. */
export class ConfigFiles {
  readonly paths: Record<FileLevel, string>;
  readonly #actions: string;
  readonly #profiles: string;

  constructor(
    home: string,
    private readonly project: string,
  ) {
    const folder = join(project, '.cleveragents');
    this.paths = { user: join(home, 'config.toml'), project: join(folder, 'config.toml') };
    this.#actions = join(folder, 'actions');
    this.#profiles = join(folder, 'profiles');
  }

  async levels(): Promise<Level[]> {
    return [await this.level('user'), await this.level('project')];
  }

  /** Without `[nats]`, which is no part of any plan. */
  async level(source: FileLevel): Promise<Level> {
    const { nats: _, ...layer } = await this.wholeLayer(source);
    return { source, layer };
  }

  async wholeLayer(source: FileLevel): Promise<Layer> {
    const layer = (await readToml(this.paths[source])) ?? {};
    checkLayer(layer, configFileSchema, this.paths[source]);
    return layer;
  }

  async profiles(): Promise<CustomProfile[]> {
    const profiles: CustomProfile[] = [];
    for (const name of namesIn(this.#profiles)) {
      const path = join(this.#profiles, `${name}.toml`);
      const hint = 'A [profile] has name, description and base, and [profile.overrides] the rest.';
      const { profile } = checkLayer((await readToml(path)) ?? {}, profileFileSchema, path, hint);
      if (isReservedName(name) || (profile.name ?? name) !== name) {
        const fault = isReservedName(name)
          ? 'has the name of a built-in one'
          : `calls itself "${profile.name}"`;
        throw new ValidationError(
          `The profile in ${path} ${fault}.`,
          'A profile goes by the name of its file. Change one of the two.',
        );
      }
      profiles.push({ ...profile, name });
    }
    return profiles;
  }

  async forPlan(): Promise<PlanFiles> {
    return { levels: await this.levels(), profiles: await this.profiles() };
  }

  /** Resolves to false if the project has its file already. */
  async init(): Promise<boolean> {
    if (existsSync(this.paths.project)) return false;
    await writeText(this.paths.project, STARTER);
    return true;
  }

  set(level: FileLevel, change: Layer): Promise<void> {
    return editToml(this.paths[level], (layer) => mergeLayers(layer, change, { addLists: false }));
  }

  /** `path` is that of a config file or of an action. */
  editInvariants(path: string, edit: (stated: Invariant[]) => Invariant[]): Promise<void> {
    return editToml(path, ({ invariants: stated = [], ...rest }) => {
      const invariants = edit(stated as Invariant[]);
      return invariants.length > 0 ? { ...rest, invariants } : rest;
    });
  }

  actionNames(): string[] {
    return namesIn(this.#actions);
  }

  async action(name: string): Promise<Action> {
    const path = this.#actionPath(name);
    const layer = this.actionNames().includes(name) ? await readToml(path) : null;
    if (!layer) {
      const names = this.actionNames().join(', ');
      const hint = names ? `There are: ${names}.` : 'Make one: agents action create --help';
      throw new Problem('not_found', `There is no action "${name}" in ${this.#actions}.`, hint);
    }
    const settings = Object.fromEntries(Object.entries(layer).filter(([key]) => key !== 'action'));
    return { name, path, ...checkLayer(layer, actionSchema, path).action, settings };
  }

  /** It is read from the checkout, as its action is, so neither has to be committed. */
  async guide(path: string): Promise<string> {
    const file = join(this.project, insidePath(path, `The guide "${path}"`));
    const text = await readText(file);
    if (text !== null && text.length <= MAX_GUIDE_CHARS) return text.replaceAll('\r\n', '\n');
    const fault =
      text === null ? 'does not exist' : `is over the limit of ${MAX_GUIDE_CHARS} characters`;
    const hint =
      'action.guide names a text file, from the top of the repository. Every call of a model holds it.';
    throw new Problem('bad_input', `The guide ${file} ${fault}.`, hint);
  }

  async createAction(name: string, header: ActionHeader, settings: Layer): Promise<Action> {
    checkName('an action', name);
    const path = this.#actionPath(name);
    if (existsSync(path)) {
      const hint = `Edit ${path}, or choose another name.`;
      throw new Problem('bad_input', `The action "${name}" exists already.`, hint);
    }
    await writeToml(path, { action: header, ...settings });
    return this.action(name);
  }

  #actionPath(name: string): string {
    return join(this.#actions, `${name}.toml`);
  }
}

function namesIn(folder: string): string[] {
  const files = existsSync(folder) ? readdirSync(folder) : [];
  return files.flatMap((file) => /^([^.].*)\.toml$/.exec(file)?.[1] ?? []).sort();
}
