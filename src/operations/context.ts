import type { Host } from '../actors/host.js';
import { findRepository } from '../actors/plan-repository.js';
import type { Residence } from '../actors/residence.js';
import type { Services } from '../actors/services.js';
import type { Caller } from '../domain/access/caller.js';
import { resolveSettings } from '../domain/settings/layers.js';
import type { Settings } from '../domain/settings/schema.js';
import type { NodeFolder } from '../services/cluster/node-folder.js';
import type { ConfigFiles } from '../services/config/config-files.js';
import type { Resources } from '../services/config/resources.js';
import type { Tokens } from '../services/config/tokens.js';
import type { Summaries } from '../services/journal/journal.js';
import type { BackgroundProcess } from '../services/machine/background.js';
import type { Takeovers } from '../services/workspace/takeovers.js';

/** What every operation is given. */
export interface Context {
  /** Who asks, where it is through a server. */
  caller?: Caller;
  /** Where this process is a server: what hosts the plans that are detached. */
  residence?: Residence;
  home: string;
  cwd: string;
  services: Services;
  /** Some of them, or some tools, are a program's own, which no other process would have. */
  hasOwnServices: boolean;
  host: Host;
  resources: Resources;
  tokens: Tokens;
  takeovers: Takeovers;
  configFiles(project: string): ConfigFiles;
  /** Whether a read of what is stored would first have to reach a server. */
  wouldConnect(): boolean;
  gitVersion(): Promise<string>;
  resumeInBackground(planId: string): BackgroundProcess;
  /** A folder for a node, and the services that work in it. */
  openNode(): Promise<{ folder: NodeFolder; services: Services }>;
}

/** All that an operation needs which reads only what the journal has cached. */
export interface ReadingContext {
  caller?: Caller;
  services: { journal: Summaries };
}

export async function currentRepository(context: Context): Promise<string | null> {
  return (await findRepository(context.services, context.cwd))?.root ?? null;
}

export async function currentConfigFiles(context: Context): Promise<ConfigFiles> {
  return context.configFiles((await currentRepository(context)) ?? context.cwd);
}

/** What the config files come to in this repository, before any action or plan adds to them. */
export async function settingsIn(context: Context, root: string): Promise<Settings> {
  return resolveSettings(await context.configFiles(root).levels());
}

export async function currentSettings(context: Context): Promise<Settings> {
  return settingsIn(context, (await currentRepository(context)) ?? context.cwd);
}
