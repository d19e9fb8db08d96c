import { homedir } from 'node:os';
import { dirname, resolve } from 'node:path';

import { Problem } from '../../domain/problem.js';
import { checkLayer } from '../../domain/settings/layers.js';
import {
  NATS_FILES,
  NATS_VARIABLES,
  natsSchema,
  type NatsAccess,
  type NatsSettings,
} from '../../domain/settings/nats.js';
import { configFileSchema, type Layer } from '../../domain/settings/schema.js';
import { readToml } from './toml.js';

/** How to reach the cluster that these config files and the environment name, if they name one. */
export async function readNatsAccess(
  files: readonly string[],
  env: NodeJS.ProcessEnv,
): Promise<NatsAccess | null> {
  const stated: Layer = {};
  for (const file of files) {
    const { nats = {} } = (await readToml(file)) ?? {};
    checkLayer({ nats }, configFileSchema, file);
    Object.assign(stated, withFullPaths(nats as Layer, dirname(file), env));
  }
  const settings: NatsSettings = natsSchema.parse(stated);
  for (const [key, variable] of Object.entries(NATS_VARIABLES)) {
    const value = env[variable];
    if (value) settings[key as keyof typeof NATS_VARIABLES] = value;
  }
  const { url = '', ...rest } = settings;
  const urls = url
    .split(/[\s,]+/)
    .filter(Boolean)
    .map(parseUrl);
  if (urls.length === 0) return null;
  const { username = '', password = '' } = urls.find((one) => one.username) ?? {};
  const [name, secret] = [decodeURIComponent(username), decodeURIComponent(password)];
  return {
    ...rest,
    servers: urls.map(({ protocol, host }) => `${protocol}//${host}`),
    user: secret ? name : rest.user,
    password: secret || env.NATS_PASSWORD || undefined,
    token: (secret ? '' : name) || env.NATS_TOKEN || undefined,
  };
}

function withFullPaths(nats: Layer, folder: string, env: NodeJS.ProcessEnv): Layer {
  const full = (path: string): string =>
    resolve(
      folder,
      path.replace(/^~(?=\/)/, () => env.HOME ?? homedir()),
    );
  const named = NATS_FILES.filter((key) => key in nats);
  return { ...nats, ...Object.fromEntries(named.map((key) => [key, full(nats[key] as string)])) };
}

function parseUrl(text: string): URL {
  const whole = text.includes('://') ? text : `nats://${text}`;
  const url = URL.canParse(whole) ? new URL(whole) : null;
  const isEscaped = !/%(?![0-9a-f]{2})/i.test(whole);
  if (url?.hostname && isEscaped && ['nats:', 'tls:'].includes(url.protocol)) return url;
  throw new Problem(
    'bad_input',
    `"${text.replace(/[^/]*\S*@/, '')}" is not the address of a NATS server.`,
    'Write nats://HOST:PORT or tls://HOST:PORT in NATS_URL, or in `url` under [nats].',
  );
}
