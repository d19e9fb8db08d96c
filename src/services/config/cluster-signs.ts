import { existsSync, readFileSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';

/** A table or a key called `nats`, in whatever encoding, even one that is mistyped. */
const NATS_KEY = /^[^\w#\r\n]*nats[^\w\r\n]*?([\].=]|$)/im;

/**
 * The config files that speak of a cluster, or null if plans surely run embedded. It parses
 * nothing, since every command asks, and a broken file must not hide the plans.
 */
export function signsOfCluster(home: string, cwd: string, env: NodeJS.ProcessEnv): string[] | null {
  if (env.NATS_URL === '') return null;
  const files = [join(home, 'config.toml'), join(projectOf(cwd), '.cleveragents/config.toml')];
  const speaking = files.filter((file) => NATS_KEY.test(textOf(file)));
  return speaking.length > 0 || env.NATS_URL !== undefined ? speaking : null;
}

function projectOf(cwd: string): string {
  for (let folder = cwd; ; folder = dirname(folder)) {
    if (existsSync(join(folder, '.git'))) return folder;
    if (folder === dirname(folder)) return cwd;
  }
}

/** Whatever is wrong with a file, the command that reads it for its settings will say. */
function textOf(file: string): string {
  try {
    return statSync(file).isFile() ? readFileSync(file, 'latin1').replaceAll('\0', '') : '';
  } catch {
    return '';
  }
}
