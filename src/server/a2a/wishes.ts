import { Role, type Message } from '@a2a-js/sdk';

import { callNamed, takes, type CallName } from '../../domain/access/calls.js';
import { Problem } from '../../domain/problem.js';
import { isTable, valueAt } from '../../domain/settings/keys.js';
import type { Layer } from '../../domain/settings/schema.js';
import { Refusal } from '../refusals.js';

const READABLE_TYPE = /^(text\/(plain|markdown)|application\/json)?\s*(;|$)/i;

/** A message, as the call that it stands for. */
export interface Wish {
  name: CallName;
  input: Layer;
}

const refusal = (message: string, hint: string): Problem => new Problem('bad_input', message, hint);

export function checkMessage(message: Message | undefined): Message {
  if (!message?.messageId)
    throw refusal('The request has no message, or that has no messageId.', 'Give both.');
  if (message.role !== Role.ROLE_USER)
    throw refusal("The message's role is not ROLE_USER.", 'Send it as that.');
  const isReadable = ({ content, mediaType }: Message['parts'][number]): boolean =>
    (content?.$case === 'text' || content?.$case === 'data') && READABLE_TYPE.test(mediaType);
  if (message.parts.every(isReadable)) return message;
  throw new Refusal(
    'CONTENT_TYPE_NOT_SUPPORTED',
    'The message has a part that is neither plain text nor JSON data.',
    'Commit files to the repository, and name them in the goal.',
  );
}

/** `action` is for a new plan that names neither that nor a worker. */
export function wishOf({ parts, taskId, contextId }: Message, action?: string): Wish {
  const valuesOf = (kind: 'text' | 'data'): unknown[] =>
    parts.flatMap(({ content }) => (content?.$case === kind ? [content.value as unknown] : []));
  const [text, [data, ...others]] = [valuesOf('text').join('\n').trim(), valuesOf('data')];
  if (others.length > 0 || (data !== undefined && !isTable(data)))
    throw refusal(
      'A message takes one data part, which is an object.',
      'Send one operation at a time.',
    );

  const { operation, ...given } = data ?? (taskId ? spoken(text) : {});
  const name = callNamed(operation ?? (taskId ? undefined : 'plan.run'));
  if (taskId && (!takes(name, 'plan') || (given.plan ?? taskId) !== taskId))
    throw refusal(`This ${name} is not about task ${taskId}.`, 'Send it without a taskId.');
  if (data && text && name === 'plan.approve')
    throw refusal(
      'An approval takes no text: it holds for the request as it is.',
      'Reject it, or correct the plan.',
    );
  const implied = {
    ...(taskId && { plan: taskId }),
    ...(contextId && !takes(name, 'plan') && takes(name, 'session') && { session: contextId }),
    ...(takes(name, 'goal') && {
      goal: text,
      ...(!valueAt(given, 'settings.workers') && { action }),
    }),
    ...(data && text && takes(name, 'guidance') && { guidance: text }),
    ...(data && text && takes(name, 'reason') && { reason: text }),
  };
  return { name, input: { ...implied, ...given } };
}

export function isAnswer(message: Message): boolean {
  try {
    return ['plan.approve', 'plan.reject'].includes(wishOf(message).name);
  } catch {
    return false;
  }
}

/** Only these exact words are taken, so that "yes, but not that file" approves nothing. */
function spoken(text: string): Layer {
  const [, verb = '', mark, rest = ''] = /^(\p{L}+)([.!:,])?\s*(.*)$/su.exec(text) ?? [];
  const word = verb.toLowerCase();
  const [, approval, reason] = /^(?:([\da-f]{12})\b[:,]?\s*)?(.*)$/s.exec(rest) ?? [];
  // "No problem" is no refusal.
  if (word === 'reject' || (word === 'no' && (mark || rest === '')))
    return { operation: 'plan.reject', approval, reason };
  if (word === 'approve' || word === 'yes') {
    if (rest === 'all') return { operation: 'plan.approve', all: true };
    if (reason === '') return { operation: 'plan.approve', approval };
  }
  if (['execute', 'resume', 'retry', 'apply'].includes(word) && rest === '')
    return { operation: `plan.${word}` };
  throw refusal(
    'That is no answer which a task understands.',
    'Say "approve [ID|all]", "reject [ID] [REASON]", "execute", "resume", "retry" or "apply". ' +
      'For more, send a data part such as {"operation": "plan.correct", "target": "FILE", "guidance": "…"}.',
  );
}
