import type { Host } from '../actors/host.js';
import type { Services } from '../actors/services.js';
import { Problem } from '../domain/problem.js';
import type { ConfigFiles } from '../services/config/config-files.js';
import type { Resources } from '../services/config/resources.js';
import type { Repository } from '../services/git/repository.js';
import type { Summaries } from '../services/journal/journal.js';
import type { BackgroundProcess } from '../services/machine/background.js';
import type { Takeovers } from '../services/workspace/takeovers.js';

/** What every operation is given. */
export interface Context {
  home: string;
  cwd: string;
  services: Services;
  host: Host;
  resources: Resources;
  takeovers: Takeovers;
  configFiles(project: string): ConfigFiles;
  gitVersion(): Promise<string>;
  resumeInBackground(planId: string): BackgroundProcess;
}

/** All that an operation needs which reads only what the journal has cached. */
export interface ReadingContext {
  services: { journal: Summaries };
}

/** The repository that holds `folder`, or null if none does. */
export async function findRepository(
  { services }: Context,
  folder: string,
): Promise<Repository | null> {
  try {
    return await services.openRepository(folder);
  } catch (error) {
    if (error instanceof Problem && error.code === 'bad_input') return null;
    throw error;
  }
}

export async function currentRepository(context: Context): Promise<string | null> {
  return (await findRepository(context, context.cwd))?.root ?? null;
}

export async function currentConfigFiles(context: Context): Promise<ConfigFiles> {
  return context.configFiles((await currentRepository(context)) ?? context.cwd);
}
