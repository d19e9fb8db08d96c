import { Role, type Message, type Part } from '@a2a-js/sdk';

export const JSON_TYPE = 'application/json';
export const TEXT_TYPE = 'text/plain';
export const DIFF_TYPE = 'text/x-diff';

export function part(content: Part['content'], mediaType: string, filename = ''): Part {
  return { content, mediaType, filename, metadata: undefined };
}

export const textPart = (value: string): Part => part({ $case: 'text', value }, TEXT_TYPE);
export const dataPart = (value: unknown): Part => part({ $case: 'data', value }, JSON_TYPE);

export function agentMessage(
  ids: Pick<Message, 'messageId' | 'contextId' | 'taskId'>,
  parts: Part[],
): Message {
  const rest = { metadata: undefined, extensions: [], referenceTaskIds: [] };
  return { ...ids, role: Role.ROLE_AGENT, parts, ...rest };
}
