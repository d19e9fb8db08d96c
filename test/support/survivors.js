import { readdirSync, readFileSync } from 'node:fs';

import { isRunning } from '#dist/services/machine/processes.js';

/**
 * The running processes that know themselves by one of `pids`. In a sandbox that is not the number
 * that this process sees, and every sandbox uses the same ones, so `variable` tells whose they are.
 * A process shows no variables in the middle of an `exec`, so wait for one that has just started.
 */
export function survivorsOf(pids, variable) {
  if (process.platform !== 'linux') return pids.filter(isRunning);
  const isSurvivor = (pid) => {
    const read = (name) => readFileSync(`/proc/${pid}/${name}`, 'utf8');
    try {
      const [, own] = /^NSpid:.*\t(\d+)$/m.exec(read('status'));
      return pids.includes(Number(own)) && read('environ').split('\0').includes(variable);
    } catch {
      return false;
    }
  };
  return readdirSync('/proc').map(Number).filter(Boolean).filter(isSurvivor);
}
