import { legalName } from './names.js';

type Schema = Record<string, unknown>;

interface Acceptable {
  schema: Schema;
  /** Gives a model's arguments the names that the server knows. */
  restore: (input: Record<string, unknown>) => Record<string, unknown>;
}

const MAX_DEPTH = 32;
const ILLEGAL_IN_KEY = /[^\w.-]/g;
/** Their keys are names, and no keywords. */
const TABLES = ['properties', 'patternProperties', '$defs', 'definitions'];
const SUBSCHEMAS = ['items', 'prefixItems', 'additionalProperties', 'anyOf', 'oneOf', 'allOf'];

/**
 * One schema that a provider refuses fails each request of the agent. Providers want an object at the
 * top, with no choice there and with plain names, and `items` for each array. The server still checks
 * what it gets.
 */
export function acceptableSchema(schema: Schema): Acceptable {
  const { $schema, $ref, anyOf, oneOf, allOf, not, enum: values, const: value, ...rest } = schema;
  const resolve = (part: unknown): Schema => tableOf(targetOf(schema, tableOf(part).$ref) ?? part);
  const always = [...listOf(allOf), ...($ref ? [{ $ref }] : [])].map(resolve).concat(rest);
  const parts = [...listOf(anyOf), ...listOf(oneOf)].map(resolve).concat(always);
  const own = new Map(parts.flatMap((part) => Object.entries(tableOf(part.properties))));
  const names = new Map([...own.keys()].map((name) => [legalName(name, ILLEGAL_IN_KEY), name]));
  const properties = Object.fromEntries([...names].map(([key, name]) => [key, own.get(name)]));
  const needed = always.flatMap((part) => listOf(part.required));
  const required = [...names.keys()].filter((key) => needed.includes(names.get(key)));
  return {
    schema: withItems({ ...rest, type: 'object', properties, required }, 0) as Schema,
    restore: (input) =>
      Object.fromEntries(Object.entries(input).map(([key, one]) => [names.get(key) ?? key, one])),
  };
}

function withItems(node: unknown, depth: number): unknown {
  // Ollama takes only an object as the schema of a property.
  if (node === true) return {};
  if (typeof node !== 'object' || node === null) return node;
  if (depth > MAX_DEPTH) return {};
  const inner = (part: unknown): unknown => withItems(part, depth + 1);
  if (Array.isArray(node)) return node.map(inner);
  const schema: Schema = { ...node };
  for (const key of SUBSCHEMAS.filter((key) => key in schema)) schema[key] = inner(schema[key]);
  for (const key of TABLES.filter((key) => key in schema)) {
    const entries = Object.entries(tableOf(schema[key]));
    schema[key] = Object.fromEntries(entries.map(([name, part]) => [name, inner(part)]));
  }
  if ([schema.type].flat().includes('array')) schema.items ??= {};
  return schema;
}

/** What a reference such as `#/$defs/name` stands for. */
function targetOf(schema: Schema, reference: unknown): unknown {
  if (typeof reference !== 'string' || !reference.startsWith('#/')) return undefined;
  const keys = reference.slice(2).split('/');
  return keys.reduce((part: unknown, key) => tableOf(part)[key], schema);
}

function tableOf(value: unknown): Schema {
  return typeof value === 'object' && value !== null ? (value as Schema) : {};
}

function listOf(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}
