// Migrates a published package with the real command: npm run demo [-- es5-ext] [--twice]
import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { isDeepStrictEqual, parseArgs } from 'node:util';

import {
  agents,
  differences,
  git,
  howToLookAround,
  loadCase,
  newestPlan,
  planArguments,
  prepare,
  quote,
} from './case.js';

const { values, positionals } = parseArgs({
  options: { twice: { type: 'boolean' } },
  allowPositionals: true,
});
const [name = 'sql'] = positionals;
const spec = loadCase(name);
const scratch = mkdtempSync(join(tmpdir(), 'agents-demo-'));
const place = { folder: join(scratch, name), home: join(scratch, 'home') };

function fail(message) {
  console.error(`\n${message}`);
  process.exit(1);
}

function migrate() {
  const args = planArguments(spec);
  console.log(`\n$ agents ${args.map(quote).join(' ')}\n`);
  const { status } = agents(place, args, 'inherit');
  const wrong = differences(spec, place, status);
  if (wrong.length > 0) fail(`This is not the known answer.\n${wrong.join('\n')}`);
  console.log(
    `\nThat is the known answer: ${spec.passing.length} files applied, ${spec.failing.length} turned down, and exit code ${status}.`,
  );
  return newestPlan(place);
}

function migrateAgain(first) {
  console.log('\nOnce more from the same commit, with the first plan as history.');
  git(place.folder, 'reset', '--quiet', '--hard', first.base_commit);
  const second = migrate();
  const warned = second.findings.flatMap(
    ({ paths, plans }) => (plans?.includes(first.id) && paths) || [],
  );
  if (!isDeepStrictEqual(warned.toSorted(), spec.failing.toSorted()))
    fail(`It warned of other files than those that broke: ${warned.join(' ')}`);
  const [before, after] = [first, second].map((plan) => plan.execution_metrics.validation_runs);
  if (after >= before) fail(`It took ${after} validation runs, and the first took ${before}.`);
  console.log(
    `It warned of those ${warned.length} beforehand, and took ${after} validation runs in place of ${before}.`,
  );
}

console.log(`Fetching ${spec.package} into ${place.folder}`);
prepare(spec, place.folder);
// Nothing more is fetched, and these would slow each start of Node.
delete process.env.NODE_EXTRA_CA_CERTS;
const first = migrate();
if (values.twice) migrateAgain(first);
console.log(howToLookAround(place));
