import { runProgram } from '../machine/program.js';

/** `rm` is many times faster than Node here. Some tools, Go for one, leave read-only folders. */
const SCRIPT = 'rm -rf -- "$@" 2>/dev/null || { chmod -R u+rwx "$@"; rm -rf -- "$@"; }';

/** Deletes files and folders of the product's own. The paths are absolute. */
export async function remove(...paths: string[]): Promise<void> {
  await runProgram('/bin/sh', ['-c', SCRIPT, 'sh', ...paths], { cwd: '/', env: process.env });
}
