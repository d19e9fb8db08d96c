// Waves of plans at once on one server, with two subscribers each: npm run load [-- PLANS WAVES]
import { once } from 'node:events';

import { Bench } from './support/bench.js';
import { underLoad } from './support/load.js';
import { serveScratch } from './support/served.js';
import { machineLine, median, rounded, tableOf } from './support/table.js';

const FILES = 5;
const STALL_BYTES = 16 * 2 ** 20;
/** Of the heap that the second wave leaves. The first two still load and compile code. */
const MAX_GROWTH = 1.1;
const PRINT_MEMORY = `data:text/javascript,process.on('SIGUSR2', () => { gc(); gc(); console.log(JSON.stringify(process.memoryUsage())) })`;

const [plans = 100, waves = 8] = process.argv.slice(2).map(Number);
if (!(plans >= 1 && waves >= 4)) {
  console.error('Give a number of plans, and 4 or more waves: npm run load -- 100 8');
  process.exit(2);
}

const bench = new Bench();
const server = await serveScratch(bench, {
  files: FILES,
  actions: { edit: 'echo edited >> {file}' },
  args: ['--allow', 'paths'],
  nodeFlags: ['--expose-gc', '--import', PRINT_MEMORY],
});
const results = [];
try {
  for (let wave = 1; wave <= waves; wave++) {
    const stallBytes = wave % 2 === 0 ? STALL_BYTES : 0;
    const load = await underLoad({ ...server, action: 'edit', plans, stallBytes });
    server.child.kill('SIGUSR2');
    const { heapUsed, rss } = JSON.parse(await once(server.child.stdout, 'data'));
    results.push({ wave, ...load, heap: heapUsed / 2 ** 20, rss: rss / 2 ** 20 });
    console.error(`Wave ${wave}: ${rounded(load.seconds)} s`);
  }
} finally {
  await server.stop();
  bench.close();
}

const lostIn = ({ lost, lostByStalled }) => lost + (lostByStalled ?? 0);
const rows = results.map((one) => ({
  wave: `${one.wave}`,
  'one reads nothing': one.lostByStalled === null ? '' : 'yes',
  applied: `${one.applied}`,
  updates: `${one.updates}`,
  lost: `${lostIn(one)}`,
  seconds: rounded(one.seconds),
  'median delay, ms': rounded(one.delayMs),
  'heap after, MB': rounded(one.heap),
  'resident after, MB': rounded(one.rss),
}));
const slowdown = (key) => {
  const of = (parity) =>
    median(results.filter(({ wave }) => wave > 2 && wave % 2 === parity).map((one) => one[key]));
  return rounded(of(0) / of(1));
};
const growth = results.at(-1).heap / results[1].heap;
console.log(`${tableOf(rows)}

The last heap is ${rounded(growth)} times that after wave 2.
Beside the one that reads nothing, the others take ${slowdown('seconds')} times the time, with ${slowdown('delayMs')} times the delay.
${machineLine()}`);
const isWhole = results.every((one) => one.applied === plans && lostIn(one) === 0);
process.exitCode = isWhole && growth <= MAX_GROWTH ? 0 : 1;
