// Writes the coverage of a process that goes on. `v8.takeCoverage` would add every dependency and
// every source map to each file, which the report would only read and drop. Load this before the product.
import { randomUUID } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { Session } from 'node:inspector/promises';
import { join } from 'node:path';

const PRODUCT = new URL('../../dist/', import.meta.url).href;
const folder = process.env.NODE_V8_COVERAGE;
const session = new Session();

if (folder) {
  session.connect();
  await session.post('Profiler.enable');
  await session.post('Profiler.startPreciseCoverage', { callCount: true, detailed: true });
}

/** What has run since the last time. */
export async function dumpCoverage() {
  if (!folder) return;
  const { result: scripts } = await session.post('Profiler.takePreciseCoverage');
  const result = scripts.filter(({ url }) => url.startsWith(PRODUCT));
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, `coverage-${randomUUID()}.json`), JSON.stringify({ result }));
}
