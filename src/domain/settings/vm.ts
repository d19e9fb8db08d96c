import { z } from 'zod';

import { Problem } from '../problem.js';
import { named, seconds, table, url, variableName } from './fields.js';

const file = z.string().regex(/^(\/|~\/)/, 'must start with / or ~/');
/** Node's timers overflow after 24 days. */
const MAX_IDLE_MINUTES = 30_000;

const credentialsSchema = z
  .strictObject({
    deploy_keys: z.array(file).default([]).describe('Private keys, which ssh in the guest offers.'),
    git_config: file.optional().describe('A file that git in the guest reads as its config.'),
    npm_token_env: variableName.optional().describe('The variable that holds a token for npm.'),
    npm_registry: url.optional().describe('The address of the registry that the token is for.'),
    variables: z.array(variableName).default([]).describe('Variables that every command gets.'),
  })
  .refine((one) => one.npm_token_env === undefined || one.npm_registry !== undefined, {
    path: ['npm_registry'],
    error: 'a token needs this, which `npm config get registry` prints',
  })
  .meta({ dependencies: { npm_token_env: ['npm_registry'] } });
export type CredentialNames = z.infer<typeof credentialsSchema>;

/** From the least use of VMs to the most. */
export const VM_USES = ['demanded', 'auto', 'always'] as const;

export const vmSchema = table({
  use: z
    .enum(VM_USES)
    .default('auto')
    .describe('What selects the VM: an action alone, trust too, or this for every command.'),
  space_mb: z.int().min(64).max(1_048_576).default(2048).describe('The disk of each user’s VM.'),
  memory_mb: z.int().min(128).max(262_144).default(512).describe('Its memory.'),
  cores: z.int().min(1).max(64).default(1).describe('Its cores.'),
  accelerator: z
    .enum(['auto', 'software'])
    .default('auto')
    .describe('With `auto`, KVM where a probe shows that it works.'),
  idle_minutes: z
    .number()
    .min(0)
    .max(MAX_IDLE_MINUTES)
    .default(15)
    .describe('Then an idle VM is snapshotted and stopped. `VM_SESSION_TTL_MINUTES` overrides it.'),
  warm_pool_size: z
    .int()
    .min(0)
    .max(1000)
    .default(0)
    .describe(
      'The VMs of so many recent users stay ready. Only your own config and `VM_WARM_POOL_SIZE` count.',
    ),
  wait_seconds: seconds.default(300).describe('How long a command waits for its VM.'),
  credentials: named(credentialsSchema).describe(
    'What each user’s VM is given. Only your own config may have it.',
  ),
}).describe('The virtual machine, for commands that are trusted least.');
export type VmSettings = z.infer<typeof vmSchema>;

const VARIABLES = [
  ['VM_SESSION_TTL_MINUTES', 'idle_minutes'],
  ['VM_WARM_POOL_SIZE', 'warm_pool_size'],
] as const;

/** The settings that the environment of the VMs' own process overrides. */
export function vmSettingsIn(env: Record<string, string | undefined>): Partial<VmSettings> {
  const stated = VARIABLES.filter(([name]) => env[name]?.trim()).map(([name, key]) => {
    const { data, error } = vmSchema.unwrap().shape[key].safeParse(Number(env[name]));
    if (!error) return [key, data] as const;
    const message = `Bad value for ${name}: ${error.issues[0]?.message}.`;
    throw new Problem('bad_input', message, `Set it as you would vm.${key}, or unset it.`);
  });
  return Object.fromEntries(stated);
}
