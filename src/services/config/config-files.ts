import { existsSync } from 'node:fs';
import { join } from 'node:path';

import {
  isReservedName,
  profileFileSchema,
  type CustomProfile,
} from '../../domain/gate/profiles.js';
import { checkName } from '../../domain/ids.js';
import { findName } from '../../domain/names.js';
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
import { listSome } from '../../domain/wording.js';
import { checkSpelling, IN_HOME, IN_PROJECT, tomlFilesIn } from './places.js';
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

  constructor(
    private readonly home: string,
    private readonly project: string,
  ) {
    this.paths = { user: join(home, IN_HOME.config), project: join(project, IN_PROJECT.config) };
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
    const layer = (await readToml(this.#configPath(source))) ?? {};
    checkLayer(layer, configFileSchema, this.paths[source]);
    return layer;
  }

  async profiles(): Promise<CustomProfile[]> {
    const profiles: CustomProfile[] = [];
    for (const [name, path] of this.#filesOf('profiles')) {
      const hint = 'A [profile] has name, description and base, and [profile.overrides] the rest.';
      const { profile } = checkLayer((await readToml(path)) ?? {}, profileFileSchema, path, hint);
      if (isReservedName(name) || !findName(profile.name ?? name, [name])) {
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
    if (existsSync(this.#configPath('project'))) return false;
    await writeText(this.paths.project, STARTER);
    return true;
  }

  set(level: FileLevel, change: Layer): Promise<void> {
    return editToml(this.#configPath(level), (layer) =>
      mergeLayers(layer, change, { addLists: false }),
    );
  }

  /** `path` is that of a config file or of an action. */
  editInvariants(path: string, edit: (stated: Invariant[]) => Invariant[]): Promise<void> {
    return editToml(path, ({ invariants: stated = [], ...rest }) => {
      const invariants = edit(stated as Invariant[]);
      return invariants.length > 0 ? { ...rest, invariants } : rest;
    });
  }

  actionNames(): string[] {
    return [...this.#filesOf('actions').keys()];
  }

  hasAction(name: string): boolean {
    return findName(name, this.actionNames()) !== undefined;
  }

  async action(wanted: string): Promise<Action> {
    const files = this.#filesOf('actions');
    const name = findName(wanted, [...files.keys()]) ?? wanted;
    const path = files.get(name);
    const layer = path && (await readToml(path));
    if (!layer) {
      const [folder, names] = [
        join(this.project, IN_PROJECT.actions),
        listSome([...files.keys()], 50),
      ];
      const hint = names ? `There are: ${names}.` : 'Make one: agents action create --help';
      throw new Problem('not_found', `There is no action "${name}" in ${folder}.`, hint);
    }
    const settings = Object.fromEntries(Object.entries(layer).filter(([key]) => key !== 'action'));
    return { name, path, ...checkLayer(layer, actionSchema, path).action, settings };
  }

  /** It is read from the checkout, as its action is, so neither has to be committed. */
  async guide(path: string): Promise<string> {
    const inside = insidePath(path, `The guide "${path}"`);
    checkSpelling(this.project, inside);
    const file = join(this.project, inside);
    const text = await readText(file);
    if (text !== null && text.length <= MAX_GUIDE_CHARS) return text;
    const fault =
      text === null ? 'does not exist' : `is over the limit of ${MAX_GUIDE_CHARS} characters`;
    const hint =
      'action.guide names a text file, from the top of the repository. Every call of a model holds it.';
    throw new Problem('bad_input', `The guide ${file} ${fault}.`, hint);
  }

  async createAction(name: string, header: ActionHeader, settings: Layer): Promise<Action> {
    checkName('an action', name);
    const path =
      this.#filesOf('actions').get(name) ?? join(this.project, IN_PROJECT.actions, `${name}.toml`);
    if (existsSync(path)) {
      const hint = `Edit ${path}, or choose another name.`;
      throw new Problem('bad_input', `The action "${name}" exists already.`, hint);
    }
    await writeToml(path, { action: header, ...settings });
    return this.action(name);
  }

  #configPath(level: FileLevel): string {
    if (level === 'user') checkSpelling(this.home, IN_HOME.config);
    else checkSpelling(this.project, IN_PROJECT.config);
    return this.paths[level];
  }

  #filesOf(kind: 'actions' | 'profiles'): Map<string, string> {
    checkSpelling(this.project, IN_PROJECT[kind]);
    return tomlFilesIn(join(this.project, IN_PROJECT[kind]));
  }
}
