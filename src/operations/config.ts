import { findKey, parseAssignment } from '../domain/settings/assignments.js';
import { isTable, layerOf, valueAt } from '../domain/settings/keys.js';
import {
  checkCredentials,
  effectiveSettings,
  type EffectiveSetting,
  type Level,
} from '../domain/settings/layers.js';
import {
  isKeyText,
  NATS_VARIABLES,
  natsSchema,
  parseAddresses,
  refuseSecretKey,
} from '../domain/settings/nats.js';
import { configFileSchema, type Layer } from '../domain/settings/schema.js';
import { capDaysIn } from '../domain/settings/trust.js';
import { vmSettingsIn } from '../domain/settings/vm.js';
import type { ConfigFiles, FileLevel } from '../services/config/config-files.js';
import { currentConfigFiles, type Context } from './context.js';
import { checkProfile, checkSettings } from './plans/configuring.js';

/** Each setting's value and where it comes from: all of them, one table's, or one. */
export async function show(context: Context, key?: string): Promise<EffectiveSetting[]> {
  if (key !== undefined) findKey(key);
  const files = await currentConfigFiles(context);
  const settings = [
    ...effectiveSettings([...(await files.levels()), environmentLevel(context)]),
    ...(await natsSettings(context, files)),
  ];
  return settings.filter((setting) => key === undefined || `${setting.key}.`.startsWith(`${key}.`));
}

function environmentLevel({ services }: Context): Level {
  const days = capDaysIn(services.outside.env);
  const layer = days === undefined ? {} : layerOf('trust.escalation_cap_days', days);
  return { source: 'environment', layer: { ...layer, vm: vmSettingsIn(services.outside.env) } };
}

async function natsSettings(
  { services }: Context,
  files: ConfigFiles,
): Promise<EffectiveSetting[]> {
  const fromEnvironment = Object.entries(NATS_VARIABLES).flatMap(([key, variable]) => {
    const value = services.outside.env[variable];
    const isSet = value !== undefined && (value !== '' || key === 'url');
    return isSet ? [[key, withoutSecret(key, value)] as const] : [];
  });
  const levels: [string, unknown][] = [
    ['environment', Object.fromEntries(fromEnvironment)],
    ['project', (await files.wholeLayer('project')).nats],
    ['user', (await files.wholeLayer('user')).nats],
    ['default', natsSchema.parse({})],
  ];
  return Object.keys(natsSchema.unwrap().shape).map((name) => {
    const [source, layer] = levels.find(([, one]) => isTable(one) && name in one) ?? [
      'default',
      {},
    ];
    return { key: `nats.${name}`, value: (layer as Layer)[name] ?? null, source };
  });
}

function withoutSecret(key: string, value: string): string {
  if (key !== 'url') return isKeyText(value) ? '(not a path)' : value;
  const servers = parseAddresses(value)?.map(({ server }) => server);
  return servers?.join(',') ?? '(not an address)';
}

/** `value` is text, as a user types it. The file keeps its comments. */
export async function set(
  context: Context,
  key: string,
  value: string,
  level: FileLevel = 'project',
): Promise<EffectiveSetting & { path: string }> {
  refuseSecretKey(key, 'a config file');
  const change = checkSettings(parseAssignment(key, value), configFileSchema);
  checkCredentials({ source: level, layer: change });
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
