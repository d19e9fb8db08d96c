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

export const url = z
  .url({ protocol: /^https?$/, error: 'must start with http:// or https://' })
  .meta({ pattern: '^[Hh][Tt][Tt][Pp][Ss]?://' });
export const variableName = z
  .string()
  .regex(/^[A-Za-z_]\w*$/, 'must be the name of a variable, and not its value');
/** A program and its arguments. No shell reads them. */
export const words = z.array(z.string()).min(1);

/** Tables whose names the user chooses, such as `[models.NAME]`. */
export const named = <Entry extends z.ZodType>(
  entry: Entry,
): z.ZodDefault<z.ZodRecord<z.ZodString, Entry>> => z.record(text, entry).default({});

/** For a JSON Schema's `anyOf` or `oneOf`: a table that has the key, for each of `keys`. */
export const withEach = (keys: readonly string[]): { required: string[] }[] =>
  keys.map((key) => ({ required: [key] }));
