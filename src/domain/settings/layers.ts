import type { z } from 'zod';

import { must } from '../collections.js';
import { findName } from '../names.js';
import { Problem } from '../problem.js';
import { clip } from '../wording.js';
import { reconcile } from './invariants.js';
import { isNamed, isTable, keysOf, nearestKey, valueAt } from './keys.js';
import { HOSTED_NAME } from './models.js';
import { settingsSchema, type Layer, type Settings } from './schema.js';
import { isAgent, workerSchema } from './workers.js';

export interface Level {
  /** Where the layer came from: `user`, `project`, `action` or `plan`. */
  source: string;
  layer: Layer;
}

export interface EffectiveSetting {
  key: string;
  value: unknown;
  source: string;
}

const MAX_QUOTED_KEY_CHARS = 200;

/** Lists that keep work safe. A more specific level adds to them and never drops an entry. */
const ADDITIVE_KEYS = new Set([
  ...['scope.exclude', 'scope.protect', 'validations', 'guards.by_path', 'guards.by_tool'],
  ...['invariants', 'strategy.notes'],
  ...['tools', 'commands', 'file_patterns', 'lift'].map((list) => `guards.denylist.${list}`),
]);

/** Checks one layer, naming `origin` (a file, or the command line) in the error. */
export function checkLayer<Schema extends z.ZodType>(
  layer: Layer,
  schema: Schema,
  origin: string,
  hint = 'Correct the value. `agents config show` lists the settings.',
): z.infer<Schema> {
  const result = schema.safeParse(layer);
  if (result.success) return result.data;

  // A misspelt key also shows as a missing one; the misspelling is the cause.
  const { issues } = result.error;
  const issue = issues.find(({ code }) => code === 'unrecognized_keys') ?? must(issues[0]);
  const path = issue.path.filter((part) => typeof part === 'string');
  if (issue.code === 'unrecognized_keys') {
    const key = clip([...path, issue.keys[0]].join('.'), MAX_QUOTED_KEY_CHARS);
    if (key === 'nats') {
      const message = `[nats] cannot be set in ${origin}: it says where all plans are kept.`;
      throw new Problem('bad_input', message, 'Put it in config.toml, or set NATS_URL.');
    }
    const nearest = `The nearest valid key is "${nearestKey(key, schema)}".`;
    throw new Problem('bad_input', `Unknown key "${key}" in ${origin}.`, nearest);
  }
  const entry = issue.path.find((part) => typeof part === 'number');
  const where = entry === undefined ? origin : `${origin} (entry ${entry + 1})`;
  throw new Problem(
    'bad_input',
    `Bad value for "${path.join('.')}" in ${where}: ${issue.message}.`,
    hint,
  );
}

/** `upper` laid over `lower`. */
export function mergeLayers(
  lower: Layer,
  upper: Layer,
  { addLists = true, prefix = '' } = {},
): Layer {
  const merged = Object.entries(upper).map(([name, value]): [string, unknown] => {
    const below = lower[name];
    if (isTable(below) && isTable(value)) {
      return [name, mergeLayers(below, value, { addLists, prefix: `${prefix}${name}.` })];
    }
    const isAdditive = addLists && ADDITIVE_KEYS.has(prefix + name);
    if (isAdditive && Array.isArray(below) && Array.isArray(value)) {
      return [name, addUp(below, value)];
    }
    return [name, value];
  });
  return { ...lower, ...Object.fromEntries(merged) };
}

/** Both lists, where a later entry replaces an earlier one that is equal or has the same name. */
function addUp(lower: unknown[], upper: unknown[]): unknown[] {
  const identity = (entry: unknown): unknown =>
    (isTable(entry) ? entry.name : undefined) ?? JSON.stringify(entry);
  const replaced = new Set(upper.map(identity));
  return [...lower.filter((entry) => !replaced.has(identity(entry))), ...upper];
}

/** The settings that `levels` give, from the most general to the most specific. */
export function resolveSettings(levels: readonly Level[]): Settings {
  const stated = levels.reduce<Layer>((lower, { layer }) => mergeLayers(lower, layer), {});
  const settings = settingsSchema.parse(stated);
  const { workers, automation, scope } = settings;
  for (const level of levels) checkCredentials(level);
  settings.invariants = reconcile(levels).map(({ invariant }) => invariant);
  if (workers.length === 0 && automation.default_model !== undefined)
    workers.push(workerSchema.parse({ model: automation.default_model }));
  spellAsTables(settings);
  // A model does better once it can read what became of the files that its own import.
  const isOrdered = workers[0] !== undefined && isAgent(workers[0]);
  if (isOrdered && valueAt(stated, 'scope.order') === undefined) scope.order = 'dependencies';
  return settings;
}

/** A name in another case or Unicode form means the table, and all that follows looks it up as it is. */
function spellAsTables({ workers, models, agents, strategy, prevention, memory }: Settings): void {
  const spelled = (name: string, tables: object): string =>
    HOSTED_NAME.test(name) ? name : (findName(name, Object.keys(tables)) ?? name);
  for (const worker of workers) {
    if (worker.kind === 'model') worker.model = spelled(worker.model, models);
    if (worker.kind === 'agent') worker.agent = spelled(worker.agent, agents);
  }
  for (const table of [strategy, prevention]) table.model &&= spelled(table.model, models);
  memory.embedding_model &&= spelled(memory.embedding_model, models);
}

/** A repository, or a caller, could otherwise ask for any file of the user's. */
export function checkCredentials({ source, layer }: Level): void {
  if (source === 'user' || valueAt(layer, 'vm.credentials') === undefined) return;
  const hint = 'Put it in your own config.toml, as with: agents config set --user';
  throw new Problem('bad_input', `[vm.credentials] cannot be set for one ${source}.`, hint);
}

export function effectiveSettings(levels: readonly Level[]): EffectiveSetting[] {
  const settings = resolveSettings(levels);
  return keysOf(settingsSchema, settings)
    .filter(({ schema, inList }) => !schema.properties && !isNamed(schema) && !inList)
    .map(({ key }) => {
      const sources = levels
        .filter(({ layer }) => valueAt(layer, key) !== undefined)
        .map(({ source }) => source);
      const source = sources.slice(ADDITIVE_KEYS.has(key) ? 0 : -1).join(' + ') || 'default';
      return { key, value: valueAt(settings, key) ?? null, source };
    });
}
