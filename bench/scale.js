// Changes every file of a generated repository from the CLI, with a kill, a resume and a correction
// on the way, and checks the result against a plain script's: npm run scale [-- FILES]
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

import { AGENTS, agents, git, newestPlan, optionsFor, quote } from '../examples/case.js';
import { Bench, treeIn, xargs } from './support/bench.js';
import { makeMonorepo, pathsOf, SED_SCRIPT } from './support/monorepo.js';
import { machineLine, rounded } from './support/table.js';

const MIN_FILES = 1000;
const MIN_LEVELS = 4;
const PARALLEL = 10;
const POLL_MS = 250;
const CORRECTED = 'packages/p0/area1/';
const BETTER_SCRIPT = 's/^var calls /let calls: number /';

const PRINT_PEAK = `data:text/javascript,process.on('exit', () => console.log(process.resourceUsage().maxRSS))`;

const count = Number(process.argv[2] ?? 50_000);
if (!Number.isSafeInteger(count) || count < MIN_FILES) {
  console.error(`Give a number of files from ${MIN_FILES} up: npm run scale -- 2000`);
  process.exit(2);
}
const paths = pathsOf(count);
const corrected = paths.filter((path) => path.startsWith(CORRECTED));

const bench = new Bench();
// The journal cannot know of a run that the kill kept from it, so the workers keep their own list.
const notes = bench.newHome();
const runsFile = join(notes, 'ran');
const worker = (script) => [
  '--command',
  `echo {file} >> ${quote(runsFile)}; sed -i '${script}' {file}`,
];
const repository = () => bench.repository('monorepo', (folder) => makeMonorepo(folder, count));
try {
  const expected = await step('A plain script makes the expected tree', () => {
    const folder = repository();
    xargs(folder, ['sed', '-i', BETTER_SCRIPT], corrected);
    xargs(folder, ['sed', '-i', SED_SCRIPT], paths);
    return treeIn(folder);
  });
  const place = { folder: repository(), home: bench.newHome() };
  const { id } = await step('The plan runs, and is killed after a third', () => runAndKill(place));
  await step('It is resumed, and runs to its end', () => run(place, 'resume', id));
  await step(`${CORRECTED} is corrected`, () =>
    run(place, 'correct', id, CORRECTED, ...worker(BETTER_SCRIPT)),
  );
  await step('It is applied', () => run(place, 'apply', id));
  check(place, expected);
} finally {
  bench.close();
}

async function step(title, work) {
  const startMs = performance.now();
  const result = await work();
  const memory = result.megabytes ? ` in ${rounded(result.megabytes)} MB` : '';
  console.log(`${title}: ${rounded((performance.now() - startMs) / 1000)} s${memory}`);
  return result;
}

function run(place, ...args) {
  const nodeFlags = ['--import', PRINT_PEAK];
  const { status, stdout, stderr } = agents(place, ['plan', ...args], 'pipe', nodeFlags);
  if (status !== 0) throw new Error(`plan ${args[0]} ended with ${status}:\n${stdout}${stderr}`);
  return { megabytes: Number(stdout.trimEnd().split('\n').at(-1)) / 1024 };
}

async function runAndKill(place) {
  const args = [
    ...['run', 'Use let', '--files', 'packages/**', ...worker(SED_SCRIPT), '--no-apply'],
    ...['--parallel', `${PARALLEL}`, '--set', `guards.budget.max_file_writes=${2 * count}`],
    ...['--set', `sandbox.cache=${JSON.stringify([notes])}`],
  ];
  const host = spawn(process.execPath, [AGENTS, ...args], {
    ...optionsFor(place),
    stdio: 'ignore',
  });
  const exited = once(host, 'exit');
  const madeBy = (plan) => (plan ? plan.leaves.changed + plan.leaves.unmerged : 0);
  try {
    // Each look starts a process, so a large run gets fewer.
    while (host.exitCode === null && madeBy(newestPlan(place)) < count / 3)
      await sleep(POLL_MS * Math.sqrt(count / MIN_FILES));
  } finally {
    host.kill('SIGKILL');
    await exited;
  }
  const plan = newestPlan(place);
  if (!plan || madeBy(plan) < count / 3 || madeBy(plan) === count)
    throw new Error(`The kill did not come half-way: ${JSON.stringify(plan)}`);
  return plan;
}

function check(place, expected) {
  const { outcome, files, execution_metrics: metrics } = newestPlan(place);
  const runs = readFileSync(runsFile, 'utf8').trimEnd().split('\n').length;
  const repeated = runs - count - corrected.length;
  const faults = [
    outcome !== 'applied' && `the plan ended ${outcome}`,
    files.changed !== count && `it changed ${files.changed} files`,
    metrics.max_depth < MIN_LEVELS && `its tree has ${metrics.max_depth} levels`,
    (repeated < 0 || repeated > PARALLEL) && `its workers ran ${runs} times`,
    git(place.folder, 'rev-parse', 'HEAD^{tree}') !== expected && 'the trees differ',
    git(place.folder, 'status', '--porcelain') !== '' && 'the checkout is not clean',
  ].filter(Boolean);
  if (faults.length > 0) throw new Error(`The run is wrong: ${faults.join('; ')}.`);
  const megabytes = statSync(join(place.home, 'journal.db')).size / 2 ** 20;
  console.log(`
The tree is the script's: ${rounded(count)} files in ${metrics.max_depth} levels, of which ${corrected.length} were corrected.
${repeated} ran again after the kill. The journal has ${rounded(megabytes)} MB. ${machineLine()}`);
}
