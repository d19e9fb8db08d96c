// The variables by which a user's environment may lead into their checkout.
import { delimiter, join, relative } from 'node:path';

import type { Provisions } from '../../domain/cluster/parcels.js';
import type { Git } from '../git/git.js';
import { isWithin } from '../machine/paths.js';

const SEARCH_PATHS = ['PATH', 'NODE_PATH', 'PYTHONPATH'];

/** Where the user's environment leads into their checkout, this leads into the workspace first. */
export function environmentIn(path: string, { cwd: root, env }: Git): NodeJS.ProcessEnv {
  const moved = (entry: string): string[] =>
    isWithin(entry, root) ? [path + entry.slice(root.length), entry] : [entry];
  const result: NodeJS.ProcessEnv = { ...env, PWD: path };
  for (const name of SEARCH_PATHS) {
    result[name] &&= result[name].split(delimiter).flatMap(moved).join(delimiter);
  }
  result.VIRTUAL_ENV &&= moved(result.VIRTUAL_ENV)[0];
  return result;
}

/** A virtual environment that is active for the user is so on a node. */
export function searchPathsIn({ cwd: root, env }: Git): Provisions['searchPaths'] {
  const inside = (name: string): string[] =>
    (env[name] ?? '')
      .split(delimiter)
      .filter((entry) => isWithin(entry, root))
      .map((entry) => relative(root, entry));
  return Object.fromEntries([...SEARCH_PATHS, 'VIRTUAL_ENV'].map((name) => [name, inside(name)]));
}

/** A node's environment, with those entries leading into `root`. */
export function withSearchPaths(
  env: NodeJS.ProcessEnv,
  root: string,
  searchPaths: Provisions['searchPaths'],
): NodeJS.ProcessEnv {
  const result = { ...env };
  for (const name of [...SEARCH_PATHS, 'VIRTUAL_ENV']) {
    const entries = (searchPaths[name] ?? []).map((path) => join(root, path));
    const own = name === 'VIRTUAL_ENV' ? [] : (env[name] ?? []);
    if (entries.length > 0) result[name] = entries.concat(own).join(delimiter);
  }
  return result;
}
