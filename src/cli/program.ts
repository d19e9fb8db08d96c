import type { Command } from 'commander';

import { addActionCommands } from './commands/action.js';
import { addCompletionCommands } from './commands/completion.js';
import { addConfigCommands } from './commands/config.js';
import { addEventCommands } from './commands/events.js';
import { addInspectCommand } from './commands/inspect.js';
import { addInvariantCommands } from './commands/invariant.js';
import { addMemoryCommands } from './commands/memory.js';
import { addNodeCommand } from './commands/node.js';
import { addPlanCommands } from './commands/plan.js';
import { addProfileCommands } from './commands/profile.js';
import { addProjectCommands } from './commands/project.js';
import { addResourceCommands } from './commands/resource.js';
import { addRunCommand } from './commands/run.js';
import { addSchemaCommands } from './commands/schema.js';
import { addServeCommands } from './commands/serve.js';
import { addSessionCommands } from './commands/session.js';
import { addTokenCommands } from './commands/token.js';
import { addTriggerCommands } from './commands/trigger.js';
import { addTrustCommands } from './commands/trust.js';
import { addVmCommands } from './commands/vm.js';
import { buildRoot } from './root.js';

const COMMANDS = [
  addRunCommand,
  addProjectCommands,
  addPlanCommands,
  addSessionCommands,
  addActionCommands,
  addInvariantCommands,
  addMemoryCommands,
  addProfileCommands,
  addTrustCommands,
  addTriggerCommands,
  addResourceCommands,
  addEventCommands,
  addConfigCommands,
  addSchemaCommands,
  addInspectCommand,
  addServeCommands,
  addTokenCommands,
  addNodeCommand,
  addVmCommands,
  addCompletionCommands,
];

export function buildProgram(): Command {
  const program = buildRoot();
  for (const add of COMMANDS) add(program);
  return program;
}
