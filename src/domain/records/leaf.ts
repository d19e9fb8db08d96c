import type { PlanFact } from '../facts.js';
import type { Change, Failure, Leaf } from '../work.js';
import type { LeafStatus, LifecycleState } from './lifecycle.js';

/** A change that was not accepted, and why. */
export interface Lesson {
  change: Change | null;
  failure: Failure | null;
}

export interface LeafRecord {
  status: LeafStatus;
  started: boolean;
  /** Counts its attempts. A result from an earlier epoch is dropped. */
  epoch: number;
  /** Its position in `turnsOf`. */
  worker: number;
  /** How often its change was outdated by the head. */
  redos: number;
  /** The path that its last change conflicted on. */
  contested: string | null;
  change: Change | null;
  /** That change has yet to pass the gate. */
  isHeld: boolean;
  /** A guard or a blocked worker stopped it, and the plan has not been resumed since. */
  isHalted: boolean;
  failure: Failure | null;
  /** Its last change that failed. It outlasts attempts that made none, so that a worker can learn from it. */
  lesson: Lesson | null;
  /** Its last change that the merge queue turned down, which may yet pass beside others. */
  rejected: Change | null;
  /** That change has had its second chance. */
  reconsidered: boolean;
  /**
   * Its change outlasted a correction, and is to be merged again. If that fails, it waits for the
   * corrected work and has one last try, before the same worker makes it again.
   */
  kept: 'first' | 'deferred' | 'last' | null;
  /** Its change was judged on work that has been corrected since. */
  isStale: boolean;
}

export const NEW_LEAF: LeafRecord = {
  status: 'queued',
  started: false,
  epoch: 0,
  worker: 0,
  redos: 0,
  contested: null,
  change: null,
  isHeld: false,
  isHalted: false,
  failure: null,
  lesson: null,
  rejected: null,
  reconsidered: false,
  kept: null,
  isStale: false,
};

const CLEAN = { failure: null, lesson: null, kept: null, isStale: false };

/** The one reducer for a leaf: the plan's record and the leaf's machine both fold with it. */
export function foldLeaf(leaf: LeafRecord, { type, data }: PlanFact): LeafRecord {
  switch (type) {
    case 'SUBPLAN_STARTED':
      return { ...leaf, started: true };
    case 'ATTEMPT_STARTED':
      return { ...leaf, status: 'running', epoch: data.epoch };
    case 'ATTEMPT_FAILED':
      return {
        ...leaf,
        ...data,
        ...(data.change && { lesson: data }),
        status: 'queued',
        isHeld: false,
        worker: leaf.worker + 1,
      };
    case 'CHANGE_REJECTED':
      return {
        ...leaf,
        ...(data.by === 'merge' && { rejected: leaf.change, reconsidered: false }),
        failure: data.failure,
        lesson: { change: leaf.change, failure: data.failure },
        status: 'queued',
        worker: leaf.kept ? leaf.worker : leaf.worker + 1,
        kept: null,
      };
    case 'CHANGE_DEFERRED':
      return { ...leaf, kept: 'deferred' };
    case 'CHANGE_SUBMITTED':
      return { ...leaf, ...CLEAN, status: 'submitted', change: data.change, isHeld: false };
    case 'CHANGE_HELD':
      return { ...leaf, status: 'queued', change: data.change, isHeld: true };
    case 'GUARD_TRIGGERED':
      // A change waits for a cap to be raised. A denied one is made again, perhaps by another command.
      return {
        ...leaf,
        status: 'queued',
        isHalted: true,
        isHeld: leaf.isHeld && typeof data.limit === 'number',
      };
    case 'WORKER_BLOCKED':
      return { ...leaf, status: 'queued', isHalted: true };
    case 'LEAF_SPLIT':
      return { ...leaf, ...CLEAN, status: 'queued', change: null };
    case 'CHANGE_OUTDATED':
      return { ...leaf, status: 'queued', redos: leaf.redos + 1, contested: data.path, kept: null };
    case 'SUBPLAN_SUSPENDED':
      return leaf.status === 'running' ? { ...leaf, status: 'queued' } : leaf;
    case 'SUBPLAN_CANCELLED':
      return cancelled(leaf);
    case 'SUBPLAN_FAILED':
      return { ...leaf, status: 'failed' };
    case 'SUBPLAN_COMPLETE':
      return data.outcome === 'completed'
        ? { ...leaf, status: 'changed' }
        : { ...leaf, ...CLEAN, status: 'unchanged', change: null };
    default:
      return leaf;
  }
}

/** A leaf whose change is in the head. If it had failed, that is the change that was turned down. */
export function merged(leaf: LeafRecord): LeafRecord {
  const change = leaf.status === 'failed' ? leaf.rejected : leaf.change;
  return { ...leaf, ...CLEAN, status: 'changed', change, rejected: null };
}

/** It keeps a change that was finished before the stop, and no other. */
export function cancelled(leaf: LeafRecord): LeafRecord {
  const change = leaf.status === 'submitted' || leaf.isHeld ? leaf.change : null;
  return { ...leaf, status: 'cancelled', change, isHalted: false };
}

/**
 * A fresh leaf in the old one's place. The epoch goes on, to fence out the old one's results. A
 * change that a stop took out of the merge queue goes back in, unless it is a step's, whose command
 * or ground may have changed.
 */
export function reopened(
  { epoch, status, change, isHeld, kept, isStale }: LeafRecord,
  { step }: Leaf,
): LeafRecord {
  const fresh = { ...NEW_LEAF, epoch };
  return status === 'cancelled' && change && !step
    ? {
        ...fresh,
        status: isHeld ? 'queued' : 'submitted',
        started: true,
        change,
        isHeld,
        kept,
        isStale,
      }
    : fresh;
}

/** Work on it is still to come. */
export function isOpen(status: LeafStatus): boolean {
  return status === 'queued' || status === 'running' || status === 'submitted';
}

/** It succeeded, so the leaves that need it may start. */
export function isDone(status: LeafStatus): boolean {
  return status === 'changed' || status === 'unchanged';
}

export function leafState({ status, started, isHalted }: LeafRecord): LifecycleState {
  if (isHalted) return 'ERRORED';
  if (status === 'queued') return started ? 'SUSPENDED' : 'CREATE';
  if (status === 'failed') return 'ERRORED';
  return isOpen(status) ? 'ACTIVE' : 'TERMINATED';
}
