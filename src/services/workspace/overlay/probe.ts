import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';

import type { Git } from '../../git/git.js';
import { runProgram } from '../../machine/program.js';
import type { Dependency } from '../dependencies.js';
import { Namespace } from './namespace.js';

/** A smaller folder is copied, which is done once and not at each use. */
const MIN_ENTRIES = 200;

/** Whether this user can mount an overlay in `scratch`, enter it and see it from outside. */
export function overlaysWork(git: Git, scratch: string): Promise<boolean> {
  const lower = join(scratch, 'lower');
  mkdirSync(join(lower, 'folder/old'), { recursive: true });
  // To replace a folder, the disk has to store extended attributes.
  const script = 'rm -r folder && mkdir -p folder/new';
  return tryMount({ git, scratch, lower }, script, (view) => existsSync(join(view, 'folder/new')));
}

/**
 * Whether to mount a dependency is worth it and works, which is tried in `scratch`. What has ties
 * to the user's checkout has to be copied, so that they can be cut.
 */
export async function shouldMount(
  git: Git,
  scratch: string,
  { root, path }: Dependency,
): Promise<boolean> {
  const intoRoot = `${root.replace(/[\\*?[]/g, '\\$&')}*`;
  const ties = ['(', '-lname', intoRoot, '-o', '-name', '.git', '-o', '-name', 'pyvenv.cfg', ')'];
  const args = [`./${path}`, ...ties, '-printf', '!', '-o', '-printf', '.'];
  const found = await runProgram('find', args, { cwd: root, env: git.env }).catch(() => null);
  if (!found || found.text.length < MIN_ENTRIES || found.text.includes('!')) return false;
  return tryMount({ git, scratch, lower: join(root, path) }, '[ -n "$(ls -A)" ]');
}

/** The few folders that this makes go with the pool. */
async function tryMount(
  { git, scratch, lower }: { git: Git; scratch: string; lower: string },
  script: string,
  looksRight: (view: string) => boolean = () => true,
): Promise<boolean> {
  const [target, upper] = [join(scratch, 'target'), join(scratch, 'upper')];
  for (const folder of [target, upper]) mkdirSync(folder, { recursive: true });
  const namespace = new Namespace(scratch, git.at(target));
  try {
    await namespace.mount({ target, lowers: [lower], upper });
    const words = [...namespace.launcher, 'sh', '-c', script];
    await runProgram('env', words, { cwd: target, env: git.env });
    return looksRight(namespace.view);
  } catch {
    return false;
  } finally {
    await namespace.close();
  }
}
