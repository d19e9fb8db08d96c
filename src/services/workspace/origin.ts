import { join } from 'node:path';

import { commonDirOf, readIfThere, usersFile } from '../git/config.js';
import { Conversions } from '../git/conversions.js';
import type { Git } from '../git/git.js';
import type { Repository } from '../git/repository.js';
import type { ObjectStore } from '../git/store/object-store.js';

/** What every checkout needs to know of the user's repository. */
export interface Origin {
  git: Git;
  store: ObjectStore;
  conversions: Conversions;
  gitDir: string;
  /** The hash that names its objects. */
  objectFormat: string;
  /** The user's own ignore rules, from outside the repository. */
  globalExcludes: string;
  /** The files of a `.git` that borrows the repository's objects and copies its refs. */
  borrowedFiles: Record<string, string>;
}

export async function readOrigin({ git, store }: Repository): Promise<Origin> {
  const ask = (option: string): Promise<string> => git.text(['rev-parse', option]);
  const commonDir = await commonDirOf(git);
  const refs = ['--format=%(objectname) %(refname)', 'refs/heads', 'refs/tags', 'refs/remotes'];
  const shallow = readIfThere(join(commonDir, 'shallow'));
  const objectFormat = await ask('--show-object-format');
  return {
    git,
    store,
    conversions: await Conversions.read(git),
    objectFormat,
    gitDir: await ask('--absolute-git-dir'),
    globalExcludes: readIfThere(await usersFile(git, 'ignore')),
    borrowedFiles: {
      config: borrowedConfig(commonDir, objectFormat),
      'objects/info/alternates': `${join(commonDir, 'objects')}\n`,
      'packed-refs': (await git.run(['for-each-ref', ...refs])).bytes.toString(),
      ...(shallow && { shallow }),
    },
  };
}

function borrowedConfig(commonDir: string, objectFormat: string): string {
  const isDefaultFormat = objectFormat === 'sha1';
  return `[include]
  path = ${JSON.stringify(join(commonDir, 'config'))}
[core]
  repositoryFormatVersion = ${isDefaultFormat ? 0 : 1}
  bare = false
  sparseCheckout = false
  fsmonitor = false
[gc]
  auto = 0
${isDefaultFormat ? '' : `[extensions]\n  objectFormat = ${objectFormat}\n`}`;
}
