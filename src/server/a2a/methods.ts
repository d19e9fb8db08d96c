import {
  CancelTaskRequest,
  GetTaskRequest,
  ListTasksRequest,
  Message,
  SendMessageRequest,
  StreamResponse,
  SubscribeToTaskRequest,
  Task,
} from '@a2a-js/sdk';

import { Refusal, refuseAs } from '../refusals.js';
import { listTasks } from './listing.js';
import { refusePush, requireOpen, type Messages } from './messages.js';
import { read } from './shapes.js';
import type { Tasks } from './tasks.js';
import { updatesOf } from './updates.js';

export interface Desk {
  tasks: Tasks;
  messages: Messages;
}

/** Takes the request as JSON, and gives the answer as JSON, or a stream of those. */
type Method = (desk: Desk, params: object) => Promise<unknown> | AsyncGenerator<unknown>;

/** A2A's operations, by their names in JSON-RPC. Both bindings go through these. */
export const METHODS = {
  async SendMessage({ tasks, messages }, params) {
    const answer = await messages.send(tasks, read(SendMessageRequest, params));
    return 'messageId' in answer
      ? { message: Message.toJSON(answer) }
      : { task: Task.toJSON(answer) };
  },

  async *SendStreamingMessage({ tasks, messages }, params) {
    for await (const update of messages.stream(tasks, read(SendMessageRequest, params)))
      yield StreamResponse.toJSON(update);
  },

  async GetTask({ tasks }, params) {
    return Task.toJSON(await tasks.whole(await tasks.find(read(GetTaskRequest, params).id)));
  },

  /** The SDK would leave out an empty token and an empty list, which the spec wants. */
  async ListTasks({ tasks }, params) {
    const page = await listTasks(tasks, read(ListTasksRequest, params));
    return { ...page, tasks: page.tasks.map((task) => Task.toJSON(task)) };
  },

  async CancelTask({ tasks }, params) {
    const { id, outcome } = await tasks.find(read(CancelTaskRequest, params).id);
    if (outcome !== null) {
      const message = `Task ${id} has already ended, as ${outcome}.`;
      throw new Refusal('TASK_NOT_CANCELABLE', message, 'Read it with GetTask.', 'wrong_state');
    }
    const plan = await tasks.counter
      .call('plan.cancel', { plan: id })
      .catch(refuseAs('wrong_state', 'TASK_NOT_CANCELABLE'));
    return Task.toJSON(await tasks.whole(plan));
  },

  async *SubscribeToTask({ tasks }, params) {
    const plan = await tasks.find(read(SubscribeToTaskRequest, params).id);
    requireOpen(plan);
    for await (const update of updatesOf(tasks, plan, { endsAtRest: false, wantsDiff: true }))
      yield StreamResponse.toJSON(update);
  },

  CreateTaskPushNotificationConfig: refusePush,
  GetTaskPushNotificationConfig: refusePush,
  ListTaskPushNotificationConfigs: refusePush,
  DeleteTaskPushNotificationConfig: refusePush,

  GetExtendedAgentCard() {
    const message = 'This agent has no extended card.';
    throw new Refusal('UNSUPPORTED_OPERATION', message, 'Its public card is whole.');
  },
} satisfies Record<string, Method>;

export type MethodName = keyof typeof METHODS;

export function perform(name: MethodName, desk: Desk, params: object): ReturnType<Method> {
  return (METHODS[name] as Method)(desk, params);
}
