import { TaskState, type StreamResponse, type TaskStatus } from '@a2a-js/sdk';

import { factOf, isCustomEvent } from '../../domain/events.js';
import type { PlanFact } from '../../domain/facts.js';
import type { PlanEvent, PlanView } from '../../index.js';
import { agentMessage, textPart } from './parts.js';
import { stateOf, statusOf } from './status.js';
import type { Tasks } from './tasks.js';

const { TASK_STATE_WORKING: WORKING, TASK_STATE_INPUT_REQUIRED: INPUT_REQUIRED } = TaskState;

/** The events that are an update each, besides users' own. `plan.events` has all. */
const STREAMED = new Set<string>([
  ...['PLAN_ACTIVATED', 'PLAN_SUSPENDED', 'PLAN_ERRORED', 'PLAN_TERMINATED', 'NOTICE'],
  ...['STRATEGIZE_STARTED', 'STRATEGIZE_COMPLETE', 'EXECUTE_STARTED', 'EXECUTE_COMPLETE'],
  ...['APPLY_STARTED', 'APPLY_COMPLETE', 'PIECE_APPLIED', 'CORRECTION_APPLIED'],
  ...['SUBPLAN_STARTED', 'SUBPLAN_COMPLETE', 'SUBPLAN_FAILED', 'INVARIANT_VIOLATED'],
  ...['GUARD_TRIGGERED', 'APPROVAL_REQUESTED', 'APPROVAL_ANSWERED'],
]);

export interface Following {
  /** It ends where the task needs input, and not only with the task. */
  endsAtRest: boolean;
  wantsDiff: boolean;
}

/** The task, and then its updates. They are made from the journal, so every stream has the same. */
export async function* updatesOf(
  tasks: Tasks,
  plan: PlanView,
  { endsAtRest, wantsDiff }: Following,
): AsyncGenerator<StreamResponse, void> {
  const ids = { taskId: plan.id, contextId: plan.session_id };
  const isLast = (state: TaskState): boolean =>
    state === INPUT_REQUIRED ? endsAtRest : state !== WORKING;
  let state = stateOf(plan);
  yield { payload: { $case: 'task', value: await tasks.whole(plan, wantsDiff) } };
  if (isLast(state)) return;

  for await (const event of tasks.counter.eventsAfter(plan)) {
    if (!STREAMED.has(event.type) && !isCustomEvent(event)) continue;
    const fact = factOf(event);
    state = stateAfter(fact) ?? state;
    let status = statusAt(event, state, ids);
    const hasRested = state !== WORKING && stateAfter(fact) !== undefined;
    if (hasRested) {
      const now = await tasks.find(plan.id);
      // For a reader that is far behind, the plan has moved on.
      if (now.state_changed_at <= event.time) status = statusOf({ ...now, seq: event.seq });
      for (const artifact of await tasks.artifacts(now, wantsDiff)) {
        const value = { ...ids, artifact, append: false, lastChunk: true, metadata: undefined };
        yield { payload: { $case: 'artifactUpdate', value } };
      }
    }
    yield { payload: { $case: 'statusUpdate', value: { ...ids, status, metadata: { event } } } };
    if (hasRested && isLast(state)) return;
  }
}

function stateAfter({ type, data }: PlanFact): TaskState | undefined {
  switch (type) {
    // A server goes on with a plan that has an answer.
    case 'APPROVAL_ANSWERED':
    case 'PLAN_ACTIVATED':
      return WORKING;
    case 'PLAN_SUSPENDED':
    case 'PLAN_ERRORED':
      return stateOf({ state: 'SUSPENDED', outcome: null, reason_code: data.reason.code });
    case 'PLAN_TERMINATED':
      return stateOf({ state: 'TERMINATED', outcome: data.outcome, reason_code: null });
    default:
      return undefined;
  }
}

function statusAt(
  event: PlanEvent,
  state: TaskState,
  ids: { taskId: string; contextId: string },
): TaskStatus {
  const text = textOf(factOf(event));
  const messageId = `${ids.taskId}-${event.seq}`;
  const message = text ? agentMessage({ ...ids, messageId }, [textPart(text)]) : undefined;
  return { state, message, timestamp: event.time };
}

function textOf({ type, data }: PlanFact): string | undefined {
  switch (type) {
    case 'NOTICE':
      return data.message;
    case 'APPROVAL_REQUESTED':
      return `Approval ${data.id}: ${data.summary}`;
    case 'SUBPLAN_FAILED':
      return `Failed: ${data.title}: ${data.error}`;
    case 'PLAN_SUSPENDED':
    case 'PLAN_ERRORED':
    case 'PLAN_TERMINATED':
      return data.reason?.message;
    default:
      return undefined;
  }
}
