import { mkdirSync, readdirSync, realpathSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';

import { newId } from '../../domain/ids.js';
import { isRunning } from '../machine/processes.js';
import { remove } from '../workspace/remove.js';

/** A folder that one node has to itself, so that any number can share a home with each other and a host. */
export interface NodeFolder {
  /** What plans call the node. */
  name: string;
  path: string;
  remove(): Promise<void>;
}

/** It also deletes the folders of this machine's dead nodes. */
export async function openNodeFolder(home: string): Promise<NodeFolder> {
  mkdirSync(join(home, 'nodes'), { recursive: true, mode: 0o700 });
  const [root, machine] = [realpathSync(join(home, 'nodes')), hostname()];
  const dead = readdirSync(root).filter((folder) => {
    const [, owner, pid] = /^(.*)-(\d+)-\w+$/.exec(folder) ?? [];
    return owner === machine && !isRunning(Number(pid));
  });
  await remove(...dead.map((folder) => join(root, folder)));
  const name = `${machine}-${process.pid}`;
  const path = join(root, `${name}-${newId().slice(0, 4)}`);
  mkdirSync(path);
  return { name, path, remove: () => remove(path) };
}
