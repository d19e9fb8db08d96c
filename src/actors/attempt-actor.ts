import { fromPromise, sendParent, type PromiseActorLogic } from 'xstate';

import { writeCheck } from '../domain/scope.js';
import { attemptMachine, type AttemptContext } from '../machines/attempt.js';
import { AttemptRun } from './effects/attempt-run.js';
import { Groundwork } from './effects/groundwork.js';
import type { Workshop } from './workshop.js';

/** Attempts that run in this process. One logic serves them all, since providing one is costly. */
export function attemptLogic(shop: Workshop): typeof attemptMachine {
  const checkWrites = writeCheck(shop.settings.scope);
  const groundwork = new Groundwork(shop);
  const runs = new Map<string, AttemptRun>();
  const keyOf = ({ leaf, epoch }: AttemptContext): string => `${leaf.id}-${epoch}`;
  const runOf = (input: AttemptContext): AttemptRun => {
    const run = runs.get(keyOf(input)) ?? new AttemptRun(shop, input, checkWrites);
    runs.set(keyOf(input), run);
    return run;
  };
  const step = <Output>(
    work: (run: AttemptRun, signal: AbortSignal) => Promise<Output>,
  ): PromiseActorLogic<Output, AttemptContext> =>
    fromPromise(({ input, signal }) => {
      const run = runOf(input);
      return run.step(signal, (signal) => work(run, signal));
    });

  return attemptMachine.provide({
    actions: { tellLeaf: sendParent((_, event) => event) },
    actors: {
      takeWorkspace: step((run, signal) => run.takeWorkspace(signal, groundwork)),
      probeGoal: step((run, signal) => run.probeGoal(signal)),
      runWorker: step((run, signal) => run.runWorker(signal)),
      captureChange: step((run, signal) => run.captureChange(signal)),
      prepareChecks: step((run, signal) => run.prepareChecks(signal)),
      runChecks: step((run, signal) => run.runChecks(signal)),
      release: fromPromise(({ input }) =>
        runOf(input)
          .release()
          .finally(() => runs.delete(keyOf(input))),
      ),
    },
  });
}
