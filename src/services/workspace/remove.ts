import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, existsSync, readdirSync, rmdirSync, unlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { runProgram } from '../machine/program.js';

/** `rm` is many times faster than Node here. Some tools, Go for one, leave read-only folders. */
const SCRIPT = 'rm -rf -- "$@" 2>/dev/null || { chmod -R u+rwx "$@"; rm -rf -- "$@"; }';

/** Up to this many entries are deleted in less time than it takes to start `rm`. */
const FEW_ENTRIES = 100;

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

/** For a folder that as a rule holds next to nothing. */
export async function removeSmall(folder: string): Promise<void> {
  let budget = FEW_ENTRIES;
  const clear = (path: string): void => {
    // An overlay leaves a folder that only root could read.
    if (path.endsWith('/work')) chmodSync(path, 0o700);
    for (const entry of readdirSync(path, { withFileTypes: true })) {
      if (budget-- === 0) throw new RangeError();
      (entry.isDirectory() ? clear : unlinkSync)(join(path, entry.name));
    }
    rmdirSync(path);
  };
  try {
    clear(folder);
  } catch {
    await remove(folder);
  }
}

/** When a file is overwritten in place, ext4 sends it to the disk at once. */
export function replaceFile(path: string, content: string | Buffer): void {
  if (existsSync(path)) unlinkSync(path);
  writeFileSync(path, content);
}
