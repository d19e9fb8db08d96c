import { existsSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';

import { findName } from '../../domain/names.js';
import { Problem } from '../../domain/problem.js';
import { entriesOf } from '../machine/paths.js';

/** From the top of a project. */
export const IN_PROJECT = {
  config: '.cleveragents/config.toml',
  actions: '.cleveragents/actions',
  profiles: '.cleveragents/profiles',
};
export const IN_HOME = { config: 'config.toml', resources: 'resources' };

/** The top of the repository that `cwd` is in, found without git. */
export function projectOf(cwd: string): string {
  for (let folder = cwd; ; folder = dirname(folder)) {
    if (existsSync(join(folder, '.git'))) return folder;
    if (folder === dirname(folder)) return cwd;
  }
}

/** The path of each TOML file in a folder, by its name without the extension, in order. */
export function tomlFilesIn(folder: string): Map<string, string> {
  // Of `a.TOML` and `a.toml`, the second comes last, and wins.
  const files = (existsSync(folder) ? readdirSync(folder) : []).sort().flatMap((file) => {
    const name = /^([^.].*)\.toml$/i.exec(file)?.[1];
    return name === undefined ? [] : [[name, join(folder, file)] as const];
  });
  return new Map(files.sort(([a], [b]) => Number(a > b) - Number(a < b)));
}

/** Refuses a `Config.toml` that stands for `config.toml`: macOS would read it, and Linux would not. */
export function checkSpelling(base: string, path: string): void {
  let folder = base;
  for (const name of path.split('/')) {
    if (!existsSync(join(folder, name))) {
      const beside = entriesOf(folder).map((entry) => entry.name);
      const found = findName(name, beside);
      if (found === undefined || found === name) return;
      const how = found.normalize() === name.normalize() ? 'Unicode form' : 'letter case';
      const message = `${join(folder, found)} differs in ${how} from "${name}", which is looked for.`;
      throw new Problem('bad_input', message, 'Spell the two alike.');
    }
    folder = join(folder, name);
  }
}
