import { relative, resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';

import type { ZodType } from 'zod';

import { openPlanRepository } from '../../actors/plan-repository.js';
import type { PlanWriter } from '../../actors/plan-writer.js';
import { checkNotLoosened } from '../../domain/access/loosening.js';
import { checkMayState } from '../../domain/access/setting-rights.js';
import { must } from '../../domain/collections.js';
import type { Profile } from '../../domain/gate/profiles.js';
import { Problem } from '../../domain/problem.js';
import type { PlanRecord } from '../../domain/records/plan.js';
import type { SessionRecord } from '../../domain/records/session.js';
import { layerOf, valueAt } from '../../domain/settings/keys.js';
import { checkLayer, mergeLayers } from '../../domain/settings/layers.js';
import {
  amendOptions,
  resolvePlanConfig,
  treeKeysIn,
  withoutReplaced,
  type PlanChoices,
  type PlanConfig,
  type PlanFiles,
} from '../../domain/settings/plan-config.js';
import { settingsSchema, type Layer } from '../../domain/settings/schema.js';
import type { ConfigFiles } from '../../services/config/config-files.js';
import { currentSettings, type Context } from '../context.js';
import { show as showProfile } from '../profiles.js';

const MAX_SETTINGS_MIB = 16;

export interface Amendment {
  settings?: Layer;
  /** Settings that go without saying, below those that were given. */
  implied?: Layer;
  profile?: string;
  hold?: boolean;
  /** Read the action's file again, since a retry often follows a fix there. */
  refreshAction?: boolean;
}

export function checkSettings(settings: Layer = {}, schema: ZodType = settingsSchema): Layer {
  checkLayer(settings, schema, 'the options');
  const json = JSON.stringify(settings);
  if (Buffer.byteLength(json) <= MAX_SETTINGS_MIB * 2 ** 20) return JSON.parse(json) as Layer;
  const message = `The options are over the limit of ${MAX_SETTINGS_MIB} MiB.`;
  throw new Problem('bad_input', message, 'For a long list of files, use --select or --tasks.');
}

/** The settings that were given for a plan on `repository`, checked and ready to be stored. */
export function acceptSettings(context: Context, repository: string | null, given?: Layer): Layer {
  const settings = checkSettings(given);
  if (context.caller) checkMayState(context.caller, settings);
  return placeTasks(context, repository, settings);
}

/** A user names the task list from their own folder, and settings name it from the repository's top. */
function placeTasks({ cwd }: Context, repository: string | null, settings: Layer): Layer {
  const given = valueAt(settings, 'scope.tasks');
  if (typeof given !== 'string') return settings;
  const path = resolve(cwd, given);
  const inside = repository !== null && path.startsWith(`${repository}/`);
  return mergeLayers(settings, layerOf('scope.tasks', inside ? relative(repository, path) : path));
}

/** Refuses a profile that is not there, before its name is stored. */
export async function checkProfile(
  context: Context,
  name: string | undefined,
): Promise<string | null> {
  return name === undefined ? null : (await showProfile(context, name)).name;
}

export async function defaultProfile(context: Context): Promise<Profile> {
  const { automation } = await currentSettings(context);
  return showProfile(context, automation.default_profile);
}

/** The config that these choices give on `repository`. A caller's may be no looser than its action's. */
export async function newConfig(
  context: Context,
  repository: string | null,
  choices: PlanChoices,
  session: SessionRecord | undefined,
): Promise<PlanConfig> {
  const files = await context.configFiles(repository ?? context.cwd).forPlan();
  const config = resolvePlanConfig(choices, files, session?.profile ?? null);
  if (!context.caller) return config;
  // A session's profile was judged against the default of its own repository.
  const inherited = session?.repository === repository ? session.profile : null;
  const plain = resolvePlanConfig(
    { ...choices, options: {}, chosen_profile: null },
    files,
    inherited,
  );
  checkNotLoosened(context.caller, plain, config);
  return config;
}

export async function actionChoice(
  files: ConfigFiles,
  name: string,
): Promise<PlanChoices['action']> {
  const action = await files.action(name);
  const { profile = null, allow = [], guide, read_only, human_approval_required, tier } = action;
  return {
    name: action.name,
    profile,
    allow,
    layer: action.settings,
    ...(guide && { guide: await files.guide(guide) }),
    ...(read_only && { read_only }),
    ...(human_approval_required && { human_approval_required }),
    ...(tier && { tier }),
  };
}

export function requireWorker({ settings }: PlanConfig): void {
  if (settings.workers.length > 0) return;
  throw new Problem(
    'bad_input',
    'The plan names no worker, so nothing would change its files.',
    "Give one with --command 'CMD {file}', --model NAME or --agent NAME, or under [[workers]].\n" +
      'For a default: agents config set automation.default_model anthropic/MODEL',
  );
}

/**
 * The plan's config with the amendment, over the config files as they are now. While the checkout
 * shows another branch, its files are not the plan's, and would drop or change its validations.
 */
export async function amendedConfig(
  context: Context,
  record: PlanRecord,
  sessionProfile: string | null,
  { settings, implied, profile, hold = record.status.config.hold, refreshAction }: Amendment,
): Promise<PlanConfig> {
  const [{ origin }, { config }] = [record, record.status];
  const opened = await openPlanRepository(context.services, record);
  const repository = opened.root;
  const [files, shown] = [context.configFiles(repository), await opened.currentRef()];
  const isOwn = origin === null || origin.ref === shown;
  let { action } = config;
  if (isOwn && refreshAction && action && files.hasAction(action.name)) {
    action = await actionChoice(files, action.name);
  }
  const change =
    (settings ?? implied) &&
    mergeLayers(implied ?? {}, acceptSettings(context, repository, settings));
  const options = change ? amendOptions(config.options, change) : config.options;
  const strategy = config.strategy && { strategy: withoutReplaced(config.strategy, change ?? {}) };
  const choices = {
    chosen_profile: profile ?? config.chosen_profile,
    options,
    action,
    hold,
    ...strategy,
  };
  const stated = isOwn ? await files.forPlan() : await withOwnProject(files, config);
  const amended = resolvePlanConfig(choices, stated, sessionProfile);
  if (!context.caller) return amended;
  const inherited = config.profile.source === 'session' ? config.profile.name : null;
  checkNotLoosened(
    context.caller,
    resolvePlanConfig({ ...config, action }, stated, inherited),
    amended,
  );
  return amended;
}

/** The user's own file belongs to no branch. */
async function withOwnProject(
  files: ConfigFiles,
  { levels, profiles }: PlanFiles,
): Promise<PlanFiles> {
  return {
    levels: [await files.level('user'), ...levels.filter(({ source }) => source !== 'user')],
    profiles,
  };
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
  if (!origin) return;
  const differs = (key: string): boolean =>
    !isDeepStrictEqual(valueAt(config.settings, key), valueAt(status.config.settings, key));
  if (differs('workers')) writer.write({ type: 'WORKERS_REPLACED', data: {} });
  // What is merged has not met these rules, so it goes through the queue again.
  if (['validations', 'scope.protect', 'steps'].some(differs)) rebuildHead(writer);
}

export function rebuildHead(writer: PlanWriter): void {
  writer.write({
    type: 'PLAN_REBASED',
    data: { base: must(writer.record.origin).base, anew: false },
  });
}
