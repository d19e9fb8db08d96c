// Runs seeds through the simulator: npm run simulate -- FROM [COUNT] [--json]
// One seed by itself prints all that happens in it. docs/testing.md says what is checked.
import { parseArgs } from 'node:util';

import { shareParsedCharts } from './charts.js';
import { REST } from './checks/promises.js';
import { takeOverTime } from './clock.js';
import { Run } from './run.js';

const MAX_FAILURES = 10;
const SEEDS_PER_LINE = 1000;

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { json: { type: 'boolean' }, 'plain-xstate': { type: 'boolean' } },
});
const [from, count = 1] = positionals.map(Number);
if (positionals.length > 2 || ![from, count].every((one) => Number.isSafeInteger(one) && one > 0)) {
  console.error('Give the first seed and, if need be, how many: npm run simulate -- 1 1000');
  process.exit(2);
}
const say = values.json ? () => {} : console.log;

let run;
takeOverTime(() => run);
if (!values['plain-xstate']) shareParsedCharts();
for (const event of ['uncaughtException', 'unhandledRejection'])
  process.on(event, (error) => run.expect(REST, false, `nothing catches ${error.stack}`));
// Each abort makes an error, and its stack costs more than all else about it.
if (count > 1) Error.stackTraceLimit = 0;

const [counts, failures, digests] = [{}, [], {}];
let done = 0;
while (done < count && failures.length < MAX_FAILURES) {
  const seed = from + done++;
  run = new Run(seed, count === 1 ? say : undefined);
  await run.toItsEnd().catch((error) => run.expect(REST, false, error.stack));
  for (const [key, times] of Object.entries(run.counts)) counts[key] = (counts[key] ?? 0) + times;
  if (values.json) digests[seed] = run.digest;
  if (run.failure) {
    const { check, message } = run.failure;
    failures.push({ seed, check });
    console.error(`Seed ${seed} breaks "${check}": ${message}`);
    console.error(`Repeat it: npm run simulate -- ${seed}`);
  }
  if (done % SEEDS_PER_LINE === 0 && done < count) say(summary());
}

if (values.json) console.log(JSON.stringify({ counts, failures, digests }));
if (count > 1) for (const key of Object.keys(counts).sort()) say(`${counts[key]}`.padStart(9), key);
say(summary());
process.exitCode = Number(failures.length > 0);

function summary() {
  const { user, system } = process.cpuUsage();
  const eachMs = ((user + system) / 1000 / done).toFixed(1);
  return `${failures.length} of ${done} seeds failed. Each took ${eachMs} ms of CPU.`;
}
