import { existsSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';

import type { Git } from '../git/git.js';
import { splitNul } from '../machine/program.js';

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
  const list = ['config', '--null', '--get-regexp', `^(${HARMLESS_KEYS.join('|')})$`];
  const [folder, entries] = await Promise.all([
    git.text(['rev-parse', '--git-common-dir']),
    git.find(list),
  ]);
  const commonDir = resolve(git.cwd, folder);
  return {
    commonDir,
    objectFolders: withAlternates(join(commonDir, 'objects'), MAX_ALTERNATE_DEPTH),
    config: splitNul(entries ?? '')
      .map(configText)
      .join(''),
  };
}

function withAlternates(objects: string, depth: number): string[] {
  const list = join(objects, 'info/alternates');
  const lines = depth > 0 && existsSync(list) ? readFileSync(list, 'utf8').split('\n') : [];
  const others = lines.filter((line) => /^[^#]/.test(line));
  return [objects, ...others.flatMap((line) => withAlternates(resolve(objects, line), depth - 1))];
}

/** An entry is a key and, after a newline, its value. A key alone means true. */
function configText(entry: string): string {
  const [, section, name, value = 'true'] = /^([^\n]*)\.(\w+)(?:\n(.*))?$/s.exec(entry) ?? [];
  const escaped = value.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n');
  return `[${section}]\n${name} = "${escaped}"\n`;
}
