import { assertEvent, assign, sendTo, setup } from 'xstate';

import { must } from '../domain/collections.js';
import type { PlanCommand } from '../domain/commands.js';
import type { Correction } from '../domain/correction/correction.js';
import { sparedBy } from '../domain/correction/impact.js';
import { obstacleTo } from '../domain/correction/obstacles.js';
import { correctionFacts } from '../domain/correction/warnings.js';
import {
  cancelsWork,
  endingAfterLeaves,
  endingForPerson,
  endings,
  type Ending,
} from '../domain/endings.js';
import type { PlanFact } from '../domain/facts.js';
import { timeLeftMs, timeViolation } from '../domain/gate/clock.js';
import { entryOf } from '../domain/merging/entries.js';
import { dueRevision } from '../domain/prevention/revision.js';
import { reasonOf } from '../domain/problem.js';
import { reasons } from '../domain/reasons.js';
import { settledBy } from '../domain/records/approvals.js';
import { hasCorrection } from '../domain/records/corrections.js';
import type { LifecycleState } from '../domain/records/lifecycle.js';
import type { PlanRecord } from '../domain/records/plan.js';
import { foldStatus, type Phase, type PlanStatus } from '../domain/records/status.js';
import { canRepair, repairLeaf, type FinalFailure } from '../domain/strategy/repair.js';
import type { Failure, Landing, LandingResult } from '../domain/work.js';
import { action, effect, steps } from './effects.js';
import { mergeQueueMachine, type FromMergeQueue } from './merge-queue.js';
import { schedulerMachine, type FromScheduler } from './scheduler.js';
import {
  supervise,
  supervisionEffects,
  type Downward,
  type LiveChildren,
  type Rested,
  type Upward,
} from './supervision.js';

export interface PlanInput {
  id: string;
  status: PlanStatus;
  /** The host's live record, to read only. It is behind a function so that it is no part of a snapshot. */
  readRecord: () => PlanRecord;
}

export interface PlanContext extends PlanInput {
  live: LiveChildren;
  strategyOnly: boolean;
  /** The user may have committed a fix for what made the plan ERRORED. */
  wasErrored: boolean;
  /** The scheduler has no leaf left to run. */
  isDrained: boolean;
  /** How the plan is about to come to rest. */
  ending: Ending | null;
}

export type ToPlan =
  | { type: 'RUN'; strategyOnly: boolean; byProgram?: boolean }
  | Exclude<PlanCommand, { type: 'PUBLISH' | 'DISMISS' }>
  | FromScheduler
  | FromMergeQueue
  | Upward;

export type ApplyPreparation =
  { kind: 'ready'; landing: Landing } | { kind: 'moved'; base: string } | { kind: 'empty' };

type Args = { context: PlanContext; event: ToPlan };

/** The names that the plan's chart is written in. */
export const planSetup = setup({
  types: { input: {} as PlanInput, context: {} as PlanContext, events: {} as ToPlan },
  actors: {
    /** Yields the facts that build the tree. */
    strategize: effect<PlanFact[]>(),
    /** Yields the branch's tip if that is no longer the plan's base. */
    findNewBase: effect<string | null>(),
    /** Each yields whether the gate lets the plan go on to that phase. */
    clearExecution: effect<boolean>(),
    clearApply: effect<boolean>(),
    /** Checks that the commands exist, runs the baseline, and picks the pilot's leaves. */
    prepareExecution: effect<Failure | null>(),
    scheduler: schedulerMachine,
    mergeQueue: mergeQueueMachine,
    /** Applies what is merged so far, and answers the request. */
    applyReady: effect<undefined, string>(),
    /** Gives rejected changes their second chance. Yields whether any was merged. */
    reconsider: effect<boolean>(),
    validateResult: effect<FinalFailure | null>(),
    /** Yields how the whole change breaks the invariants. */
    checkInvariants: effect<string[]>(),
    prepareApply: effect<ApplyPreparation>(),
    land: effect<LandingResult, { landing: Landing; finishOnly: boolean }>(),
    /** Waits for every effect that was abandoned, and so for its processes. It never fails. */
    settle: effect<undefined>(),
  },
  actions: {
    ...supervisionEffects,
    journal: action<PlanFact>(),
    record: steps(({ context, enqueue }, facts: PlanFact[]) => {
      enqueue.assign({ status: facts.reduce(foldStatus, context.status) });
      for (const fact of facts) enqueue({ type: 'journal', params: fact });
    }),
    activate: steps(({ context, event, enqueue }) => {
      const { strategyOnly = false, byProgram = false } = event.type === 'RUN' ? event : {};
      enqueue.assign({ strategyOnly, wasErrored: context.status.state === 'ERRORED' });
      const data = {
        ...(strategyOnly && { strategy_only: true }),
        ...(byProgram && { by_program: true }),
      };
      enqueue({ type: 'record', params: [{ type: 'PLAN_ACTIVATED', data }] });
    }),
    rebase: steps(({ context, enqueue }, base: string | null) => {
      enqueue.assign({ wasErrored: false });
      if (!base) return;
      // While no leaf has started, or been corrected or taken over, the tree can follow the branch too.
      const { startedOn, corrections } = context.readRecord();
      const isUntouched = corrections.history.every(({ mode }) => mode === 'restrategize');
      const data = { base, anew: startedOn.size === 0 && isUntouched };
      enqueue({ type: 'record', params: [{ type: 'PLAN_REBASED', data }] });
    }),
    addRepair: steps(({ context, enqueue }, rejection: FinalFailure | null) => {
      const data = { subplans: [repairLeaf(context.readRecord(), must(rejection))] };
      enqueue({ type: 'record', params: [{ type: 'SUBPLANS_ADDED', data }] });
    }),
    noteDrained: assign((_, isDrained: boolean) => ({ isDrained })),

    endWith: assign((_, ending: Ending) => ({ ending })),
    endAsTold: assign(({ context: { ending }, event }) => {
      // A cancellation overrides an ending that could be resumed. Nothing overrides an Apply.
      if (ending?.type === 'PLAN_TERMINATED') return {};
      if (event.type === 'SUSPEND') return { ending: ending ?? endings.suspended(event.reason) };
      return { ending: endings.cancelled() };
    }),
    endInError: assign((_, error: unknown) => ({ ending: endings.errored(reasonOf(error)) })),
    recordEnding: steps(({ context, enqueue }) => {
      const ending = must(context.ending);
      const cancelled = cancelsWork(ending) ? [{ type: 'WORK_CANCELLED', data: {} }] : [];
      enqueue({ type: 'record', params: [...cancelled, ending] });
      enqueue.assign({ ending: null });
    }),

    supervise: steps(({ context, event, enqueue }) => {
      const next = supervise(context.live, toSupervise({ context, event }));
      if (next.live !== context.live) enqueue.assign({ live: next.live });
      for (const step of next.steps) enqueue(step);
    }),
    stopSubplans: steps(({ context, enqueue }) => {
      const cancel = cancelsWork(must(context.ending));
      for (const step of supervise(context.live, { type: 'STOP', cancel }).steps) enqueue(step);
    }),
    requestCorrection: steps(({ context, enqueue }, correction: Correction) => {
      const spared = sparedBy(context.readRecord(), correction);
      enqueue({ type: 'record', params: [{ type: 'CORRECTION_REQUESTED', data: correction }] });
      for (const step of supervise(context.live, { type: 'STOP', cancel: false, spared }).steps)
        enqueue(step);
    }),
    applyCorrection: steps(({ context, enqueue }) => {
      const facts = correctionFacts(context.readRecord(), must(context.status.correction));
      enqueue({ type: 'record', params: facts });
    }),
    enqueueEntry: sendTo('mergeQueue', ({ context, event }) => {
      assertEvent(event, 'ENTRY_READY');
      const record = context.readRecord();
      return {
        type: 'ENQUEUE',
        entry: entryOf(record, event.leafIds),
        timeMs: record.metrics.activeMs,
      };
    }),
    tellMergeQueue: sendTo('mergeQueue', ({ event }) => event),
    tellScheduler: sendTo('scheduler', ({ event }) => {
      assertEvent(event, ['SUBMITTED', 'RESTED']);
      if (event.type === 'SUBMITTED') return { type: event.type, leafId: event.path.at(-1) };
      const rests = event.rests.map(({ path, parts }) => ({ leafId: path.at(-1), parts }));
      return { type: event.type, rests };
    }),
    reopen: steps(({ context, event, enqueue }) => {
      assertEvent(event, 'REOPEN');
      const leaves = event.leaves.filter((id) => context.readRecord().tree.failed.has(id));
      enqueue({ type: 'record', params: [{ type: 'SUBPLANS_REOPENED', data: { leaves } }] });
      enqueue.sendTo('scheduler', { type: 'REOPENED', leafIds: leaves });
    }),
    recordAnswer: steps(({ event, enqueue }) => {
      assertEvent(event, 'ANSWER');
      enqueue({ type: 'record', params: [{ type: 'APPROVAL_ANSWERED', data: event.answer }] });
    }),
    passOnAnswer: steps(({ context, event, enqueue }) => {
      assertEvent(event, 'ANSWER');
      const settled = settledBy(context.readRecord().approvals, event.answer);
      enqueue({ type: 'recordAnswer' });
      enqueue.sendTo('scheduler', {
        type: 'REOPENED',
        leafIds: settled.flatMap(({ subplan_id }) => subplan_id ?? []),
      });
    }),
    runOutOfTime: steps(({ context, enqueue }) => {
      const violation = timeViolation(context.readRecord());
      enqueue({ type: 'record', params: [{ type: 'GUARD_TRIGGERED', data: violation }] });
      enqueue.assign({ ending: endings.errored(reasons.guardTripped(context.id, violation)) });
    }),
  },
  guards: {
    recordIs: ({ context }, state: LifecycleState) => context.status.state === state,
    nextIs: ({ context }, phase: Phase) => context.status.next === phase,
    hasCorrection: ({ context }) => context.status.correction !== null,
    mustRevise: ({ context }) =>
      !context.status.correction && dueRevision(context.readRecord()) !== null,
    isBroken: (_, breaches: string[]) => breaches.length > 0,
    hasLanding: ({ context }) => context.status.landing !== null,
    isEnding: ({ context }) => context.ending !== null,
    isStrategyOnly: ({ context }) => context.strategyOnly,
    isHeld: ({ context }) => context.status.config.hold && hasChanges(context),
    wasErrored: ({ context }) => context.wasErrored,
    hasNoLiveChild: ({ context }) => context.live.length === 0,
    failed: (_, failure: Failure | FinalFailure | null) => failure !== null,
    canRepair: ({ context }, rejection: FinalFailure | null) =>
      rejection !== null && canRepair(context.readRecord()),
    is: (_, [result, kind]: [{ kind: string }, string]) => result.kind === kind,
    mustWait: ({ context }, { kind }: LandingResult) => kind === 'blocked' && !isCalledOff(context),
    failsFast: ({ context, event }) =>
      event.type === 'RESTED' &&
      event.rests.some(({ record }) => record.status === 'failed') &&
      context.status.config.settings.execution.fail_fast,
    // A host that died between the failure and the stop leaves this behind.
    hasFailedFast: ({ context: { status, readRecord } }) =>
      status.config.settings.execution.fail_fast && readRecord().tree.failed.size > 0,
    isDrained: ({ context }) => context.isDrained,
    hasDeferredChange: ({ context: { isDrained, readRecord } }) => {
      const { tree } = readRecord();
      return isDrained && tree.leaves.some(({ id }) => tree.record(id).kept === 'deferred');
    },
    // Its sender repeats it until it is on record.
    isNewCorrection: ({ context, event }) =>
      event.type === 'CORRECT' &&
      !hasCorrection(context.readRecord(), event.correction.id) &&
      !obstacleTo(context.readRecord(), event.correction),
    isUnanswered: ({ context, event }) =>
      event.type === 'APPLY_READY' && !context.readRecord().applied.answers.has(event.request),
    mergedAny: (_, mergedAny: boolean) => mergedAny,
    hasNoResult: ({ context }) => endingAfterLeaves(context.readRecord()) !== null,
    isAllowed: (_, isAllowed: boolean) => isAllowed,
    isHalted: ({ event }) =>
      event.type === 'RESTED' && event.rests.some(({ record }) => record.isHalted),
    isLeftToPerson: ({ context }) =>
      context.isDrained && endingForPerson(context.readRecord()) !== null,
    // An answer that comes once the scheduler has ended is sent again, or recorded by its sender.
    isAwaited: ({ context, event }) =>
      event.type === 'ANSWER' &&
      !context.isDrained &&
      settledBy(context.readRecord().approvals, event.answer).length > 0,
    isOutOfTime: ({ context }) => timeLeftMs(context.readRecord()) === 0,
    canStop: ({ context }) => context.ending === null && context.status.landing === null,
  },
  delays: { timeLeft: ({ context }) => timeLeftMs(context.readRecord()) },
});

/** An Apply that has not moved the branch yet is not to do so. */
export function isCalledOff({ ending, status }: PlanContext): boolean {
  return ending !== null || status.correction !== null;
}

function hasChanges({ readRecord }: PlanContext): boolean {
  return readRecord().batches.length > 0;
}

function toSupervise({ context, event }: Args): Downward | Rested {
  assertEvent(event, ['LEAVES_READY', 'JUDGED', 'RESTED']);
  if (event.type === 'RESTED') return event;
  const { tree } = context.readRecord();
  if (event.type === 'LEAVES_READY')
    return { type: 'ADMIT', paths: event.leafIds.map((id) => tree.pathTo(id)) };
  return { type: 'VERDICT', path: tree.pathTo(event.leafId), verdict: event.verdict };
}

export interface Done<Output> {
  context: PlanContext;
  event: { output: Output };
}
