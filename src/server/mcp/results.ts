import type { CallToolResult } from '@modelcontextprotocol/server';

import { isTable } from '../../domain/settings/keys.js';
import type { PlanView } from '../../index.js';

/** About 10,000 tokens, where some clients start to warn. */
const MAX_PAGE_CHARS = 40_000;

export function briefly({ id, goal, state, outcome, reason, files, created_at }: PlanView): object {
  return { id, goal, state, outcome, reason, files, created_at };
}

export function textOf(result: unknown): string {
  return Buffer.isBuffer(result) ? result.toString() : JSON.stringify(result);
}

export function paged(result: unknown, offset: number): CallToolResult {
  const whole = textOf(result);
  const limit = offset + MAX_PAGE_CHARS;
  // A character of two halves stays on one page.
  const end = (whole.codePointAt(limit - 1) ?? 0) > 0xffff ? limit - 1 : limit;
  const texts = [whole.slice(offset, end).toWellFormed() || 'There is nothing to show.'];
  if (end < whole.length)
    texts.push(`[${whole.length - end} more characters. For those, give offset ${end}.]`);
  const isWhole =
    offset === 0 && end >= whole.length && isTable(result) && !Buffer.isBuffer(result);
  return {
    content: texts.map((text) => ({ type: 'text', text })),
    ...(isWhole && { structuredContent: result }),
  };
}
