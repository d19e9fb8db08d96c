import { readFileSync, statSync } from 'node:fs';
import { homedir } from 'node:os';

import { messageOf } from '../../domain/problem.js';
import type { CredentialNames } from '../../domain/settings/vm.js';
import { VmUnavailable } from '../../domain/vm.js';
import { singleQuote } from '../../domain/wording.js';
import type { GuestWrite } from './provider.js';

/** It is in the guest's memory, and so in snapshots but on no disk. The image has links to it. */
const FOLDER = '/run/credentials';
const MAX_FILE_KIB = 128;
const HINT = 'Provide it, or take it out of [vm.credentials] in your own config.toml.';

/** Shell code that gives a command its user's variables. */
export const TAKE_CREDENTIALS = `. ${FOLDER}/variables;`;

export interface Credentials {
  /** What puts them into a guest. */
  writes: GuestWrite[];
  /** What no log or model may see. */
  secrets: [name: string, value: string][];
}

export function readCredentials(
  names: CredentialNames | undefined,
  env: NodeJS.ProcessEnv,
): Credentials {
  const valueOf = (name: string): [string, string] => {
    const value = env[name];
    if (value) return [name, value];
    throw new VmUnavailable(`The variable ${name}, a credential of the VM, is not set.`, HINT);
  };
  const read = (path: string): Buffer => readFile(path.replace(/^~/, () => env.HOME ?? homedir()));
  const keys = (names?.deploy_keys ?? []).map((path, at) => [`key-${at}`, read(path)] as const);
  const variables = (names?.variables ?? []).map(valueOf);
  const token = names?.npm_token_env === undefined ? undefined : valueOf(names.npm_token_env);
  const exported = token
    ? [...variables, ['NPM_CONFIG_GLOBALCONFIG', `${FOLDER}/npmrc`]]
    : variables;
  const gitconfig = names?.git_config === undefined ? lines([]) : read(names.git_config);
  const files = {
    ...Object.fromEntries(keys),
    ssh_config: lines([
      'StrictHostKeyChecking accept-new',
      ...keys.map(([name]) => `IdentityFile ${FOLDER}/${name}`),
    ]),
    gitconfig,
    npmrc: lines(names?.npm_registry && token ? npmLines(names.npm_registry, token[1]) : []),
    variables: lines(exported.map(([name, value = '']) => `export ${name}=${singleQuote(value)}`)),
  };
  const keyLines = keys.flatMap(([, key]) => key.toString().match(/^[\w+/=]{20,}/gm) ?? []);
  return {
    writes: [
      { kind: 'folder', path: FOLDER },
      ...Object.entries(files).map(([name, data]): GuestWrite => {
        return { kind: 'file', path: `${FOLDER}/${name}`, mode: 0o600, data };
      }),
    ],
    secrets: [
      ...variables,
      ...(token ? [token] : []),
      ...keyLines.map((line): [string, string] => ['DEPLOY_KEY', line]),
      ...secretsInGitConfig(gitconfig.toString()).map((one): [string, string] => [
        'GIT_CONFIG',
        one,
      ]),
    ],
  };
}

/** The login of an address, the last word of a header, and what is set as a password or a token. */
const IN_GIT_CONFIG = [
  /:\/\/[^/\s:@]*:([^/\s"]+)@/g,
  /https?:\/\/([^/\s:@]{16,})[:@]/g,
  /extraheader[ \t]*=[^:\n]{1,100}:[ \t]*(?:\w+ +)?([^\s"]+)/gi,
  /(?:pass(?:word)?|token|secret)[ \t]*=[ \t]*\\?["']?([^\s"';\\]+)/gi,
];

function secretsInGitConfig(text: string): string[] {
  return IN_GIT_CONFIG.flatMap((pattern) =>
    [...text.matchAll(pattern)].map(([, secret = '']) => secret),
  );
}

const lines = (all: readonly string[]): Buffer =>
  Buffer.from(all.map((one) => `${one}\n`).join(''));

function npmLines(registry: string, token: string): string[] {
  const address = registry.replace(/\/*$/, '/');
  return [`registry=${address}`, `${address.replace(/^https?:/, '')}:_authToken=${token}`];
}

function readFile(path: string): Buffer {
  try {
    const stats = statSync(path);
    if (stats.isFile() && stats.size <= MAX_FILE_KIB * 1024) return readFileSync(path);
    throw new Error(`it is no file of at most ${MAX_FILE_KIB} KiB`);
  } catch (error) {
    const cause = messageOf(error).replace(/^\w+: |, \w+ '.*/g, '');
    throw new VmUnavailable(`${path}, a credential of the VM, cannot be read: ${cause}.`, HINT);
  }
}
