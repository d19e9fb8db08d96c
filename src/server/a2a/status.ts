import { TaskState, type TaskStatus } from '@a2a-js/sdk';

import { isUnderWay } from '../../domain/views/report.js';
import type { PlanView } from '../../index.js';
import { tallyText } from '../standing.js';
import { agentMessage, dataPart, textPart } from './parts.js';

const HOW_TO_ANSWER = 'Answer with "approve ID", "approve all" or "reject ID REASON".';
const HOW_TO_GO_ON =
  'A message to this task can do the same: "execute", "resume", "retry" or "apply".';

/** A plan that has failed can be retried, and a task that has failed cannot. So it asks for input. */
export function stateOf(plan: Pick<PlanView, 'state' | 'outcome' | 'reason_code'>): TaskState {
  if (plan.outcome === 'cancelled') return TaskState.TASK_STATE_CANCELED;
  if (plan.outcome === 'constrained') return TaskState.TASK_STATE_FAILED;
  if (plan.outcome !== null) return TaskState.TASK_STATE_COMPLETED;
  return isUnderWay(plan) ? TaskState.TASK_STATE_WORKING : TaskState.TASK_STATE_INPUT_REQUIRED;
}

export function statusOf(plan: PlanView): TaskStatus {
  const { id, session_id, seq, pending_approvals: approvals } = plan;
  const state = stateOf(plan);
  const asksOtherwise = state === TaskState.TASK_STATE_INPUT_REQUIRED;
  const lines = [
    plan.reason ?? (plan.outcome && `It has ended as ${plan.outcome}.`),
    tallyText(plan),
    ...approvals.map((approval) => `Approval ${approval.id}: ${approval.summary}`),
    ...(approvals.length > 0
      ? [HOW_TO_ANSWER]
      : asksOtherwise
        ? [plan.next_step, HOW_TO_GO_ON]
        : []),
  ];
  const parts = [
    textPart(lines.filter(Boolean).join('\n')),
    ...(approvals.length > 0 ? [dataPart({ pending_approvals: approvals })] : []),
  ];
  const ids = { messageId: `${id}-${seq}`, contextId: session_id, taskId: id };
  return { state, message: agentMessage(ids, parts), timestamp: plan.state_changed_at };
}
