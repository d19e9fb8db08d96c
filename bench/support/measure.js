import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';

/** The seconds that `work` takes, and its result. What earlier work has written is on the disk first. */
export function timed(work) {
  execFileSync('sync');
  // They slow each start of Node, which would flatter the rows whose other side is mostly that.
  const { NODE_EXTRA_CA_CERTS: certificates } = process.env;
  delete process.env.NODE_EXTRA_CA_CERTS;
  try {
    const startMs = performance.now();
    const result = work();
    return [(performance.now() - startMs) / 1000, result];
  } finally {
    if (certificates) process.env.NODE_EXTRA_CA_CERTS = certificates;
  }
}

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
  const words = [fileURLToPath(script), ...args.map(String)];
  const [, printed] = timed(() =>
    execFileSync(process.execPath, words, { stdio: ['ignore', 'pipe', 2] }),
  );
  return JSON.parse(printed);
}
