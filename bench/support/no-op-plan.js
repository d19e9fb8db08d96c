// Runs one no-op leaf for each file of a repository, through the library, and prints what that took:
// node no-op-plan.js FOLDER HOME PARALLEL [--stop-after LEAVES | --resume PLAN]
// Only the shell and the workspaces are stand-ins. The machines, the gate and the journal are real.
import { parseArgs } from 'node:util';

import { createRuntime } from '../../dist/index.js';
import { printMeasure } from './measure.js';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { 'stop-after': { type: 'string' }, resume: { type: 'string' } },
});
const [cwd, home, parallel] = positionals;

const interrupt = new AbortController();
let [done, firstMs] = [0, undefined];
const shell = {
  check: async () => {},
  async run() {
    firstMs ??= performance.now();
    if (++done === Number(values['stop-after'])) interrupt.abort();
    return { exitCode: 0, output: '', durationMs: 0 };
  },
};
const workspace = { path: cwd, env: {}, launcher: [], capture: async () => null, release() {} };
const pool = { take: async () => workspace, room: async () => Infinity, close: async () => {} };
const workspaces = { open: () => pool, sweep: async () => {} };

await printMeasure(async () => {
  const startMs = performance.now();
  const runtime = createRuntime({ cwd, home, services: { shell, workspaces } });
  const settings = {
    scope: { include: ['**'] },
    workers: [{ kind: 'command', run: ': {file}' }],
    execution: { max_parallel_subplans: Number(parallel) },
  };
  const plan = await (values.resume
    ? runtime.plans.resume(values.resume)
    : runtime.plans.run('Do nothing', { settings, signal: interrupt.signal }));
  await runtime.close();
  if (!interrupt.signal.aborted && plan.leaves.unchanged !== plan.leaves.total)
    throw new Error(`The plan is ${plan.state}: ${plan.reason}`);
  const depth = plan.execution_metrics.max_depth;
  return { id: plan.id, done, depth, secondsToFirst: (firstMs - startMs) / 1000 };
});
