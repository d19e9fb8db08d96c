import {
  profileNames,
  resolveProfile,
  type CustomProfile,
  type Profile,
} from '../domain/gate/profiles.js';
import { resolveSettings } from '../domain/settings/layers.js';
import { currentConfigFiles, type Context } from './context.js';

/** The built-in profiles, and then the project's own. */
export async function list(context: Context): Promise<Profile[]> {
  const { custom, every } = await read(context);
  return profileNames(custom).map((name) => resolveProfile(name, custom, every));
}

export async function show(context: Context, name: string): Promise<Profile> {
  const { custom, every } = await read(context);
  return resolveProfile(name, custom, every);
}

async function read(context: Context): Promise<{ custom: CustomProfile[]; every: number }> {
  const { levels, profiles } = await (await currentConfigFiles(context)).forPlan();
  return { custom: profiles, every: resolveSettings(levels).automation.checkpoint_every };
}
