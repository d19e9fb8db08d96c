import { exitCodes } from '../domain/problem.js';
import { exitCodeOf } from '../domain/views/report.js';
import type { PlanView, Watch } from '../index.js';
import { liveLines } from './live-lines.js';
import { printProblem, type Output } from './output.js';
import { Progress } from './progress.js';
import { reportText } from './text/report.js';

const INTERRUPTS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/** Shows progress while `work` runs plans. A first Ctrl-C suspends them, and a second leaves at once. */
export async function watching<T>(work: (watch: Watch) => Promise<T>): Promise<T> {
  const progress = new Progress(await liveLines(process.stderr));
  const interruption = new AbortController();
  const interrupt = (): void => {
    if (interruption.signal.aborted) process.exit(exitCodes.interrupted);
    progress.say('Stopping. Finished work is kept.');
    interruption.abort();
  };
  for (const name of INTERRUPTS) process.on(name, interrupt);
  try {
    return await work({ signal: interruption.signal, observer: progress.observe.bind(progress) });
  } finally {
    for (const name of INTERRUPTS) process.off(name, interrupt);
    progress.stop();
  }
}

/** Runs a plan until it is at rest, and says how it ended. */
export async function hostPlan(
  output: Output,
  work: (watch: Watch) => Promise<PlanView>,
): Promise<void> {
  const plan = await watching(work);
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
