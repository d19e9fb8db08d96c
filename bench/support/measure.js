import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';

/** In a process of its own: prints the result of `work`, with its time and the process's peak memory. */
export async function printMeasure(work) {
  const startMs = performance.now();
  const result = await work();
  const seconds = (performance.now() - startMs) / 1000;
  console.log(
    JSON.stringify({ seconds, megabytes: process.resourceUsage().maxRSS / 1024, ...result }),
  );
}

/** Runs a script that calls `printMeasure`, and returns what it printed. */
export function measure(script, ...args) {
  execFileSync('sync');
  const words = [fileURLToPath(script), ...args.map(String)];
  return JSON.parse(execFileSync(process.execPath, words, { stdio: ['ignore', 'pipe', 2] }));
}
