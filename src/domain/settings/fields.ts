import { z } from 'zod';

/** Node's timers overflow after 24 days. */
export const MAX_TIMEOUT_SECONDS = 2_000_000;

export const text = z.string().regex(/\S/, 'must not be empty');
export const globs = z.array(text);
export const seconds = z.number().positive().max(MAX_TIMEOUT_SECONDS);

/** A table that may be left out, and then has its defaults. */
export const table = <Shape extends z.ZodRawShape>(
  shape: Shape,
): z.ZodPrefault<z.ZodObject<Shape, z.core.$strict>> => z.strictObject(shape).prefault({} as never);
