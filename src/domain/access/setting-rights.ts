import { isTable } from '../settings/keys.js';
import type { Layer } from '../settings/schema.js';
import { requireRights, type Caller, type Right } from './caller.js';

const each = (rights: Right[], ...keys: string[]): [string, Right[]][] =>
  keys.map((key) => [key, rights]);

/** What it takes to state a setting, or any of a table. Whether it loosens anything is judged apart. */
const NEEDS = new Map([
  ...each(
    [],
    ...['execution.max_parallel_subplans', 'execution.fail_fast', 'execution.max_children'],
    ...['execution.subplan_timeout_seconds', 'guards.budget', 'guards.tool_limits'],
    ...['guards.denylist.tools', 'guards.denylist.commands', 'guards.denylist.file_patterns'],
    ...['scope.exclude', 'scope.protect', 'scope.order', 'scope.files_per_leaf'],
    ...['scope.max_cycle_files', 'apply.commits', 'vm.use'],
  ),
  // A model or an agent has a shell, so to choose one is to choose commands.
  ...each(
    ['commands'],
    ...['workers', 'validations', 'invariants', 'steps', 'scope.select', 'scope.done_when'],
    ...['workspace.setup', 'automation.default_model', 'strategy.model', 'strategy.notes'],
  ),
  ...each(
    ['paths'],
    ...['scope.include', 'scope.tasks', 'scope.outputs', 'scope.write', 'scope.one_leaf'],
    ...['workspace.dependencies', 'workspace.caches', 'apply.branch', 'apply.split'],
  ),
  ...each(
    ['loosen'],
    ...['guards.denylist.lift', 'guards.by_path', 'guards.by_tool', 'prevention', 'reflection'],
    ...['automation.default_profile', 'automation.checkpoint_every', 'workspace.overlay'],
    ...['execution.memory_per_leaf_mb', 'strategy.tools', 'strategy.operations'],
    ...['automation.preferred_level', 'trust'],
  ),
]);

/** The rest reaches past the sandbox or to the server's keys. So may a setting that is added later. */
const OTHERWISE: Right[] = ['commands', 'paths', 'loosen'];

export function checkMayState(caller: Caller | undefined, layer: Layer, prefix = ''): void {
  for (const [name, value] of Object.entries(layer)) {
    const key = prefix + name;
    const hasRulesBelow = [...NEEDS.keys()].some((other) => other.startsWith(`${key}.`));
    if (hasRulesBelow && isTable(value)) checkMayState(caller, value, `${key}.`);
    else requireRights(caller, NEEDS.get(key) ?? OTHERWISE, `set ${key}`);
  }
}
