import { existsSync, lstatSync, readdirSync, readlinkSync, realpathSync } from 'node:fs';
import type { Dirent } from 'node:fs';
import { delimiter, isAbsolute, join } from 'node:path';

export function isWithin(path: string, folder: string): boolean {
  return path === folder || path.startsWith(folder === '/' ? folder : `${folder}/`);
}

/** Null for what does not exist, or is closed to this user. */
export function realPathOf(path: string): string | null {
  try {
    return realpathSync.native(path);
  } catch {
    return null;
  }
}

export function entriesOf(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}

/** The absolute entries of a list such as PATH. */
export function searchPathOf(list: string | undefined): string[] {
  return (list ?? '').split(delimiter).filter((entry) => isAbsolute(entry));
}

export function findProgram(name: string, env: NodeJS.ProcessEnv): string | undefined {
  return searchPathOf(env.PATH)
    .map((folder) => join(folder, name))
    .find((path) => existsSync(path));
}

/** The symbolic links that are followed on the way to `path`, which has to exist. */
export function linksTo(path: string): [link: string, target: string][] {
  const links: [string, string][] = [];
  const names = path.split('/');
  let reached = '/';
  for (let name; (name = names.shift()) !== undefined;) {
    const next = join(reached, name);
    if (lstatSync(next).isSymbolicLink()) {
      const target = readlinkSync(next);
      links.push([next, target]);
      names.unshift(...target.split('/'));
      if (isAbsolute(target)) reached = '/';
    } else reached = next;
  }
  return links;
}
