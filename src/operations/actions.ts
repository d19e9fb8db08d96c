import type { Layer } from '../domain/settings/schema.js';
import type { Action } from '../services/config/config-files.js';
import { currentConfigFiles, currentRepository, type Context } from './context.js';
import { acceptSettings, checkProfile } from './plans/configuring.js';

export interface ActionOptions {
  description?: string;
  profile?: string;
  settings?: Layer;
}

export async function create(
  context: Context,
  name: string,
  { description, profile, settings }: ActionOptions = {},
): Promise<Action> {
  const header = { description, profile: (await checkProfile(context, profile)) ?? undefined };
  const layer = acceptSettings(context, await currentRepository(context), settings);
  return (await currentConfigFiles(context)).createAction(name, header, layer);
}

export async function list(context: Context): Promise<Action[]> {
  const files = await currentConfigFiles(context);
  return Promise.all(files.actionNames().map((name) => files.action(name)));
}

export async function show(context: Context, name: string): Promise<Action> {
  return (await currentConfigFiles(context)).action(name);
}
