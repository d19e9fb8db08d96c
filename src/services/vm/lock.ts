import { closeSync, openSync } from 'node:fs';

import type { Programs } from './programs.js';

const TAKEN = 75;

/**
 * Resolves to the way to unlock, or to null if another has the lock. It belongs to the open file,
 * which this process keeps, so the kernel frees it however the process ends.
 */
export async function tryLock(programs: Programs, path: string): Promise<(() => void) | null> {
  const input = openSync(path, 'a', 0o600);
  let isLocked = false;
  try {
    const script = `"$0" --nonblock --conflict-exit-code ${TAKEN} 0 && echo locked`;
    const args = ['-c', script, programs.find('flock')];
    isLocked = (await programs.run('sh', args, { input, okCodes: [0, TAKEN] })) === 'locked';
    return isLocked ? () => closeSync(input) : null;
  } finally {
    if (!isLocked) closeSync(input);
  }
}
