import { findKey, parseAssignment } from '../domain/settings/assignments.js';
import { valueAt } from '../domain/settings/keys.js';
import { effectiveSettings, type EffectiveSetting } from '../domain/settings/layers.js';
import type { FileLevel } from '../services/config/config-files.js';
import { currentConfigFiles, type Context } from './context.js';
import { checkProfile, checkSettings } from './plan-configuring.js';

/** Each setting's value and where it comes from: all of them, one table's, or one. */
export async function show(context: Context, key?: string): Promise<EffectiveSetting[]> {
  if (key !== undefined) findKey(key);
  const settings = effectiveSettings(await (await currentConfigFiles(context)).levels());
  return settings.filter((setting) => key === undefined || `${setting.key}.`.startsWith(`${key}.`));
}

/** `value` is text, as a user types it. The file keeps its comments. */
export async function set(
  context: Context,
  key: string,
  value: string,
  level: FileLevel = 'project',
): Promise<EffectiveSetting & { path: string }> {
  const change = checkSettings(parseAssignment(key, value));
  const profile = valueAt(change, 'automation.default_profile');
  if (typeof profile === 'string') await checkProfile(context, profile);
  const files = await currentConfigFiles(context);
  await files.set(level, change);
  return { key, value: valueAt(change, key), source: level, path: files.paths[level] };
}

/** Writes a commented `.cleveragents/config.toml`, unless there is one. */
export async function init(context: Context): Promise<{ path: string; created: boolean }> {
  const { root } = await context.services.openRepository(context.cwd);
  const files = context.configFiles(root);
  return { path: files.paths.project, created: await files.init() };
}
