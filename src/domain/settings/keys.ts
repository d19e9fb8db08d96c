import { closest } from 'fastest-levenshtein';
import { z } from 'zod';

import type { Layer } from './schema.js';

type JsonSchema = z.core.JSONSchema.JSONSchema;

export interface SettingKey {
  /** Dotted, such as `execution.fail_fast`. A key inside a list of tables has no index. */
  key: string;
  schema: JsonSchema;
  inList: boolean;
}

/** Every key that `schema` accepts, tables included, in the order declared. */
export function keysOf(schema: z.ZodType): SettingKey[] {
  const below = (parent: JsonSchema, prefix: string, inList: boolean): SettingKey[] =>
    Object.entries((parent.properties ?? {}) as Record<string, JsonSchema>).flatMap(
      ([name, child]) => [
        { key: prefix + name, schema: child, inList },
        ...below(
          (child.items ?? child) as JsonSchema,
          `${prefix}${name}.`,
          inList || !!child.items,
        ),
      ],
    );
  return below(z.toJSONSchema(schema, { io: 'input' }), '', false);
}

/** The valid key that `unknown` most likely meant: the same name elsewhere, or a near spelling. */
export function nearestKey(unknown: string, schema: z.ZodType): string {
  const keys = keysOf(schema).map(({ key }) => key);
  const wanted = unknown.toLowerCase();
  const lastName = (key: string): string => key.slice(key.lastIndexOf('.') + 1);
  return keys.find((key) => lastName(key) === lastName(wanted)) ?? closest(wanted, keys);
}

export function isTable(value: unknown): value is Layer {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function valueAt(layer: Layer, key: string): unknown {
  return key
    .split('.')
    .reduce<unknown>((value, name) => (isTable(value) ? value[name] : undefined), layer);
}

/** A layer that sets `key` alone. */
export function layerOf(key: string, value: unknown): Layer {
  return key.split('.').reduceRight((inner, name) => ({ [name]: inner }), value) as Layer;
}
