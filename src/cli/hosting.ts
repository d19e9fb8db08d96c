import { setFlagsFromString } from 'node:v8';

import { exitCodes } from '../domain/problem.js';
import { exitCodeOf } from '../domain/views/report.js';
import type { PlanView, Runtime, Watch } from '../index.js';
import { Asker } from './asking.js';
import type { Call } from './define.js';
import { liveLines } from './live-lines.js';
import { printProblem } from './output.js';
import { Progress } from './progress.js';
import { STOP_SIGNALS } from './stopping.js';
import { reportText } from './text/report.js';

const MANY_LEAVES = 500;

let isOptimizingEarly = process.versions.v8.startsWith('11.');

/**
 * After Strategize the host of a few leaves mostly waits, so optimizing its code as early as V8
 * would takes more from the workers' cores than it gives back.
 */
function optimizeLate(): void {
  if (isOptimizingEarly) setFlagsFromString('--interrupt-budget=4000000');
  isOptimizingEarly = false;
}

/** Shows progress while `work` runs plans. A first Ctrl-C suspends them, and a second leaves at once. */
export async function watching<T>(
  work: (watch: Required<Watch>, progress: Progress) => Promise<T>,
): Promise<T> {
  const progress = new Progress(await liveLines(process.stderr));
  const interruption = new AbortController();
  const interrupt = (): void => {
    if (interruption.signal.aborted) process.exit(exitCodes.interrupted);
    progress.say('Stopping. Finished work is kept.');
    interruption.abort();
  };
  for (const name of STOP_SIGNALS) process.on(name, interrupt);
  const observer: Watch['observer'] = (events, report) => {
    if (report.phase === 'execute' && report.leaves.total < MANY_LEAVES) optimizeLate();
    progress.observe(events, report);
  };
  try {
    return await work({ signal: interruption.signal, observer }, progress);
  } finally {
    for (const name of STOP_SIGNALS) process.off(name, interrupt);
    progress.stop();
  }
}

/** Runs a plan until it is at rest, and says how it ended. */
export async function hostPlan(
  { runtime: { plans }, output, flags }: Call<unknown, { detach?: true }, Pick<Runtime, 'plans'>>,
  work: (watch: Watch) => Promise<PlanView>,
): Promise<void> {
  const canAsk = process.stdin.isTTY && process.stderr.isTTY && !flags.detach;
  const plan = await watching(async (watch, progress) => {
    if (!canAsk) return work(watch);
    const asker = new Asker(plans, progress, watch.signal);
    const asking: Watch = {
      signal: watch.signal,
      observer(events, report) {
        watch.observer(events, report);
        asker.observe(report);
      },
    };
    try {
      // A plan that only waits comes to rest, so its clock stops and it holds nothing.
      let plan = await work(asking);
      while (plan.reason_code === 'awaiting_approval' && (await asker.answered(plan))) {
        plan = await plans.resume(plan.id, { ...asking, ifAnswered: true });
      }
      return plan.reason_code === 'awaiting_approval' ? await plans.show(plan.id) : plan;
    } finally {
      await asker.close();
    }
  });
  process.exitCode = exitCodeOf(plan);
  const isRefused = plan.reason_code === 'bad_input';
  if (isRefused) {
    printProblem(
      { code: 'bad_input', message: String(plan.reason), hint: String(plan.next_step) },
      false,
    );
  }
  if (!isRefused || output.isJson) output.result(plan, reportText);
}
