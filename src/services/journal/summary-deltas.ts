import { z } from 'zod';

/**
 * A summary travels in the message of its batch, so that the two cannot disagree. Most of it stays
 * the same, so a message holds only the `fields` that differ from those of a whole one.
 */
export const summaryDeltaSchema = z.object({
  /** The position of the message with the whole summary. Without one, this is it. */
  over: z.int().optional(),
  fields: z.record(z.string(), z.unknown()),
});
export type SummaryDelta = z.infer<typeof summaryDeltaSchema>;

/** A whole summary that is stored, with each field as JSON. */
export interface Keyframe {
  position: number;
  texts: ReadonlyMap<string, string>;
}

export function textsOf(summary: object): Map<string, string> {
  const fields = Object.entries(summary).filter(([, value]) => value !== undefined);
  return new Map(fields.map(([name, value]) => [name, JSON.stringify(value)]));
}

export function deltaOf(summary: object, keyframe: Keyframe | undefined): SummaryDelta {
  const texts = textsOf(summary);
  const whole = { fields: { ...summary } };
  if (!keyframe || [...keyframe.texts.keys()].some((name) => !texts.has(name))) return whole;
  const changed = [...texts].filter(([name, text]) => keyframe.texts.get(name) !== text);
  const sizeOf = (fields: Iterable<[string, string]>): number => [...fields].flat().join('').length;
  if (sizeOf(changed) > sizeOf(texts) / 2) return whole;
  const fields = changed.map(([name]) => [name, summary[name as keyof object]] as const);
  return { over: keyframe.position, fields: Object.fromEntries(fields) };
}
