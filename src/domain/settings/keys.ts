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

/** Stands for a name that the user chooses, as in `models.NAME.base_url`. */
const ANY_NAME = 'NAME';

/** Whether it is a table of tables, whose names the user chooses. */
export function isNamed({ additionalProperties: entry }: JsonSchema): boolean {
  return typeof entry === 'object' && entry.properties !== undefined;
}

/**
 * Every key that `schema` accepts, tables included, in the order declared. The names that the user
 * chooses are those in `example`.
 */
export function keysOf(schema: z.ZodType, example?: Layer): SettingKey[] {
  const childrenOf = (parent: JsonSchema, prefix: string): [string, JsonSchema][] => {
    if (!isNamed(parent)) return Object.entries(parent.properties ?? {}) as [string, JsonSchema][];
    const names = example ? Object.keys(valueAt(example, prefix.slice(0, -1)) ?? {}) : [ANY_NAME];
    return names.map((name) => [name, parent.additionalProperties as JsonSchema]);
  };
  const below = (parent: JsonSchema, prefix: string, inList: boolean): SettingKey[] =>
    childrenOf(parent, prefix).flatMap(([name, child]) => [
      { key: prefix + name, schema: child, inList },
      ...below((child.items ?? child) as JsonSchema, `${prefix}${name}.`, inList || !!child.items),
    ]);
  return below(z.toJSONSchema(schema, { io: 'input' }), '', false);
}

/** The valid key that `unknown` most likely meant: the same name elsewhere, or a near spelling. */
export function nearestKey(unknown: string, schema: z.ZodType): string {
  const keys = keysOf(schema, layerOf(unknown, {})).map(({ key }) => key);
  const wanted = unknown.toLowerCase();
  const lastName = (key: string): string => key.slice(key.lastIndexOf('.') + 1);
  return keys.find((key) => lastName(key) === lastName(wanted)) ?? closest(wanted, keys);
}

/** The tables of tables. A name in one may hold dots, as those of models do. */
const NAMED_KEY = /^(models|agents|mcp\.servers)\.(.+?)(?:\.([a-z_]+))?$/;

function namesIn(key: string): string[] {
  const [, table, name, last] = NAMED_KEY.exec(key) ?? [];
  if (table === undefined || name === undefined) return key.split('.');
  return [...table.split('.'), name.replace(/^"(.*)"$/, '$1'), ...(last ? [last] : [])];
}

export function isTable(value: unknown): value is Layer {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function valueAt(layer: Layer, key: string): unknown {
  return namesIn(key).reduce<unknown>(
    (value, name) => (isTable(value) ? value[name] : undefined),
    layer,
  );
}

/** A layer that sets `key` alone. */
export function layerOf(key: string, value: unknown): Layer {
  return namesIn(key).reduceRight((inner, name) => ({ [name]: inner }), value) as Layer;
}
