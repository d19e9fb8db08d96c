import { existsSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';

import { unique } from '../../domain/collections.js';
import { PATH_VARIABLES } from './environment.js';
import { packageManagerRules } from './package-managers.js';
import { entriesOf, isWithin, realPathOf, searchPathOf } from '../machine/paths.js';
import { isSystem, TEMPORARY_FOLDERS } from './system.js';
import { rulesFor, type Rule } from './view.js';

/** One of these beside `bin` shows that the folder above is an installation and nothing else. */
const INSTALLATION_MARKS = [
  'pyvenv.cfg',
  'conda-meta',
  'include/node', // nvm, fnm
  'tools/image', // Volta
  'pkg/tool', // Go
  'lib/modules', // a JDK
  'bin/m2.conf', // Maven
  'Cellar', // Homebrew
];
/** Where an installation keeps its servers' data and sockets, and npm its global tokens. */
const INSTALLATION_STATE = ['var', 'etc/npmrc'];
const BESIDE_PROGRAMS = ['lib', 'lib64', 'libexec', 'include', 'share'];

/** Folders of the home in which anything may lie. */
const MIXED_FOLDERS = ['.local/share', '.local/state', '.config', '.cache'];

export interface Surroundings {
  env: NodeJS.ProcessEnv;
  home: string;
  checkout: string;
  /** Real paths that no toolchain may open, even if the PATH leads there. */
  closed: readonly string[];
}

/** What the programs on the PATH need, in order to run. */
export function toolchainRules({ env, home, checkout, closed }: Surroundings): Rule[] {
  const realHome = realPathOf(home) ?? home;
  const mixed = [
    ...MIXED_FOLDERS.map((name) => join(realHome, name)),
    ...[...TEMPORARY_FOLDERS, '/run', '/opt', env.TMPDIR, env.XDG_RUNTIME_DIR].flatMap(
      (path) => (path && realPathOf(path)) ?? [],
    ),
  ];
  const mayOpen = (path: string): boolean => {
    const real = realPathOf(path);
    if (real === null || mixed.some((folder) => isWithin(folder, real))) return false;
    return !closed.some((folder) => isWithin(real, folder) || isWithin(folder, real));
  };

  const folders = unique(searchPathOf(env.PATH));
  const realFolders = unique(folders.flatMap((folder) => realPathOf(folder) ?? []));
  // A workspace has a copy of the checkout's Python environment, but not of its interpreter.
  const interpreters = ['.venv', 'venv'].map((name) => join(checkout, name, 'bin/python'));
  const programs = [...realFolders.flatMap(programsLinkedFrom), ...interpreters.filter(isProgram)];
  const programFolders = unique([
    ...realFolders,
    ...programs.flatMap((program) => dirname(realPathOf(program) ?? program)),
  ]).filter((folder) => !isSystem(folder));
  const named = PATH_VARIABLES.flatMap((name) => searchPathOf(env[name]));

  const rules = [
    ...rulesFor('read', [...folders, ...programs, ...named]),
    ...programFolders.flatMap((folder) => installationRules(folder, mayOpen)),
    ...packageManagerRules(env, home),
  ];
  return rules.filter(({ path, access }) => access === 'hidden' || mayOpen(path));
}

/** pipx, `npm link` and the like put a link on the PATH, and the program elsewhere. */
function programsLinkedFrom(folder: string): string[] {
  return entriesOf(folder)
    .filter((entry) => entry.isSymbolicLink())
    .map(({ name }) => `${folder}/${name}`)
    .filter((link) => !(isSystem(link) && isSystem(realPathOf(link) ?? link)) && isProgram(link));
}

function installationRules(folder: string, mayOpen: (path: string) => boolean): Rule[] {
  const root = installationOf(folder);
  if (root !== undefined && mayOpen(root)) {
    const state = INSTALLATION_STATE.map((name) => join(root, name));
    return [{ path: root, access: 'read' }, ...rulesFor('hidden', state)];
  }
  if (basename(folder) !== 'bin') return [];
  // The folder above may be a project of the user's, or their home.
  const beside = BESIDE_PROGRAMS.map((name) => join(dirname(folder), name));
  return rulesFor('read', [folder, ...beside]);
}

function installationOf(folder: string): string | undefined {
  const above = dirname(folder);
  // pyenv, rbenv, asdf and mise keep their versions beside their shims.
  if (basename(folder) === 'shims') return above;
  if (INSTALLATION_MARKS.some((mark) => existsSync(join(above, mark)))) return above;
  return /^(.*?\/node_modules|\/opt\/[^/]+)(?=\/|$)/.exec(folder)?.[0];
}

function isProgram(path: string): boolean {
  const real = realPathOf(path);
  const stats = real === null ? null : statSync(real);
  return stats !== null && stats.isFile() && (stats.mode & 0o111) !== 0;
}
