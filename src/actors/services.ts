import type { Logger } from 'pino';

import type { Whereabouts } from '../domain/gate/denylist.js';
import type { Bus } from '../services/bus/bus.js';
import type { readTasks } from '../services/config/task-list.js';
import type { Repository } from '../services/git/repository.js';
import type { scanImports } from '../services/imports/imports.js';
import type { Journal } from '../services/journal/journal.js';
import type { Cores } from '../services/machine/cores.js';
import type { Machine } from '../services/machine/machine.js';
import type { Sandbox } from '../services/sandbox/sandbox.js';
import type { EnclosedPlace, Shell } from '../services/shell/shell.js';
import type { WorkerFactory } from '../services/workers/workers.js';
import type { Workspaces } from '../services/workspace/workspace.js';

/** All that actors may touch. `runtime.ts` chooses what stands behind each name. */
export interface Services {
  journal: Journal;
  bus: Bus;
  shell: Shell;
  sandbox: Sandbox;
  worker: WorkerFactory;
  workspaces: Workspaces;
  machine: Machine;
  cores: Cores;
  /** For a command that runs as the user would run it, in no workspace and no sandbox. */
  outside: Omit<EnclosedPlace, 'path'>;
  whereabouts: Omit<Whereabouts, 'root'>;
  scanImports: typeof scanImports;
  readTasks: typeof readTasks;
  openRepository(folder: string): Promise<Repository>;
  logger: Pick<Logger, 'debug' | 'info'> | undefined;
}
