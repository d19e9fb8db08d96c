// Migrates a published package with the real command: npm run demo [-- es5-ext]
import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

import {
  agents,
  differences,
  howToLookAround,
  loadCase,
  planArguments,
  prepare,
  quote,
} from './case.js';

const name = process.argv[2] ?? 'sql';
const spec = loadCase(name);
const scratch = mkdtempSync(join(tmpdir(), 'agents-demo-'));
const place = { folder: join(scratch, name), home: join(scratch, 'home') };

console.log(`Fetching ${spec.package} into ${place.folder}`);
prepare(spec, place.folder);

const args = planArguments(spec);
console.log(`\n$ agents ${args.map(quote).join(' ')}\n`);
const { status } = agents(place, args, 'inherit');

const wrong = differences(spec, place, status);
if (wrong.length > 0) {
  console.error(`\nThis is not the known answer.\n${wrong.join('\n')}`);
  process.exit(1);
}
console.log(`
That is the known answer: ${spec.passing.length} files applied, ${spec.failing.length} turned down, and exit code ${status}.
${howToLookAround(place)}`);
