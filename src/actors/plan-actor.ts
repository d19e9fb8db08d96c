import { fromPromise, sendParent } from 'xstate';

import { mergeQueueMachine } from '../machines/merge-queue.js';
import type { PlanContext, ToPlan } from '../machines/plan-setup.js';
import { planMachine } from '../machines/plan.js';
import { schedulerMachine } from '../machines/scheduler.js';
import { attemptLogic } from './attempt-actor.js';
import { remoteAttemptLogic } from './cluster/remote-attempt.js';
import { land, prepareApply } from './effects/apply.js';
import { traceImports } from './effects/blame.js';
import { watchCapacity } from './effects/capacity.js';
import { clearApply, clearExecution } from './effects/clearance.js';
import { findNewBase, prepareExecution } from './effects/execution.js';
import { validateResult } from './effects/final.js';
import { checkWholeChange } from './effects/invariants.js';
import { tryAlone } from './effects/merging.js';
import { applyReady } from './effects/pieces.js';
import { SecondChance } from './effects/reconsidering.js';
import { screen } from './effects/screening.js';
import { strategize } from './effects/strategize.js';
import { subplanStarter, supervision } from './subplan-actors.js';
import type { Workshop } from './workshop.js';

/** The plan's machine, and all the machines below it, with their effects. */
export function planLogic(shop: Workshop, isOnCluster: boolean): typeof planMachine {
  const { writer } = shop;
  const attempt = isOnCluster ? remoteAttemptLogic(shop) : attemptLogic(shop);
  const secondChance = new SecondChance(shop);
  const scheduler = schedulerMachine.provide({
    actors: { watchCapacity: watchCapacity(shop) },
    actions: { tellPlan: sendParent((_, event) => event) },
  });
  const mergeQueue = mergeQueueMachine.provide({
    actors: {
      screen: shop.effect(screen),
      tryBatch: shop.effect((_, signal, input) => secondChance.tryNextBatch(signal, input)),
      traceImports: shop.effect(traceImports),
      tryAlone: shop.effect(tryAlone),
    },
    actions: {
      tellPlan: sendParent((_, event) => event),
      journal: (_, fact) => writer.write(fact),
    },
  });
  return planMachine.provide({
    actors: {
      strategize: shop.effect(strategize),
      findNewBase: shop.effect(findNewBase),
      clearExecution: shop.effect(clearExecution),
      clearApply: shop.effect(clearApply),
      prepareExecution: shop.effect(prepareExecution),
      scheduler,
      mergeQueue,
      applyReady: shop.effect(applyReady),
      reconsider: shop.effect((_, signal) => secondChance.give(signal)),
      validateResult: shop.effect(validateResult),
      checkInvariants: shop.effect(checkWholeChange),
      prepareApply: shop.effect(prepareApply),
      land: shop.effect(land),
      settle: fromPromise(() => shop.settle()),
    },
    actions: {
      ...supervision<PlanContext, ToPlan>(subplanStarter(shop, attempt)),
      journal: (_, fact) => writer.write(fact),
    },
  });
}
