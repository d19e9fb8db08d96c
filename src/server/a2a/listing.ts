import { TaskState, type ListTasksRequest, type ListTasksResponse, type Task } from '@a2a-js/sdk';

import { Problem } from '../../domain/problem.js';
import type { PlanView } from '../../index.js';
import { stateOf } from './status.js';
import type { Tasks } from './tasks.js';

const DEFAULT_PAGE_TASKS = 50;
const MAX_PAGE_TASKS = 100;

/** Tasks are listed by this, from the greatest. A page's token is that of its last task. */
const keyOf = ({ state_changed_at, id }: PlanView): string => `${state_changed_at} ${id}`;
const KEY = /^\d{4}-[\d:T.-]+Z [\da-f]+$/;

const refusal = (message: string, hint: string): Problem => new Problem('bad_input', message, hint);

export async function listTasks(
  tasks: Tasks,
  request: ListTasksRequest,
): Promise<ListTasksResponse> {
  const { pageSize = DEFAULT_PAGE_TASKS, pageToken, includeArtifacts } = request;
  if (!(pageSize >= 1 && pageSize <= MAX_PAGE_TASKS))
    throw refusal('pageSize is out of range.', `Give a number from 1 to ${MAX_PAGE_TASKS}.`);
  const after = Buffer.from(pageToken, 'base64url').toString();
  if (pageToken !== '' && !KEY.test(after))
    throw refusal('pageToken is not one of ours.', 'Give the nextPageToken of the last page.');

  const all = (await tasks.counter.call('plan.list', {}))
    .filter(filterOf(request))
    .sort((a, b) => (keyOf(a) < keyOf(b) ? 1 : -1));
  const rest = all.filter((plan) => pageToken === '' || keyOf(plan) < after);
  const page: Task[] = [];
  for (const plan of rest.slice(0, pageSize))
    page.push(includeArtifacts ? await tasks.whole(plan) : tasks.bare(plan));
  const last = rest.length > pageSize && rest[pageSize - 1];
  const nextPageToken = last ? Buffer.from(keyOf(last)).toString('base64url') : '';
  return { tasks: page, nextPageToken, pageSize, totalSize: all.length };
}

function filterOf({
  contextId,
  status,
  statusTimestampAfter: since,
}: ListTasksRequest): (plan: PlanView) => boolean {
  if (status === TaskState.UNRECOGNIZED)
    throw refusal('status is no state of a task.', 'Give one such as TASK_STATE_WORKING.');
  return (plan) =>
    (!contextId || plan.session_id === contextId) &&
    (!status || stateOf(plan) === status) &&
    (since === undefined || Date.parse(plan.state_changed_at) >= Date.parse(since));
}
