import { createPrivateKey, X509Certificate } from 'node:crypto';
import { isIP } from 'node:net';
import { homedir } from 'node:os';
import { dirname, resolve } from 'node:path';

import { Problem } from '../../domain/problem.js';
import { checkLayer } from '../../domain/settings/layers.js';
import {
  ADDRESS_FORM,
  isKeyText,
  NATS_FILES,
  NATS_VARIABLES,
  natsSchema,
  parseAddresses,
  refuseSecretKey,
  type NatsAccess,
  type NatsSettings,
  type ServerAddress,
} from '../../domain/settings/nats.js';
import { configFileSchema, type Layer } from '../../domain/settings/schema.js';
import { readText } from './text-file.js';
import { readToml } from './toml.js';

type FileKey = (typeof NATS_FILES)[number];
type Login = Pick<NatsAccess, 'user' | 'password' | 'token'>;

const CONTENTS: Record<FileKey, string> = {
  credentials: 'a user’s JWT and seed, as `nsc generate creds` writes them',
  tls_ca: 'a certificate in PEM',
  tls_cert: 'a certificate in PEM',
  tls_key: 'the key of the client certificate, in PEM and with no passphrase',
};

/** How to reach the cluster that these config files and the environment name, if they name one. */
export async function readNatsAccess(
  files: readonly string[],
  env: NodeJS.ProcessEnv,
): Promise<NatsAccess | null> {
  const stated: Layer = {};
  for (const file of files)
    Object.assign(stated, withFullPaths(await natsTableIn(file), dirname(file), env));
  const settings: NatsSettings = natsSchema.parse(stated);
  for (const [key, variable] of Object.entries(NATS_VARIABLES)) {
    const value = env[variable];
    if (value) settings[key as keyof typeof NATS_VARIABLES] = value;
  }
  const { url = '', user, ...rest } = settings;
  const addresses = parseAddresses(url);
  if (!addresses) {
    throw new Problem(
      'bad_input',
      'NATS_URL is not the address of a NATS server. It is not shown, as it may hold a password.',
      `Write ${ADDRESS_FORM}, with commas between servers. Percent-encode a password in it, or put that in NATS_PASSWORD.`,
    );
  }
  if (addresses.length === 0) return null;
  const servers = addresses.map(({ server }) => server);
  return { ...rest, servers, ...loginOf(addresses, user, env) };
}

/** A `[NATS]` is checked too, so that it is refused and does not mean embedded. */
async function natsTableIn(file: string): Promise<Layer> {
  const tables = Object.entries((await readToml(file)) ?? {});
  const layer = Object.fromEntries(tables.filter(([name]) => /^\W*nats\W*$/i.test(name)));
  const nats = (layer.nats ?? {}) as Layer;
  for (const key of Object.keys(nats)) refuseSecretKey(`nats.${key}`, file);
  checkLayer(layer, configFileSchema, file);
  return nats;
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

/** A login in an address comes first. A name alone there is a token, unless it has a password. */
function loginOf(
  addresses: readonly ServerAddress[],
  user: string | undefined,
  env: NodeJS.ProcessEnv,
): Login {
  const { name, secret } = addresses.find((one) => one.name || one.secret) ?? {};
  const password = secret || env.NATS_PASSWORD || undefined;
  if (secret) return { user: name || user, password };
  if (name) return password ? { user: name, password } : { token: name };
  return env.NATS_TOKEN ? { token: env.NATS_TOKEN } : { user, password };
}

/** Each is checked here, since what the client says of a bad one names no file. */
export async function readLoginFiles(
  access: NatsAccess,
  checkCreds: (text: string) => unknown,
): Promise<Record<'creds' | 'ca' | 'cert' | 'key', string | undefined>> {
  if (!access.tls_cert !== !access.tls_key) {
    const message = 'A client certificate for NATS and its key go together, and only one is set.';
    const hint = 'Set both NATS_CERT and NATS_KEY, or `tls_cert` and `tls_key` under [nats].';
    throw new Problem('bad_input', message, hint);
  }
  const creds = await readLoginFile(access, 'credentials', checkCreds);
  const ca = await readLoginFile(access, 'tls_ca', (text) => new X509Certificate(text));
  const cert = await readLoginFile(access, 'tls_cert', (text) => new X509Certificate(text));
  const key = await readLoginFile(access, 'tls_key', (text) =>
    new X509Certificate(cert ?? '').checkPrivateKey(createPrivateKey(text)),
  );
  return { creds, ca, cert, key };
}

async function readLoginFile(
  access: NatsAccess,
  key: FileKey,
  check: (text: string) => unknown,
): Promise<string | undefined> {
  const [path, variable] = [access[key], NATS_VARIABLES[key]];
  if (path === undefined) return undefined;
  const hint = `Set ${variable}, or \`${key}\` under [nats], to the path of a file with ${CONTENTS[key]}.`;
  if (isKeyText(path))
    throw new Problem('bad_input', `${variable} holds the text of a file, not its path.`, hint);
  const saved = await readText(path);
  if (saved === null)
    throw new Problem('bad_input', `${path} is needed to reach NATS, and does not exist.`, hint);
  // The client reads credentials only with Unix line ends, the last one included.
  const text = `${saved.replaceAll('\r\n', '\n')}\n`;
  try {
    if (check(text)) return text;
  } catch {
    // A parser's own words may quote the key.
  }
  throw new Problem('bad_input', `${path} does not hold ${CONTENTS[key]}.`, hint);
}

/** The names to look for in a certificate. For an IP address, the client asks about `localhost`. */
export function namesToCheck(servers: readonly string[], asked: string): string[] {
  const hosts = servers.map((server) => new URL(server).hostname.replace(/^\[|\]$/g, ''));
  const meant = hosts.filter((host) => isIP(host) || host === asked);
  return asked === 'localhost' && meant.length > 0 ? meant : [asked];
}
