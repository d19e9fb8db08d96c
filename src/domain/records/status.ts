import type { Correction } from '../correction/correction.js';
import type { PlanFact, PlanOutcome } from '../facts.js';
import type { Reason } from '../problem.js';
import type { PlanConfig } from '../settings/plan-config.js';
import type { Landing } from '../work.js';
import type { LifecycleState } from './lifecycle.js';

export type Phase = 'strategize' | 'execute' | 'apply';

/** The small part of a plan's record that its machine steers by. */
export interface PlanStatus {
  state: LifecycleState;
  /** The phase that it last entered. */
  phase: Phase | null;
  /** The phase that it goes on with. */
  next: Phase;
  outcome: PlanOutcome | null;
  reason: Reason | null;
  config: PlanConfig;
  baselinePassed: boolean;
  /** The leaves to retry have been chosen since it came to rest. */
  isReopened: boolean;
  /** The size of the pilot that is asked for or under way. */
  pilot: number | null;
  /** The branch move that Apply has set out to make, or has made. */
  landing: Landing | null;
  /** One that is asked for and not yet applied. */
  correction: Correction | null;
}

export function newStatus(config: PlanConfig): PlanStatus {
  return {
    state: 'CREATE',
    phase: null,
    next: 'strategize',
    outcome: null,
    reason: null,
    config,
    baselinePassed: false,
    isReopened: false,
    pilot: null,
    landing: null,
    correction: null,
  };
}

/** The one reducer for a plan's status: the record and the plan's machine both fold with it. */
export function foldStatus(status: PlanStatus, { type, data }: PlanFact): PlanStatus {
  switch (type) {
    case 'PLAN_CONFIGURED':
      return { ...status, config: data.config };
    case 'HOLD_LIFTED':
      return { ...status, config: { ...status.config, hold: false } };
    case 'PLAN_ACTIVATED':
      return { ...status, state: 'ACTIVE', reason: null, isReopened: false };
    case 'PLAN_SUSPENDED': {
      const pilot = data.reason.code === 'pilot_finished' ? null : status.pilot;
      return { ...status, state: 'SUSPENDED', reason: data.reason, pilot };
    }
    case 'PLAN_ERRORED':
      return { ...status, state: 'ERRORED', reason: data.reason, isReopened: false };
    case 'PLAN_TERMINATED':
      return { ...status, ...data, state: 'TERMINATED' };
    case 'PLAN_REBASED':
      return { ...status, next: data.anew ? 'strategize' : 'execute', baselinePassed: false };
    case 'CORRECTION_REQUESTED':
      return { ...status, correction: data };
    case 'CORRECTION_APPLIED': {
      const anew = data.config && { config: data.config, baselinePassed: false };
      return { ...status, ...anew, next: anew ? 'strategize' : 'execute', correction: null };
    }
    case 'STRATEGIZE_STARTED':
      return { ...status, phase: 'strategize' };
    case 'STRATEGIZE_COMPLETE':
      return { ...status, next: 'execute' };
    case 'SUBPLANS_REOPENED':
      return { ...status, next: 'execute', isReopened: true };
    case 'EXECUTE_STARTED':
      return { ...status, phase: 'execute' };
    case 'BASELINE_PASSED':
      return { ...status, baselinePassed: true };
    case 'PILOT_REQUESTED':
      return { ...status, pilot: data.size };
    case 'EXECUTE_COMPLETE':
      return { ...status, next: 'apply' };
    case 'INVARIANTS_CHECKED':
    case 'APPLY_STARTED':
      return { ...status, phase: 'apply' };
    case 'APPLY_INTENDED':
      return { ...status, landing: data.landing };
    case 'APPLY_ABANDONED':
      return { ...status, landing: null };
    default:
      return status;
  }
}
