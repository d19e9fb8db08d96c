import { randomUUID } from 'node:crypto';

import type { Message, SendMessageRequest, StreamResponse, Task } from '@a2a-js/sdk';

import { givesPlan, takes } from '../../domain/access/calls.js';
import { Problem } from '../../domain/problem.js';
import { isTable } from '../../domain/settings/keys.js';
import { isUnderWay } from '../../domain/views/report.js';
import type { PlanView } from '../../index.js';
import { Refusal, refuseAs } from '../refusals.js';
import { agentMessage, dataPart, DIFF_TYPE, TEXT_TYPE } from './parts.js';
import { patchPart, type Tasks } from './tasks.js';
import { updatesOf } from './updates.js';
import { checkMessage, isAnswer, wishOf } from './wishes.js';

type Answer = { plan: PlanView } | { message: Message };

export function refusePush(): never {
  const hint = 'Follow the task with SubscribeToTask or GetTask.';
  throw new Refusal(
    'PUSH_NOTIFICATION_NOT_SUPPORTED',
    'This agent sends no push notifications.',
    hint,
  );
}

export function requireOpen({ id, outcome }: PlanView): void {
  if (outcome === null) return;
  throw new Refusal(
    'UNSUPPORTED_OPERATION',
    `Task ${id} has ended, as ${outcome}.`,
    'Read it with GetTask. To retry, correct or undo it, send a message with no taskId, and name it as `plan`.',
    'wrong_state',
  );
}

/** Carries out messages, for all callers. */
export class Messages {
  /** A repeat waits for the first, and then finds what that has made. */
  readonly #underWay = new Map<string, Promise<unknown>>();

  constructor(private readonly action: string | undefined) {}

  async send(tasks: Tasks, request: SendMessageRequest): Promise<Task | Message> {
    const answer = await this.#answer(tasks, request);
    if ('message' in answer) return answer.message;
    let { plan } = answer;
    if (!request.configuration?.returnImmediately) {
      for await (plan of tasks.counter.reports(plan.id));
      if (isUnderWay(plan)) {
        const hint = `Task ${plan.id} goes on when it is back. Then ask for that with GetTask.`;
        throw new Problem('unavailable', 'The server is stopping.', hint);
      }
    }
    return tasks.whole(plan, wantsDiff(request));
  }

  async *stream(tasks: Tasks, request: SendMessageRequest): AsyncGenerator<StreamResponse, void> {
    const answer = await this.#answer(tasks, request);
    if ('message' in answer) yield { payload: { $case: 'message', value: answer.message } };
    else yield* updatesOf(tasks, answer.plan, { endsAtRest: true, wantsDiff: wantsDiff(request) });
  }

  async #answer(tasks: Tasks, request: SendMessageRequest): Promise<Answer> {
    const message = checkMessage(request.message);
    if (request.configuration?.taskPushNotificationConfig) refusePush();
    const key = JSON.stringify([tasks.counter.caller.user, message.messageId]);
    const carryOut = (): Promise<Answer> => this.#carryOut(tasks, message);
    const turn = (this.#underWay.get(key) ?? Promise.resolve()).then(carryOut, carryOut);
    this.#underWay.set(key, turn);
    return turn.finally(() => this.#underWay.get(key) === turn && this.#underWay.delete(key));
  }

  async #carryOut(tasks: Tasks, message: Message): Promise<Answer> {
    const task = message.taskId ? await tasks.find(message.taskId) : null;
    const contextId = await contextOf(tasks, message, task);
    // An answer may be the repeat of the one that ended the task. Any other finds nothing pending.
    if (task && !isAnswer(message)) requireOpen(task);
    const { name, input } = wishOf(message, this.action);
    if (!task && takes(name, 'plan') && typeof input.plan === 'string')
      await tasks.counter
        .call('plan.show', { plan: input.plan })
        .catch(refuseAs('not_found', 'TASK_NOT_FOUND'));
    const result: unknown = await tasks.counter.once(message.messageId).call(name, input);
    if (givesPlan(name)) return { plan: result as PlanView };
    const session = name.startsWith('session.') && isTable(result) ? String(result.id) : contextId;
    const ids = { messageId: randomUUID(), contextId: session, taskId: message.taskId };
    const content = Buffer.isBuffer(result) ? patchPart(result) : dataPart({ result });
    return { message: agentMessage(ids, [content]) };
  }
}

/** Checks the context that a message names. */
async function contextOf(
  tasks: Tasks,
  { contextId }: Message,
  task: PlanView | null,
): Promise<string> {
  const refuse = (message: string): never => {
    const hint = 'Leave contextId out, or give one that this agent has made.';
    throw new Problem('bad_input', message, hint);
  };
  if (task && contextId && contextId !== task.session_id)
    refuse(`Task ${task.id} is of another context.`);
  if (task) return task.session_id;
  if (!contextId) return '';
  const sessions = await tasks.counter.call('session.list', { all: true });
  return sessions.some(({ id }) => id === contextId)
    ? contextId
    : refuse('There is no such context.');
}

function wantsDiff({ configuration }: SendMessageRequest): boolean {
  const modes = configuration?.acceptedOutputModes ?? [];
  return (
    modes.length === 0 ||
    modes.some((mode) => [DIFF_TYPE, TEXT_TYPE].includes(mode) || mode.includes('*'))
  );
}
