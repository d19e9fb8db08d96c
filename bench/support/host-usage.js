// Loaded into `agents` with `--import`. At its exit, it writes what it has used to descriptor 3.
import { subscribe } from 'node:diagnostics_channel';
import { writeSync } from 'node:fs';
import { isMainThread } from 'node:worker_threads';

import { cpuOf } from './cpu.js';

if (isMainThread) {
  let processes = 0;
  subscribe('child_process', () => (processes += 1));
  process.on('exit', () => {
    const { ownMs, childrenMs } = cpuOf(process.pid);
    const threadMs = cpuOf(`${process.pid}/task/${process.pid}`).ownMs;
    writeSync(3, JSON.stringify({ hostMs: ownMs + childrenMs, threadMs, processes }));
  });
}
