import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

/** The command lines of the processes that a project's hosts have started, and that still run. */
export function processesOf({ scratch }) {
  const commandOf = (pid) => {
    const read = (name) => readFileSync(`/proc/${pid}/${name}`, 'utf8').split('\0');
    try {
      return read('environ').includes(`SCRATCH=${scratch}`) ? [read('cmdline').join(' ')] : [];
    } catch {
      return [];
    }
  };
  return existsSync('/proc') ? readdirSync('/proc').filter(Number).flatMap(commandOf) : [];
}

const LITTER = /\.lock$|\.keep$|(^|\/)(tmp_pack|\.?cleveragents-|worktrees$)/;

/** Workspaces, locks, guards and drafts. `inside` leads into another mount namespace. */
export function litterOf({ root, home }, inside = '') {
  const workspaces = join(inside + home, 'workspaces');
  return [
    ...(existsSync(workspaces) ? readdirSync(workspaces) : []),
    ...readdirSync(inside + root, { recursive: true }).filter((path) => LITTER.test(path)),
  ];
}
