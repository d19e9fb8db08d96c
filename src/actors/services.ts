import type { Logger } from 'pino';
import type { InspectionEvent } from 'xstate';

import type { Functions } from '../domain/functions.js';
import type { Whereabouts } from '../domain/gate/denylist.js';
import type { FairShare } from '../domain/scheduling/fair-share.js';
import type { Bus } from '../services/bus/bus.js';
import type { Cluster } from '../services/cluster/cluster.js';
import type { readEnvFiles } from '../services/config/env-files.js';
import type { readTasks } from '../services/config/task-list.js';
import type { Repository } from '../services/git/repository.js';
import type { scanImports } from '../services/imports/imports.js';
import type { Journal } from '../services/journal/journal.js';
import type { Cores } from '../services/machine/cores.js';
import type { Machine } from '../services/machine/machine.js';
import type { ConnectMcp, OfferTools } from '../services/mcp/mcp.js';
import type { MemoryProvider } from '../services/memory/provider.js';
import type { Models } from '../services/models/model.js';
import type { OpenOutsideAgent } from '../services/outside-agents/outside-agent.js';
import type { matchCode } from '../services/patterns/code-patterns.js';
import type { renderPrompt } from '../services/prompts/prompts.js';
import type { Registers } from '../services/registers/registers.js';
import type { Sandbox } from '../services/sandbox/sandbox.js';
import type { EnclosedPlace, Shell } from '../services/shell/shell.js';
import type { Tool } from '../services/tools/tool.js';
import type { Workspaces } from '../services/workspace/workspace.js';
import type { Fleet } from './vm/fleet.js';

/** All that actors may touch. `runtime.ts` chooses what stands behind each name. */
export interface Services {
  journal: Journal;
  bus: Bus;
  registers: Registers;
  /** Null where plans run embedded. */
  cluster(): Promise<Cluster | null>;
  /** The folder that the user is in. */
  cwd: string;
  shell: Shell;
  sandbox: Sandbox;
  vm: { hasImage: () => boolean; fleet: () => Promise<Fleet> };
  models: Models;
  memory(): Promise<MemoryProvider>;
  builtInTools(): Promise<readonly Tool[]>;
  /** Those of the program that has made the runtime. */
  functions: Functions;
  ownTools(): Promise<readonly Tool[]>;
  connectMcp: ConnectMcp;
  offerTools: OfferTools;
  openOutsideAgent: OpenOutsideAgent;
  renderPrompt: typeof renderPrompt;
  workspaces: Workspaces;
  machine: Machine;
  /** The time in milliseconds, for what outlasts plans. Facts, leases and time-outs keep the machine's. */
  now(): number;
  cores: Cores;
  /** The slots that a server's plans share. Elsewhere each plan has its own. */
  slots: FairShare | undefined;
  /** For a command that runs as the user would run it, in no workspace and no sandbox. */
  outside: Omit<EnclosedPlace, 'path'>;
  whereabouts: Omit<Whereabouts, 'root'>;
  scanImports: typeof scanImports;
  matchCode: typeof matchCode;
  readTasks: typeof readTasks;
  readEnvFiles: typeof readEnvFiles;
  openRepository(folder: string): Promise<Repository>;
  logger: Pick<Logger, 'debug' | 'info'> | undefined;
  inspect: ((event: InspectionEvent) => void) | undefined;
  onSecrets: ((secrets: [name: string, value: string][]) => void) | undefined;
}
