import { z } from 'zod';

import { customProfileSchema, profileSchema, resolveProfile } from '../gate/profiles.js';
import { valueAt } from './keys.js';
import { mergeLayers, resolveSettings, type Level } from './layers.js';
import { settingsSchema, type Layer, type Validation } from './schema.js';
import { modelsAmong } from './workers.js';

const layerSchema = z.record(z.string(), z.unknown());

/** What was asked of a plan. It outlasts edits to the action's file and to the config files. */
const planChoicesSchema = z.object({
  options: layerSchema,
  action: z
    .object({
      name: z.string(),
      profile: z.string().nullable(),
      allow: z.array(z.string()),
      /** The text of its guide. */
      guide: z.string().optional(),
      read_only: z.boolean().optional(),
      human_approval_required: z.boolean().optional(),
      tier: z.literal('vm').optional(),
      layer: layerSchema,
    })
    .nullable(),
  /** What the strategist proposed. Every other level overrides it. */
  strategy: layerSchema.optional(),
  chosen_profile: z.string().nullable(),
  /** `--no-apply`: stop when the result is ready. */
  hold: z.boolean(),
});
export type PlanChoices = z.infer<typeof planChoicesSchema>;

/** The config files and the custom profiles, as they were last read. */
const planFilesSchema = z.object({
  levels: z.array(z.object({ source: z.string(), layer: layerSchema })),
  profiles: z.array(customProfileSchema),
});
export type PlanFiles = z.infer<typeof planFilesSchema>;

export const planConfigSchema = planChoicesSchema.extend({
  ...planFilesSchema.shape,
  settings: settingsSchema,
  profile: profileSchema.extend({ source: z.enum(['plan', 'action', 'session', 'global']) }),
});
export type PlanConfig = z.infer<typeof planConfigSchema>;

/** All of a plan's levels, from the most general to the most specific. */
export function levelsOf({
  levels,
  action,
  options,
  strategy = {},
}: Pick<PlanConfig, 'levels' | 'action' | 'options' | 'strategy'>): Level[] {
  const include = valueAt(strategy, 'scope.include');
  return [
    { source: 'strategy', layer: strategy },
    ...levels,
    { source: 'action', layer: action?.layer ?? {} },
    { source: 'plan', layer: options },
    // A strategist is asked only where the scope is empty, which a level may have said outright.
    ...(include ? [{ source: 'strategy', layer: { scope: { include } } }] : []),
  ];
}

/** Lays a plan's choices over the config files as they are now. */
export function resolvePlanConfig(
  choices: PlanChoices,
  { levels, profiles }: PlanFiles,
  sessionProfile: string | null,
): PlanConfig {
  const settings = resolveSettings(levelsOf({ ...choices, levels }));
  const { default_profile, checkpoint_every } = settings.automation;
  const named = (name: string | null | undefined, source: PlanConfig['profile']['source']) =>
    name === null || name === undefined ? undefined : { name, source };
  const { name, source } = named(choices.chosen_profile, 'plan') ??
    named(choices.action?.profile, 'action') ??
    named(sessionProfile, 'session') ?? { name: default_profile, source: 'global' };
  const profile = { ...resolveProfile(name, profiles, checkpoint_every), source };
  return { ...choices, levels, profiles, settings, profile };
}

/** The config with other proposals of the strategist, or with none. */
export function withStrategy(config: PlanConfig, strategy: Layer | undefined): PlanConfig {
  return { ...config, strategy, settings: resolveSettings(levelsOf({ ...config, strategy })) };
}

/** The model that chooses the scope, in a plan where the user has not. */
export function strategistOf(config: PlanConfig): string | undefined {
  const { scope, strategy, workers } = withStrategy(config, undefined).settings;
  const hasScope = scope.include.length > 0 || (scope.select ?? scope.tasks) !== undefined;
  return hasScope ? undefined : (strategy.model ?? modelsAmong(workers).at(-1));
}

/** Settings that Strategize builds the tree from, and that do nothing after it. */
const TREE_KEYS = [
  'scope.include',
  'scope.exclude',
  'scope.select',
  'scope.tasks',
  'scope.outputs',
  'scope.order',
  'scope.one_leaf',
  'scope.files_per_leaf',
  'scope.max_cycle_files',
  'execution.max_children',
];

export function treeKeysIn(layer: Layer): string[] {
  return TREE_KEYS.filter((key) => valueAt(layer, key) !== undefined);
}

/** Later options over a plan's own. A validation replaces those of its kind, so that a typo can be fixed. */
export function amendOptions(options: Layer, change: Layer): Layer {
  return mergeLayers(withoutReplaced(options, change), change);
}

export function withoutReplaced(options: Layer, change: Layer): Layer {
  const validationsOf = (layer: Layer) => (layer.validations ?? []) as Partial<Validation>[];
  const replaced = new Set(validationsOf(change).map(({ when = 'merge' }) => when));
  const validations = validationsOf(options).filter(({ when = 'merge' }) => !replaced.has(when));
  return { ...options, validations };
}
