// Waves of plans at once on one server, with two subscribers each: npm run load [-- PLANS WAVES]
import { once } from 'node:events';

import { Bench } from './support/bench.js';
import { underLoad } from './support/load.js';
import { serveScratch } from './support/served.js';
import { machineLine, median, rounded, tableOf } from './support/table.js';

const FILES = 5;
const FILLER_BYTES = 16 * 2 ** 20;
/** After the first, which warms up. Waves grow slower, and in this order that favours neither kind. */
const STALLS = [false, true, true, false, true, false, false, true];
/** Of the heap that the second wave leaves. The first two still load and compile code. */
const MAX_GROWTH = 1.1;
const PRINT_MEMORY = `data:text/javascript,process.on('SIGUSR2', () => { gc(); gc(); console.log(JSON.stringify(process.memoryUsage())) })`;

const [plans = 100, waves = 5] = process.argv.slice(2).map(Number);
if (!(plans >= 1 && waves >= 3)) {
  console.error('Give a number of plans, and 3 or more waves: npm run load -- 100 5');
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
    const stalls = wave > 1 && STALLS[(wave - 2) % STALLS.length];
    const load = await underLoad({
      ...server,
      action: 'edit',
      plans,
      fillerBytes: FILLER_BYTES,
      stalls,
    });
    server.child.kill('SIGUSR2');
    const { heapUsed, rss } = JSON.parse(await once(server.child.stdout, 'data'));
    results.push({ wave, stalls, ...load, heap: heapUsed / 2 ** 20, rss: rss / 2 ** 20 });
    console.error(`Wave ${wave}: ${rounded(load.seconds)} s`);
  }
} finally {
  await server.stop();
  bench.close();
}

const lostIn = ({ lost, lostByThird }) => lost + lostByThird;
const rows = results.map((one) => ({
  wave: `${one.wave}`,
  'one reads nothing': one.stalls ? 'yes' : '',
  applied: `${one.applied}`,
  updates: `${one.updates}`,
  lost: `${lostIn(one)}`,
  seconds: rounded(one.seconds),
  'median delay, ms': rounded(one.delayMs),
  'heap after, MB': rounded(one.heap),
  'resident after, MB': rounded(one.rss),
}));
const slowdown = (key) => {
  const of = (stalls) =>
    median(results.filter((one) => one.wave > 1 && one.stalls === stalls).map((one) => one[key]));
  return rounded(of(true) / of(false));
};
const growth = results.at(-1).heap / results[1].heap;
console.log(`${tableOf(rows)}

The last heap is ${rounded(growth)} times that after wave 2.
Beside the one that reads nothing, the others take ${slowdown('seconds')} times the time, with ${slowdown('delayMs')} times the delay.
${machineLine()}`);
const isWhole = results.every((one) => one.applied === plans && lostIn(one) === 0);
process.exitCode = isWhole && growth <= MAX_GROWTH ? 0 : 1;
