import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';

import { IN_HOME, IN_PROJECT, projectOf } from './places.js';
import { MAX_FILE_MIB } from './text-file.js';

/** A table or a key called `nats`, in whatever encoding, even one that is mistyped. */
const NATS_KEY = /^[^\w#\r\n]*nats[^\w\r\n]*?([\].=]|$)/im;

/**
 * The config files that speak of a cluster, or null if plans surely run embedded. It parses
 * nothing, since every command asks, and a broken file must not hide the plans.
 */
export function signsOfCluster(home: string, cwd: string, env: NodeJS.ProcessEnv): string[] | null {
  if (env.NATS_URL === '') return null;
  const files = [join(home, IN_HOME.config), join(projectOf(cwd), IN_PROJECT.config)];
  const speaking = files.filter((file) => NATS_KEY.test(textOf(file)));
  return speaking.length > 0 || env.NATS_URL !== undefined ? speaking : null;
}

/** Whatever is wrong with a file, the command that reads it for its settings will say. */
function textOf(file: string): string {
  try {
    const stats = statSync(file);
    const isReadable = stats.isFile() && stats.size <= MAX_FILE_MIB * 2 ** 20;
    return isReadable ? readFileSync(file, 'latin1').replaceAll('\0', '') : '';
  } catch {
    return '';
  }
}
