import { isDeepStrictEqual } from 'node:util';

import type { PlanWriter } from '../actors/plan-writer.js';
import { must } from '../domain/collections.js';
import { Problem } from '../domain/problem.js';
import type { PlanRecord } from '../domain/records/plan.js';
import { checkLayer } from '../domain/settings/layers.js';
import {
  amendOptions,
  resolvePlanConfig,
  treeKeysIn,
  type PlanConfig,
} from '../domain/settings/plan-config.js';
import { profileName, settingsSchema, type Layer } from '../domain/settings/schema.js';
import type { Context } from './context.js';

export interface Amendment {
  settings?: Layer;
  hold?: boolean;
  /** Read the action's file again, since a retry often follows a fix there. */
  refreshAction?: boolean;
}

export function checkSettings(settings: Layer = {}): Layer {
  checkLayer(settings, settingsSchema, 'the options');
  return JSON.parse(JSON.stringify(settings)) as Layer;
}

export function checkProfile(name: string | undefined): 'auto' | null {
  if (name === undefined) return null;
  const { data } = profileName.safeParse(name);
  if (data) return data;
  throw new Problem('not_found', `There is no profile "${name}".`, 'The only profile is "auto".');
}

export function requireWorker({ settings }: PlanConfig): void {
  if (settings.workers.length > 0) return;
  throw new Problem(
    'bad_input',
    'The plan names no worker, so nothing would change its files.',
    "Give one with --command 'CMD {file}', or under [[workers]] in an action or in the config.",
  );
}

/** The plan's config with the amendment, over the config files as they are now. */
export async function amendedConfig(
  context: Context,
  { repository, status: { config } }: PlanRecord,
  sessionProfile: string | null,
  { settings, hold = config.hold, refreshAction }: Amendment,
): Promise<PlanConfig> {
  const files = context.configFiles(must(repository));
  let { action } = config;
  if (refreshAction && action && files.actionNames().includes(action.name)) {
    const { name, profile = null, settings: layer } = await files.action(action.name);
    action = { name, profile, layer };
  }
  const options = settings ? amendOptions(config.options, checkSettings(settings)) : config.options;
  const choices = { chosen_profile: config.chosen_profile, options, action, hold };
  return resolvePlanConfig(choices, await files.levels(), sessionProfile);
}

export function checkAmendable({ id, origin }: PlanRecord, { settings = {} }: Amendment): void {
  const [key] = treeKeysIn(settings);
  if (!origin || key === undefined) return;
  const message = `The tree of plan ${id} is built, so ${key} can no longer change.`;
  throw new Problem('bad_input', message, 'Start a new plan with that setting.');
}

export function configure(writer: PlanWriter, config: PlanConfig): void {
  const { status, origin } = writer.record;
  // An Apply that was cut short is finished as it was meant.
  if (status.landing || isDeepStrictEqual(config, status.config)) return;
  writer.write({ type: 'PLAN_CONFIGURED', data: { config } });
  if (
    origin &&
    !isDeepStrictEqual(config.settings.validations, status.config.settings.validations)
  ) {
    // What is merged has not passed these validations, so it goes through the queue again.
    writer.write({ type: 'PLAN_REBASED', data: { base: origin.base } });
  }
}
