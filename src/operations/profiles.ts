import { profileNames, resolveProfile, type Profile } from '../domain/gate/profiles.js';
import { resolveSettings } from '../domain/settings/layers.js';
import { currentConfigFiles, type Context } from './context.js';

/** The built-in profiles, and then the project's own. */
export async function list(context: Context): Promise<Profile[]> {
  const custom = await (await currentConfigFiles(context)).profiles();
  return Promise.all(profileNames(custom).map((name) => show(context, name)));
}

export async function show(context: Context, name: string): Promise<Profile> {
  const files = await currentConfigFiles(context);
  const { checkpoint_every } = resolveSettings(await files.levels()).automation;
  return resolveProfile(name, await files.profiles(), checkpoint_every);
}
