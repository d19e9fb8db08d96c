import { z } from 'zod';

import { table, text } from './fields.js';

/** It is no setting of a plan: it says where plans are kept. A secret has no key here. */
export const natsSchema = table({
  url: z
    .string()
    .regex(/^[^@]*$/, 'must hold no password or token: put that in NATS_PASSWORD or NATS_TOKEN')
    .optional()
    .describe('The servers, with commas between them. Without any, plans run embedded.'),
  user: text.optional().describe('Who logs in. The password is in `NATS_PASSWORD`.'),
  credentials: text.optional().describe('A `.creds` file.'),
  tls_ca: text.optional().describe('The certificate that the server’s has to be signed by.'),
  tls_cert: text.optional().describe('This machine’s certificate, if the server wants one.'),
  tls_key: text.optional().describe('The file with its key.'),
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
