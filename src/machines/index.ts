import { agentMachine } from './agent.js';
import { attemptMachine } from './attempt.js';
import { groupMachine } from './group.js';
import { leafMachine } from './leaf.js';
import { mergeQueueMachine } from './merge-queue.js';
import { planMachine } from './plan.js';
import { schedulerMachine } from './scheduler.js';
import { sessionMachine } from './session.js';
import { vmMachine } from './vm.js';

/**
 * The statecharts, with their effects named and not provided. Their names are a promise, and so are
 * the five top-level states of the first four.
 * @experimental All else inside them may change in any release.
 */
export const machines: {
  session: typeof sessionMachine;
  plan: typeof planMachine;
  group: typeof groupMachine;
  leaf: typeof leafMachine;
  attempt: typeof attemptMachine;
  agent: typeof agentMachine;
  scheduler: typeof schedulerMachine;
  mergeQueue: typeof mergeQueueMachine;
  vm: typeof vmMachine;
} = {
  session: sessionMachine,
  plan: planMachine,
  group: groupMachine,
  leaf: leafMachine,
  attempt: attemptMachine,
  agent: agentMachine,
  scheduler: schedulerMachine,
  mergeQueue: mergeQueueMachine,
  vm: vmMachine,
};
