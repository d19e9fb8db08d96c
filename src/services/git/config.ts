import { readFileSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';

import { splitNul } from '../machine/program.js';
import type { Git } from './git.js';

const USERS_FILES = { ignore: 'core.excludesFile', attributes: 'core.attributesFile' };

/** The settings whose keys match, in git's order. Sections and names are in lower case. */
export async function configEntries(git: Git, keys: RegExp): Promise<[string, string][]> {
  const listing = await git.find(['config', '--null', '--get-regexp', keys.source]);
  return splitNul(listing ?? '').map((entry) => {
    // A key without a value means true.
    const [key = '', value = 'true'] = entry.split(/\n(.*)/s);
    return [key, value];
  });
}

/** Where the user keeps these rules for all their repositories. An empty setting names no file. */
export async function usersFile(git: Git, name: keyof typeof USERS_FILES): Promise<string> {
  const folder = git.env.XDG_CONFIG_HOME || join(git.env.HOME ?? homedir(), '.config');
  const named = await git.find(['config', '--type=path', USERS_FILES[name]]);
  return named === '' ? '/dev/null' : resolve(git.cwd, named ?? join(folder, 'git', name));
}

/** Where the repository keeps a file of its own, which a linked worktree may share. */
export async function gitPath(git: Git, name: string): Promise<string> {
  return resolve(git.cwd, await git.text(['rev-parse', '--git-path', name]));
}

export function commonDirOf(git: Git): Promise<string> {
  return git.text(['rev-parse', '--path-format=absolute', '--git-common-dir']);
}

/** Like git, it takes what is no readable file for an empty one. */
export function readIfThere(path: string): string {
  try {
    return statSync(path).isFile() ? readFileSync(path, 'utf8') : '';
  } catch {
    return '';
  }
}
