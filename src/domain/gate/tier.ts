import { z } from 'zod';

import type { PlanConfig } from '../settings/plan-config.js';
import type { SandboxStatus } from '../settings/sandbox.js';
import { domainSchema, levelSchema, type TrustLevel } from '../trust/levels.js';

/** What a tool or a worker needs. */
export const needSchema = z.enum(['in-process', 'sandbox', 'server']);
export type Need = z.infer<typeof needSchema>;

/** Where an action runs. `host` is a process with nothing around it. */
export const tierSchema = z.enum([...needSchema.options, 'vm', 'host']);
export type Tier = z.infer<typeof tierSchema>;

export const tierChoiceSchema = z.object({
  /** A tool, or a kind of worker. */
  subject: z.string(),
  domain: domainSchema,
  trust: levelSchema,
  tier: tierSchema,
  reason: z.string(),
});
export type TierChoice = z.infer<typeof tierChoiceSchema>;

type Placing = Pick<TierChoice, 'tier' | 'reason'>;

const FIXED: Record<Exclude<Need, 'sandbox'>, Placing> = {
  'in-process': { tier: 'in-process', reason: 'It starts no process of its own.' },
  server: { tier: 'server', reason: 'It runs on its MCP server.' },
};

/** A tool or a kind of worker, and who sets it going. */
interface Task {
  subject: string;
  need: Need;
  isLastLevel: boolean;
  isStrategist: boolean;
}

/** What the machine has, and what the plan asks for. */
interface Means {
  sandbox: SandboxStatus;
  hasImage: boolean;
  config: Pick<PlanConfig, 'action' | 'settings'>;
}

const PROXIED_FILE_TOOLS = ['file_read', 'file_write', 'file_edit'];

/** The processes that trust does not send to a VM. */
const SPARED: Partial<Record<string, string>> = {
  'command worker': 'You chose its command, so it gets a VM only on demand.',
  'agent worker': 'An outside agent is a program of this machine, which a VM does not have.',
  git_commit: "It runs no command of the agent's, and a VM has no .git.",
};

const LACKS: Record<SandboxStatus, string> = {
  on: '',
  off: ' The sandbox is turned off.',
  unavailable: ' No sandbox works on this machine.',
};

/** Why all of a plan's commands have to run in a VM, if they do. */
export function demandForVm({ action, settings }: Means['config']): string | null {
  if (action?.tier === 'vm') return `The action ${action.name} demands a VM.`;
  return settings.vm.use === 'always' ? 'The setting vm.use demands a VM.' : null;
}

/** The task and the trust can call for more than the usual enclosure, and never for less. */
export function resolveTier(task: Task, trust: TrustLevel, means: Means): Placing {
  const { subject, need } = task;
  const [{ sandbox, hasImage, config }, demand] = [means, demandForVm(means.config)];
  if (demand && PROXIED_FILE_TOOLS.includes(subject)) return placeFileTool(task, demand, hasImage);
  if (need !== 'sandbox') return FIXED[need];
  if (demand && subject !== 'git_commit') return { tier: 'vm', reason: demand };
  const wanted = trust === 'OBSERVE' || trust === 'SUGGEST' ? 'strongest' : 'usual';
  const byTrust = `At ${trust}, a process gets the ${wanted} enclosure here.`;
  const isVmDue = demand !== null || (hasImage && wanted === 'strongest');
  const exception =
    SPARED[subject] ?? (config.settings.vm.use === 'demanded' && 'By vm.use, trust selects no VM.');
  if (isVmDue && !exception) return { tier: 'vm', reason: byTrust };
  return {
    tier: sandbox === 'on' ? 'sandbox' : 'host',
    reason: `${isVmDue ? exception : byTrust}${LACKS[sandbox]}`,
  };
}

function placeFileTool(
  { isLastLevel, isStrategist }: Task,
  demand: string,
  hasImage: boolean,
): Placing {
  const [exception] = [
    isLastLevel && 'A level-2 sub-agent never gets a VM.',
    isStrategist && FIXED['in-process'].reason,
    !hasImage && `${demand} No image is built, and this tool is safe without one.`,
  ].filter((one) => one !== false);
  return exception ? { tier: 'in-process', reason: exception } : { tier: 'vm', reason: demand };
}
