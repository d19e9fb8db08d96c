import { clip } from '../wording.js';
import type { MemorySource } from './entry.js';

export function sourceText({ by, plan_id, subplan }: MemorySource): string {
  if (by === 'user') return 'the user';
  const [who, word] = by === 'correction' ? ['a correction', 'of'] : ['an agent', 'at'];
  return `${who}${subplan === null ? '' : ` ${word} ${clip(subplan, 80)}`}, plan ${plan_id}`;
}
