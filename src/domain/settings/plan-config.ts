import { z } from 'zod';

import { valueAt } from './keys.js';
import { mergeLayers, resolveSettings, type Level } from './layers.js';
import { settingsSchema, type Layer, type Validation } from './schema.js';

const layerSchema = z.record(z.string(), z.unknown());

/** What was asked of a plan. It outlasts edits to the action's file and to the config files. */
const planChoicesSchema = z.object({
  options: layerSchema,
  action: z
    .object({ name: z.string(), profile: z.string().nullable(), layer: layerSchema })
    .nullable(),
  chosen_profile: z.string().nullable(),
  /** `--no-apply`: stop when the result is ready. */
  hold: z.boolean(),
});
export type PlanChoices = z.infer<typeof planChoicesSchema>;

export const planConfigSchema = planChoicesSchema.extend({
  /** The config files, as they were last read. */
  levels: z.array(z.object({ source: z.string(), layer: layerSchema })),
  settings: settingsSchema,
  profile: z.object({ name: z.string(), source: z.enum(['plan', 'action', 'session', 'global']) }),
});
export type PlanConfig = z.infer<typeof planConfigSchema>;

/** Lays a plan's choices over the config files as they are now. */
export function resolvePlanConfig(
  choices: PlanChoices,
  fileLevels: readonly Level[],
  sessionProfile: string | null,
): PlanConfig {
  const settings = resolveSettings([
    ...fileLevels,
    { source: 'action', layer: choices.action?.layer ?? {} },
    { source: 'plan', layer: choices.options },
  ]);
  const named = (name: string | null | undefined, source: PlanConfig['profile']['source']) =>
    name ? { name, source } : undefined;
  const profile = named(choices.chosen_profile, 'plan') ??
    named(choices.action?.profile, 'action') ??
    named(sessionProfile, 'session') ?? {
      name: settings.automation.default_profile,
      source: 'global',
    };
  return { ...choices, levels: [...fileLevels], settings, profile };
}

/** Settings that Strategize builds the tree from, and that do nothing after it. */
const TREE_KEYS = [
  'scope.include',
  'scope.exclude',
  'scope.select',
  'scope.tasks',
  'scope.outputs',
  'scope.order',
  'scope.files_per_leaf',
  'scope.max_cycle_files',
  'execution.max_children',
];

export function treeKeysIn(layer: Layer): string[] {
  return TREE_KEYS.filter((key) => valueAt(layer, key) !== undefined);
}

/** Later options over a plan's own. A validation replaces those of its kind, so that a typo can be fixed. */
export function amendOptions(options: Layer, change: Layer): Layer {
  const validationsOf = (layer: Layer) => (layer.validations ?? []) as Partial<Validation>[];
  const replaced = new Set(validationsOf(change).map(({ when = 'merge' }) => when));
  const validations = validationsOf(options).filter(({ when = 'merge' }) => !replaced.has(when));
  return mergeLayers({ ...options, validations }, change);
}
