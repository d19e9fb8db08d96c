import { spawn } from 'node:child_process';
import { once } from 'node:events';

import { runProgram } from '../machine/program.js';

/** `rm` is many times faster than Node here. Some tools, Go for one, leave read-only folders. */
const SCRIPT = 'rm -rf -- "$@" 2>/dev/null || { chmod -R u+rwx "$@"; rm -rf -- "$@"; }';

/** Deletes files and folders of the product's own. The paths are absolute. */
export async function remove(...paths: string[]): Promise<void> {
  await runProgram('/bin/sh', ['-c', SCRIPT, 'sh', ...paths], { cwd: '/', env: process.env });
}

/** The same, but after `patienceMs` it is left to go on by itself, also past the end of this process. */
export async function removeInBackground(
  paths: readonly string[],
  patienceMs: number,
): Promise<void> {
  const child = spawn('/bin/sh', ['-c', SCRIPT, 'sh', ...paths], {
    cwd: '/',
    detached: true,
    stdio: 'ignore',
  });
  await once(child, 'exit', { signal: AbortSignal.timeout(patienceMs) }).catch(() => child.unref());
}
