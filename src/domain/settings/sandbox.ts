import { z } from 'zod';

import { table } from './fields.js';

const paths = z.array(z.string().regex(/^(\/|~\/|~$)/, 'must start with / or ~/')).default([]);
const name = z.string().regex(/^[A-Za-z_]\w*\*?$/, 'must be a name, such as API_URL or AWS_*');

export const sandboxSchema = table({
  mode: z
    .enum(['auto', 'none'])
    .default('auto')
    .describe('With `auto`, commands run in a sandbox where the system has one.'),
  network: z
    .boolean()
    .default(false)
    .describe('Commands share this machine’s network, its loopback included.'),
  read: paths.describe('More files and folders that commands may read.'),
  env: z
    .array(name)
    .default([])
    .describe('More of your variables that commands get. A name may end in `*`.'),
  cache: paths.describe('Folders that commands may write, and that outlast them.'),
});
export type SandboxSettings = z.infer<typeof sandboxSchema>;

/** `off` is the user's choice, and `unavailable` is the machine's. */
export type SandboxStatus = 'on' | 'off' | 'unavailable';

/** Matches these names of variables, each of which may end in `*`. */
export function namePattern(names: readonly string[]): RegExp {
  return new RegExp(`^(${names.join('|').replaceAll('*', '.*')})$`);
}
