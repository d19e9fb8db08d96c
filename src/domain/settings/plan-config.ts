import { z } from 'zod';

import { resolveSettings, type Level } from './layers.js';
import { settingsSchema } from './schema.js';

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
  return { ...choices, settings, profile };
}
