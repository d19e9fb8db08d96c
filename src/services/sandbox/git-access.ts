import { join, resolve } from 'node:path';

import { commonDirOf, configEntries, readIfThere } from '../git/config.js';
import type { Git } from '../git/git.js';

/** Who commits, and how files are read. Remotes, headers and helpers may hold credentials. */
const HARMLESS_KEYS = [
  'user\\.(name|email)',
  'core\\.(autocrlf|eol|filemode|symlinks|ignorecase|precomposeunicode|quotepath|whitespace|abbrev)',
  'init\\.defaultbranch',
  'filter\\.lfs\\.(clean|smudge|process|required)',
];

/** Git's own limit on repositories that borrow from each other. */
const MAX_ALTERNATE_DEPTH = 5;

/** What a workspace's `.git` needs of the user's repository. */
export interface GitAccess {
  commonDir: string;
  objectFolders: string[];
  /** Stands in for all of the user's config files. */
  config: string;
}

export async function readGitAccess(git: Git): Promise<GitAccess> {
  const [commonDir, entries] = await Promise.all([
    commonDirOf(git),
    configEntries(git, new RegExp(`^(${HARMLESS_KEYS.join('|')})$`)),
  ]);
  return {
    commonDir,
    objectFolders: withAlternates(join(commonDir, 'objects'), MAX_ALTERNATE_DEPTH),
    config: entries.map(configText).join(''),
  };
}

function withAlternates(objects: string, depth: number): string[] {
  const lines = depth > 0 ? readIfThere(join(objects, 'info/alternates')).split('\n') : [];
  const others = lines.filter((line) => /^[^#]/.test(line));
  return [objects, ...others.flatMap((line) => withAlternates(resolve(objects, line), depth - 1))];
}

function configText([key, value]: [string, string]): string {
  const [section, name] = key.split(/\.(?=\w+$)/);
  const escaped = value.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n');
  return `[${section}]\n${name} = "${escaped}"\n`;
}
