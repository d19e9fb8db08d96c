import { z } from 'zod';

import { clip } from '../wording.js';

/** How an agent means to do its leaf. */
export const approachSchema = z.object({
  choice: z.string(),
  reason: z.string(),
  alternatives: z.array(z.string()),
  confidence: z.number(),
});
export type Approach = z.infer<typeof approachSchema>;

const MAX_FIELD_CHARS = 400;

/** The approach that a reply states, in the lines that the prompt asks for. Models like to make them bold. */
export function approachIn(reply: string): Approach | undefined {
  const field = (name: string): string | undefined => {
    const [, value] =
      new RegExp(`^[-*_ \\t]{0,8}${name}[*_]{0,2}:[*_]{0,2}(.*)`, 'im').exec(reply) ?? [];
    return value && clip(value.trim(), MAX_FIELD_CHARS);
  };
  const [, number, percent] = /^(\d*\.?\d+) ?(%?)/.exec(field('Confidence') ?? '') ?? [];
  const confidence = Number(number) / (percent ? 100 : 1);
  if (!(confidence <= 1)) return undefined;
  const alternatives = (field('Alternatives') ?? '').split(';').map((one) => one.trim());
  return {
    choice: field('Approach') ?? 'its steps',
    reason: field('Reason') ?? '',
    alternatives: alternatives.filter((one) => !/^(none\.?)?$/i.test(one)),
    confidence,
  };
}
