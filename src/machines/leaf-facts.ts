import { assertEvent } from 'xstate';

import { must } from '../domain/collections.js';
import type { PlanFact } from '../domain/facts.js';
import type { GateVerdict } from '../domain/gate/verdicts.js';
import { messageOf } from '../domain/problem.js';
import type { LeafRecord } from '../domain/records/leaf.js';
import {
  describeFailure,
  leafIdsAmong,
  plainFailure,
  type Change,
  type Leaf,
} from '../domain/work.js';
import type { AttemptEnded } from './attempt.js';
import type { Downward } from './supervision.js';

// The facts that each step of a leaf's chart records.

interface Context {
  leaf: Leaf;
  record: LeafRecord;
  base: string;
  cancelling: boolean;
  made: Change | null;
}
type Args = { context: Context; event: Downward | AttemptEnded };

export function attemptStarted({
  context: { leaf, record, base },
}: Pick<Args, 'context'>): PlanFact[] {
  const data = { epoch: record.epoch + 1, worker: record.worker, base };
  const attempt: PlanFact = { type: 'ATTEMPT_STARTED', data };
  if (record.started) return [attempt];
  return [{ type: 'SUBPLAN_STARTED', data: { title: leaf.title } }, attempt];
}

export function attemptEnded({ context: { leaf }, event }: Args): PlanFact[] {
  assertEvent(event, 'ATTEMPT_ENDED');
  const { result, facts } = event;
  switch (result.kind) {
    case 'halted':
      return [...facts, { type: 'GUARD_TRIGGERED', data: result.violation }];
    case 'blocked':
      return [...facts, { type: 'WORKER_BLOCKED', data: { reason: result.reason } }];
    case 'waiting':
      return [...facts, { type: 'SUBPLAN_SUSPENDED', data: {} }];
    case 'split':
      return [...facts, { type: 'LEAF_SPLIT', data: result.split }];
    case 'unchanged':
      return [...facts, completed(leaf, 'unchanged')];
    case 'failed': {
      const { failure, change } = result;
      return [...facts, { type: 'ATTEMPT_FAILED', data: { failure, change } }];
    }
    case 'changed':
    case 'stopped':
      return facts;
  }
}

/** Work that finishes after a suspension is kept. After a cancellation it is not. */
export function attemptStopped({ context, event }: Args): PlanFact[] {
  assertEvent(event, 'ATTEMPT_ENDED');
  if (context.cancelling) return event.facts;
  const made = changeMade({ event });
  return [...attemptEnded({ context, event }), ...changeHeld({ context: { ...context, made } })];
}

export function changeMade({ event }: Pick<Args, 'event'>): Change | null {
  assertEvent(event, 'ATTEMPT_ENDED');
  return event.result.kind === 'changed' ? event.result.change : null;
}

export function partsMade({ event }: Pick<Args, 'event'>): string[] | undefined {
  if (event.type !== 'ATTEMPT_ENDED' || event.result.kind !== 'split') return undefined;
  return leafIdsAmong(event.result.split.added);
}

export function changeHeld({ context: { made, record } }: Pick<Args, 'context'>): PlanFact[] {
  return made && !record.isHeld ? [{ type: 'CHANGE_HELD', data: { change: made } }] : [];
}

/** For a verdict that neither starts an attempt nor waits for a person. */
export function gatePassed(context: Context, verdict: GateVerdict): PlanFact[] {
  const { made: change } = context;
  if (verdict.kind === 'halt')
    return [...changeHeld({ context }), { type: 'GUARD_TRIGGERED', data: verdict.violation }];
  if (verdict.kind !== 'refuse')
    return [{ type: 'CHANGE_SUBMITTED', data: { change: must(change) } }];
  return [
    { type: 'ATTEMPT_FAILED', data: { failure: plainFailure('rejected', verdict.reason), change } },
  ];
}

export function gateBroke({ made: change }: Context, error: unknown): PlanFact[] {
  return [
    { type: 'ATTEMPT_FAILED', data: { failure: plainFailure('system', messageOf(error)), change } },
  ];
}

export function verdictGiven({ context, event }: Args): PlanFact[] {
  assertEvent(event, 'VERDICT');
  const { verdict } = event;
  if (
    context.record.kept === 'first' &&
    (verdict.kind === 'rejected' || verdict.kind === 'outdated')
  ) {
    const why = verdict.kind === 'rejected' ? verdict.failure.message : verdict.why;
    return [{ type: 'CHANGE_DEFERRED', data: { why } }];
  }
  switch (verdict.kind) {
    case 'merged':
      return [completed(context.leaf, 'completed')];
    case 'rejected':
      return [{ type: 'CHANGE_REJECTED', data: { failure: verdict.failure, by: verdict.by } }];
    case 'outdated':
      return [{ type: 'CHANGE_OUTDATED', data: { why: verdict.why, path: verdict.path } }];
    case 'deferred':
      return [];
  }
}

function completed({ title }: Leaf, outcome: 'completed' | 'unchanged'): PlanFact {
  return { type: 'SUBPLAN_COMPLETE', data: { title, outcome } };
}

export function leafFailed({ context: { leaf, record } }: Pick<Args, 'context'>): PlanFact[] {
  const error = describeFailure(must(record.failure));
  return [{ type: 'SUBPLAN_FAILED', data: { title: leaf.title, error } }];
}

export function leftUnchanged({ context: { leaf } }: Pick<Args, 'context'>): PlanFact[] {
  return [completed(leaf, 'unchanged')];
}
