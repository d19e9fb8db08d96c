// Keys, JWTs and certificates that are made for one test, and go with its folder.
import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { nkeys } from 'nats';

const NO_LIMITS = { subs: -1, data: -1, payload: -1 };
const ACCOUNT_LIMITS = { ...NO_LIMITS, conn: -1, imports: -1, exports: -1, wildcards: true };

const base64url = (value) => Buffer.from(value).toString('base64url');

function jwt(issuer, subject, nats, more) {
  const header = { typ: 'JWT', alg: 'ed25519-nkey' };
  const claims = {
    ...{ iat: Math.floor(Date.now() / 1000) - 60, name: nats.type, ...more },
    ...{ iss: issuer.getPublicKey(), sub: subject.getPublicKey(), nats: { ...nats, version: 2 } },
  };
  const signed = [header, claims].map((part) => base64url(JSON.stringify(part))).join('.');
  return `${signed}.${base64url(issuer.sign(Buffer.from(signed)))}`;
}

/** A server's `config` for operator mode, and `creds`, which makes a new user's file text. */
export function operatorMode() {
  const operator = nkeys.createOperator();
  const [system, account] = [nkeys.createAccount(), nkeys.createAccount()];
  const preload = (keys, storage) =>
    `${keys.getPublicKey()}: "${jwt(operator, keys, { type: 'account', limits: { ...ACCOUNT_LIMITS, ...storage } })}"`;
  const config = `
    operator: "${jwt(operator, operator, { type: 'operator' })}"
    system_account: ${system.getPublicKey()}
    resolver: MEMORY
    resolver_preload {
      ${preload(system)}
      ${preload(account, { mem_storage: -1, disk_storage: -1, streams: -1, consumer: -1 })}
    }`;
  const creds = ({ issuer = account, ...claims } = {}) => {
    const user = nkeys.createUser();
    const seed = Buffer.from(user.getSeed()).toString();
    const block = (name, body) => `-----BEGIN ${name}-----\n${body}\n------END ${name}------\n`;
    const token = jwt(issuer, user, { type: 'user', ...NO_LIMITS }, claims);
    return { seed, text: `${block('NATS USER JWT', token)}\n${block('USER NKEY SEED', seed)}` };
  };
  return { config, creds };
}

/** A private CA in `folder`. `issue` gives the paths of a new certificate and of its key. */
export function certificateAuthority(folder, name) {
  const make = (own, ...args) => {
    const [cert, key] = [join(folder, `${own}.pem`), join(folder, `${own}.key`)];
    const request = `req -x509 -config /dev/null -nodes -days 2 -subj /CN=${own}`;
    const curve = '-newkey ec -pkeyopt ec_paramgen_curve:prime256v1';
    const words = [...`${request} ${curve}`.split(' '), '-out', cert, '-keyout', key, ...args];
    execFileSync('openssl', words, { stdio: 'pipe' });
    return { cert, key };
  };
  const { cert, key } = make(name, '-addext', 'basicConstraints=critical,CA:TRUE');
  const issue = (own, altName = `DNS:${own}.invalid`) =>
    make(own, '-CA', cert, '-CAkey', key, '-addext', `subjectAltName=${altName}`);
  return { cert, issue };
}

/** With `clientCa`, the server wants a certificate of each client. */
export function tlsConfig({ cert, key }, clientCa) {
  const verify = clientCa ? `, ca_file: "${clientCa}", verify: true` : '';
  return `tls { cert_file: "${cert}", key_file: "${key}", timeout: 10 ${verify} }`;
}

export function saved(folder, name, text) {
  writeFileSync(join(folder, name), text);
  return join(folder, name);
}

/** The server config that docs/cluster-access.md gives, with each user's password filled in. */
export function documentedConfig(passwordOf) {
  const page = readFileSync(new URL('../../docs/cluster-access.md', import.meta.url), 'utf8');
  const [, config] = /^```conf\n(.*?)^```/ms.exec(page);
  return config.replace(/\$(\w+)_PASSWORD/g, (_, user) => `"${passwordOf(user.toLowerCase())}"`);
}
