import { existsSync } from 'node:fs';
import { cp, mkdir, mkdtemp, realpath, rm, symlink, writeFile } from 'node:fs/promises';
import { homedir, tmpdir } from 'node:os';
import { dirname, join } from 'node:path';

import { messageOf, Problem } from '../../domain/problem.js';
import { isRunning } from '../machine/processes.js';
import { entriesOf, isWithin } from '../machine/paths.js';
import type { Recipe } from './recipe.js';

const HOME_OF_HOST = /^agents-home-(\d+)-/;

/** Where the commands that an agent runs look for their toolchains. The sandbox says what shows. */
const TOOLCHAINS = [
  ...['.rustup', '.cargo/registry', '.cargo/git', 'go/pkg/mod', '.m2/repository'],
  ...['.volta', '.pyenv', '.rbenv', '.asdf', '.tool-versions', '.cache/node/corepack'],
];

/** Lends `use` a home that holds copies of the agent's logins, and removes it afterwards. */
export async function withPrivateHome<Result>(
  recipe: Recipe,
  env: NodeJS.ProcessEnv,
  use: (home: string) => Promise<Result>,
): Promise<Result> {
  const temporary = await realpath(env.TMPDIR || tmpdir());
  await removeAbandoned(temporary);
  const home = await mkdtemp(join(temporary, `agents-home-${process.pid}-`));
  try {
    await furnish(home, recipe, env);
    return await use(home);
  } finally {
    await remove(home);
  }
}

async function furnish(home: string, recipe: Recipe, env: NodeJS.ProcessEnv): Promise<void> {
  const inRealHome = (path: string): string => join(env.HOME || homedir(), path);
  const exists = (path: string): boolean => existsSync(inRealHome(path));
  const prepare = async (path: string): Promise<string> => {
    await mkdir(dirname(join(home, path)), { recursive: true });
    return join(home, path);
  };
  const logins = recipe.credentials.filter(exists);
  const files = recipe.files?.({ ...recipe.variables, ...env }, logins) ?? {};
  for (const [path, text] of Object.entries(files)) await writeFile(await prepare(path), text);
  for (const path of logins) {
    try {
      if (!isWithin(join(home, path), home)) throw new Error('it is not in your home');
      await cp(inRealHome(path), await prepare(path), { recursive: true, dereference: true });
    } catch (error) {
      const message = `Could not copy ~/${path} for ${recipe.name}: ${messageOf(error)}.`;
      throw new Problem('bad_input', message, `Check agents.${recipe.name}.credentials.`);
    }
  }
  // Last, so that no copy is written through a link.
  for (const path of TOOLCHAINS.filter((one) => exists(one) && !existsSync(join(home, one))))
    await symlink(inRealHome(path), await prepare(path));
}

/** A host that was killed has left its copies behind. */
async function removeAbandoned(temporary: string): Promise<void> {
  for (const { name } of entriesOf(temporary)) {
    const [, pid] = HOME_OF_HOST.exec(name) ?? [];
    if (pid && !isRunning(Number(pid))) await remove(join(temporary, name));
  }
}

/** What cannot be removed is another user's, or gets another try once this host has ended. */
function remove(home: string): Promise<void> {
  return rm(home, { recursive: true, force: true }).catch(() => undefined);
}
