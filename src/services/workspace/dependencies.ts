import { existsSync } from 'node:fs';
import { join } from 'node:path';

import type { Settings } from '../../domain/settings/schema.js';
import { foldersOf, SUBMODULE_MODE } from '../git/deltas.js';
import type { Git } from '../git/git.js';
import { splitNul } from '../machine/program.js';

/** An untracked file or folder that workspaces also get, at the same `path` as in `root`. */
export interface Dependency {
  root: string;
  path: string;
  /** A command made it, so it may be a link to what that command could not read. */
  isBuilt?: boolean;
}

/** The dependencies of one state of the repository, by how a workspace gets them. */
export interface Supplies {
  copied: readonly Dependency[];
  mounted: readonly Dependency[];
}

export const NO_SUPPLIES: Supplies = { copied: [], mounted: [] };

const DEPENDENCY_NAMES = new Set([
  'node_modules',
  'bower_components',
  '.yarn',
  '.pnp.cjs',
  '.pnp.loader.mjs',
  '.venv',
  'venv',
  '__pypackages__',
  'vendor',
  '.bundle',
  'deps',
  'Pods',
  '.dart_tool',
]);

/** What git does not track in a checkout. A folder with nothing tracked in it is one entry. */
export async function untracked(git: Git): Promise<Dependency[]> {
  const paths = splitNul(await git.text(['ls-files', '-z', '--others', '--directory']));
  return paths.map((path) => ({ root: git.cwd, path: path.replace(/\/$/, '') }));
}

/** What package managers have installed in the user's checkout. */
export async function installed(git: Git): Promise<Dependency[]> {
  return (await untracked(git)).filter(({ path }) =>
    path.split('/').some((name) => DEPENDENCY_NAMES.has(name)),
  );
}

/** The submodules that are checked out, and what `workspace.dependencies` names. */
async function declared(git: Git, globs: readonly string[]): Promise<Dependency[]> {
  const submodules = splitNul(await git.text(['ls-files', '-z', '--stage']))
    .filter((line) => line.startsWith(SUBMODULE_MODE))
    .map((line) => line.slice(line.indexOf('\t') + 1))
    .filter((path) => existsSync(join(git.cwd, path, '.git')));
  const pathspecs = globs.map((glob) => `:(glob)${glob.replace(/^\.?\/+|\/+$/g, '')}`);
  const list = ['ls-files', '-z', '--others', '--directory', '--', ...pathspecs];
  const named = globs.length > 0 ? splitNul(await git.text(list)) : [];
  return [...submodules, ...named].map((path) => ({
    root: git.cwd,
    path: path.replace(/\/$/, ''),
  }));
}

/** All that workspaces get from the user's checkout. */
export async function usersOwn(
  git: Git,
  { setup, dependencies }: Settings['workspace'],
): Promise<Dependency[]> {
  const named = await declared(git, dependencies);
  return outermost(setup ? named : [...named, ...(await installed(git))]);
}

/** Leaves out what another entry already covers. Of two with one path, the later stays. */
export function outermost(dependencies: readonly Dependency[]): Dependency[] {
  const byPath = new Map(dependencies.map((dependency) => [dependency.path, dependency]));
  return [...byPath.values()].filter(({ path }) => !foldersOf(path).some((up) => byPath.has(up)));
}
