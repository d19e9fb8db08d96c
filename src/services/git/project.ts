import { realpath } from 'node:fs/promises';
import { resolve } from 'node:path';

import { digestOf } from '../../domain/digest.js';
import { commonDirOf } from './config.js';
import type { Git } from './git.js';

const SETTING = 'cleveragents.project';

/**
 * What a repository and its clones are known by. With `pin` it goes into the repository's own git
 * config, so that it outlasts a move or a new remote. No commit can set it.
 */
export async function projectOf(git: Git, { pin }: { pin: boolean }): Promise<string> {
  const pinned = await git.find(['config', '--local', '--get', SETTING]);
  if (pinned) return pinned;
  const project = digestOf(await originOf(git), 16);
  // Whoever has the file locked at this moment, or comes next, derives the same.
  if (pin) await git.run(['config', '--local', SETTING, project]).catch(() => null);
  return project;
}

async function originOf(git: Git): Promise<string> {
  const url = await git.find(['config', '--get', 'remote.origin.url']);
  const remote = url && remoteIn(url);
  if (remote) return remote;
  const folder = url?.replace(/^file:\/\//, '') ?? (await commonDirOf(git));
  const path = resolve(git.cwd, folder);
  // Another repository may be made at the same path.
  const roots = ['rev-list', '--max-parents=0', '--first-parent', '--ignore-missing', 'HEAD', '--'];
  const real = await realpath(path).catch(() => path);
  return `${real.replace(/\/\.git$/, '')} ${await git.text(roots)}`;
}

/** The same for each way to reach it, and without a login. Null for a folder. */
function remoteIn(url: string): string | null {
  const [, host, path] =
    /^(?!file:)[a-z+]+:\/\/(?:[^/]*@)?([^/:]+)[^/]*\/(.*)$/i.exec(url) ??
    /^(?:[^/@]*@)?([^/:]+):(?!\/\/)\/?(.*)$/.exec(url) ??
    [];
  return host && path ? `${host}/${path.replace(/(\.git)?\/*$/, '')}`.toLowerCase() : null;
}
