import { exitCodes } from '../domain/problem.js';
import { printNotice } from './output.js';

export const STOP_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

type Steps<T> = Record<'drain' | 'halt', T>;

/** For a process that runs until it is told: a first signal drains it, a second halts it, a third exits. */
export async function untilStopped(
  notices: Steps<string>,
  work: (signals: Steps<AbortSignal>) => Promise<void>,
): Promise<void> {
  const steps = { drain: new AbortController(), halt: new AbortController() };
  const onSignal = (): void => {
    if (steps.halt.signal.aborted) process.exit(exitCodes.interrupted);
    const step = steps.drain.signal.aborted ? 'halt' : 'drain';
    printNotice(notices[step]);
    steps[step].abort();
  };
  for (const name of STOP_SIGNALS) process.on(name, onSignal);
  try {
    await work({ drain: steps.drain.signal, halt: steps.halt.signal });
  } finally {
    for (const name of STOP_SIGNALS) process.off(name, onSignal);
  }
}
