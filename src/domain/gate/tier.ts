import { z } from 'zod';

import type { SandboxStatus } from '../settings/sandbox.js';
import { domainSchema, levelSchema, type TrustLevel } from '../trust/levels.js';

/** What a tool or a worker needs. */
export const needSchema = z.enum(['in-process', 'sandbox', 'server']);
export type Need = z.infer<typeof needSchema>;

/** Where an action runs. `host` is a process with nothing around it. */
const tierSchema = z.enum([...needSchema.options, 'host']);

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

/** The weakest and the strongest enclosure that a machine has for a process. A stronger tier goes here. */
const ENCLOSURES: Record<SandboxStatus, { usual: Placing['tier']; strongest: Placing['tier'] }> = {
  on: { usual: 'sandbox', strongest: 'sandbox' },
  off: { usual: 'host', strongest: 'host' },
  unavailable: { usual: 'host', strongest: 'host' },
};

const LACKS: Record<SandboxStatus, string> = {
  on: '',
  off: ' The sandbox is turned off.',
  unavailable: ' No sandbox works on this machine.',
};

/** Trust can call for more than the usual enclosure, and never for less. */
export function resolveTier(need: Need, trust: TrustLevel, sandbox: SandboxStatus): Placing {
  if (need !== 'sandbox') return FIXED[need];
  const wanted = trust === 'OBSERVE' || trust === 'SUGGEST' ? 'strongest' : 'usual';
  return {
    tier: ENCLOSURES[sandbox][wanted],
    reason: `At ${trust}, a process gets the ${wanted} enclosure here.${LACKS[sandbox]}`,
  };
}
