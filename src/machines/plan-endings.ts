import { must, narrow } from '../domain/collections.js';
import {
  endingAfterApply,
  endingAfterHalt,
  endingAfterLeaves,
  endingForPerson,
  endings,
  type Ending,
} from '../domain/endings.js';
import { reasons } from '../domain/reasons.js';
import type { FinalFailure } from '../domain/strategy/repair.js';
import type { Failure, LandingResult } from '../domain/work.js';
import type { Done, PlanContext } from './plan-setup.js';

/** The endings that the chart names. */
export const planEndings = {
  strategyReady: ({ context }: { context: PlanContext }): Ending =>
    endings.suspended(reasons.strategyReady(context.id)),
  readyToApply: ({ context }: { context: PlanContext }): Ending =>
    endings.suspended(reasons.readyToApply(context.id)),
  leafFailed: ({ context }: { context: PlanContext }): Ending =>
    endings.errored(reasons.leafFailed(context.id)),
  baselineFailed: ({ context, event }: Done<Failure | null>): Ending =>
    endings.errored(reasons.baselineFailed(context.id, must(event.output))),
  finalFailed: ({ context, event }: Done<FinalFailure | null>): Ending => {
    const { id, suspects, tree } = context.readRecord();
    const titles = suspects.map((leafId) => tree.leaf(leafId).title);
    return endings.errored(reasons.finalFailed(id, must(event.output).failure, titles));
  },
  halted: ({ context }: { context: PlanContext }): Ending => endingAfterHalt(context.readRecord()),
  needsPerson: ({ context }: { context: PlanContext }): Ending =>
    must(endingForPerson(context.readRecord())),
  noResult: ({ context }: { context: PlanContext }): Ending =>
    must(endingAfterLeaves(context.readRecord())),
  blocked: ({ context, event: { output } }: Done<LandingResult>): Ending => {
    const { obstacle } = narrow(output, 'blocked');
    return endings.suspended(reasons.uncommittedWork(context.id, obstacle));
  },
  constrained: ({ context, event }: Done<string[]>): Ending =>
    endings.constrained(reasons.constrained(context.id, event.output)),
  nothingToApply: ({ context }: { context: PlanContext }): Ending =>
    endingAfterApply(context.readRecord(), false),
  applied: ({ context }: { context: PlanContext }): Ending =>
    endingAfterApply(context.readRecord(), true),
};
