import { z } from 'zod';

import { Problem } from '../problem.js';
import { table, text } from './fields.js';

export const ADDRESS_FORM = 'nats://HOST:PORT or tls://HOST:PORT';

/** What a key file holds, pasted where its path belongs. */
const KEY_TEXT = /\n|-----|^S[A-Z2-7]{57}$/;
export const isKeyText = (value: string): boolean => KEY_TEXT.test(value);

const file = text
  .refine((path) => !isKeyText(path), 'must be the path of a file, not its text')
  .meta({ not: { pattern: KEY_TEXT.source } });

/** It is no setting of a plan: it says where plans are kept. A secret has no key here. */
export const natsSchema = table({
  url: z
    .string()
    .regex(/^[^@]*$/, 'must hold no password or token: put that in NATS_PASSWORD or NATS_TOKEN')
    .refine((list) => parseAddresses(list) !== null, `must be ${ADDRESS_FORM}`)
    .optional()
    .describe('The servers, with commas between them. Without any, plans run embedded.'),
  user: text.optional().describe('Who logs in. The password is in `NATS_PASSWORD`.'),
  credentials: file.optional().describe('A `.creds` file.'),
  tls_ca: file.optional().describe('The certificate that the server’s has to be signed by.'),
  tls_cert: file.optional().describe('This machine’s certificate, if the server wants one.'),
  tls_key: file.optional().describe('The file with its key.'),
  replicas: z
    .int()
    .min(1)
    .max(5)
    .optional()
    .describe('Copies of each stream, as it is first made: 3 on a cluster of servers, else 1.'),
  lease_seconds: z
    .number()
    .min(1)
    .max(3600)
    .default(30)
    .describe('A host or a node that is silent for this long loses its work to another.'),
});
export type NatsSettings = z.infer<typeof natsSchema>;

/** The variables that override them. The `nats` command reads the same. */
export const NATS_VARIABLES = {
  url: 'NATS_URL',
  user: 'NATS_USER',
  credentials: 'NATS_CREDS',
  tls_ca: 'NATS_CA',
  tls_cert: 'NATS_CERT',
  tls_key: 'NATS_KEY',
} as const;

export const NATS_FILES = ['credentials', 'tls_ca', 'tls_cert', 'tls_key'] as const;

/** All that it takes to reach a cluster. It is never stored or sent. */
export interface NatsAccess extends Omit<NatsSettings, 'url'> {
  servers: string[];
  password?: string;
  token?: string;
}

export interface ServerAddress {
  /** Without the login, so it may be shown. */
  server: string;
  name: string;
  secret: string;
}

/** Null if one is bad. Then no part may be shown: a stray `/` or `,` makes a host of a password. */
export function parseAddresses(list: string): ServerAddress[] | null {
  const entries = list.split(/[\s,]+/).filter(Boolean);
  const isCutLogin = (entry: string): boolean => entry.includes('@') && !entry.includes('://');
  if (entries.slice(1).some(isCutLogin)) return null;
  const addresses = entries.map(parseAddress);
  return addresses.every((address) => address !== null) ? addresses : null;
}

function parseAddress(entry: string): ServerAddress | null {
  try {
    const url = new URL(entry.includes('://') ? entry : `nats://${entry}`);
    const server = `${url.protocol}//${url.host}`;
    const isBare = url.pathname.length <= 1 && !/[?#]/.test(entry);
    if (!isBare || !/^(nats|tls):\/\/([\w.-]+|\[.+\])(:\d+)?$/.test(server)) return null;
    const [name, secret] = [decodeURIComponent(url.username), decodeURIComponent(url.password)];
    return { server, name, secret };
  } catch {
    return null;
  }
}

/** The nearest valid key would be no help to someone who looks for the password's. */
export function refuseSecretKey(key: string, origin: string): void {
  if (!/^nats\.(pass(word)?|token)$/.test(key)) return;
  const variable = key.endsWith('token') ? 'NATS_TOKEN' : 'NATS_PASSWORD';
  const message = `"${key}" cannot be set in ${origin}: no secret is kept there.`;
  throw new Problem('bad_input', message, `Set ${variable} instead.`);
}
