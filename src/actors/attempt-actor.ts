import { sendParent, type PromiseActorLogic } from 'xstate';

import { must } from '../domain/collections.js';
import { attemptMachine, type AttemptContext } from '../machines/attempt.js';
import { agentLogic } from './agent/agent-actor.js';
import { AttemptRun } from './effects/attempt-run.js';
import { fromPlainPromise } from './plain-promise.js';
import type { Workbench } from './workbench.js';

/** Attempts that run in this process. One logic serves them all, since providing one is costly. */
export function attemptLogic(shop: Workbench): typeof attemptMachine {
  const runs = new Map<string, AttemptRun>();
  const keyOf = ({ leaf, epoch }: AttemptContext): string => `${leaf.id}-${epoch}`;
  const runOf = (input: AttemptContext): AttemptRun => {
    const run = runs.get(keyOf(input)) ?? new AttemptRun(shop, input);
    runs.set(keyOf(input), run);
    return run;
  };
  const step = <Output, Input extends AttemptContext>(
    work: (run: AttemptRun, signal: AbortSignal, input: Input) => Promise<Output>,
  ): PromiseActorLogic<Output, Input> =>
    fromPlainPromise((input) => {
      const run = runOf(input);
      return run.step((signal) => work(run, signal, input));
    });

  return attemptMachine.provide({
    actions: { tellLeaf: sendParent((_, event) => event) },
    actors: {
      takeWorkspace: step((run, signal) => run.takeWorkspace(signal)),
      probeGoal: step((run, signal) => run.probeGoal(signal)),
      runWorker: step((run, signal) => run.runWorker(signal)),
      briefAgent: step((run, signal, input) =>
        run.agent.brief(keyOf(input), input.timeLeftMs, signal),
      ),
      agent: agentLogic((key) => must(runs.get(key)).agent.desk),
      debriefAgent: step((run, _, { output }) => Promise.resolve(run.debriefAgent(output))),
      captureChange: step((run, signal) => run.captureChange(signal)),
      prepareChecks: step((run, signal) => run.prepareChecks(signal)),
      runChecks: step((run, signal) => run.runChecks(signal)),
      inspectChange: step((run, signal) => run.inspectChange(signal)),
      release: fromPlainPromise((input) =>
        runOf(input)
          .release()
          .finally(() => runs.delete(keyOf(input))),
      ),
    },
  });
}
