import { mkdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';

import { unique } from '../../domain/collections.js';
import { messageOf, Problem } from '../../domain/problem.js';
import type { SandboxSettings } from '../../domain/settings/sandbox.js';
import { realPathOf } from '../machine/paths.js';
import { privilegedIn, secretsIn } from './secrets.js';
import { isSystem, SYSTEM_PATHS, TEMPORARY_FOLDERS } from './system.js';
import { toolchainRules } from './toolchains.js';
import { rulesFor, View } from './view.js';

export interface PlanSurroundings {
  env: NodeJS.ProcessEnv;
  checkout: string;
  /** The checkout, its git folder, and the folder of the journal and the workspaces. */
  closed: readonly string[];
  /** What git needs from in there. */
  borrowed: readonly string[];
}

/** What all commands of one plan see, besides their own workspaces. */
export function planView(surroundings: PlanSurroundings, settings: SandboxSettings): View {
  const { env, checkout, borrowed } = surroundings;
  const home = resolve(env.HOME || homedir());
  const closed = surroundings.closed.flatMap((path) => realPathOf(path) ?? []);
  const expand = (path: string): string => (path[0] === '~' ? join(home, path.slice(1)) : path);
  const caches = settings.cache.map(expand);
  for (const folder of caches) makeCache(folder);

  const toolchains = toolchainRules({ env, home, checkout, closed });
  const named = [...rulesFor('read', settings.read.map(expand)), ...rulesFor('write', caches)];
  const opened = [...toolchains, ...named].filter(({ access }) => access !== 'hidden');
  const secrets = unique(opened.map(({ path }) => path))
    .filter((path) => !isSystem(path))
    .flatMap(secretsIn);
  // A container's user may have no home, or the root for one.
  const privateHome = (realPathOf(home) ?? '/') === '/' ? '/tmp' : home;
  return new View(
    [
      ...rulesFor('read', SYSTEM_PATHS),
      ...rulesFor('hidden', [...closed, ...secrets, ...privilegedIn('/etc')]),
      ...rulesFor('private', [...TEMPORARY_FOLDERS, privateHome]),
      ...toolchains,
      ...rulesFor('read', borrowed),
      ...named,
    ],
    privateHome,
  );
}

function makeCache(folder: string): void {
  try {
    mkdirSync(folder, { recursive: true });
  } catch (error) {
    const message = `Could not make the folder ${folder} of sandbox.cache: ${messageOf(error)}.`;
    throw new Problem('bad_input', message, 'Name a folder that you may write.');
  }
}
