import { Problem } from '../../domain/problem.js';
import type { McpServerSettings } from '../../domain/settings/mcp.js';

/** How a server is reached. */
export type Address = Program | { url: string; token: string | undefined };

export interface Program {
  command: readonly string[];
  env: NodeJS.ProcessEnv;
}

const BASIC_VARIABLE = /^(PATH|HOME|USER|LOGNAME|SHELL|TERM|TMPDIR|TZ|LANG|LC_[A-Z]+)$/;
/** It is part of each tool's name as it stands, so that a rule on `mcp__NAME__*` cannot miss. */
const SERVER_NAME = /^(?=.{1,32}$)[A-Za-z\d-]+(_[A-Za-z\d-]+)*$/;

export function addressOf(
  name: string,
  { command, url, env: named, token_env }: McpServerSettings,
  env: NodeJS.ProcessEnv,
): Address {
  const table = `[mcp.servers.${name}]`;
  if (!SERVER_NAME.test(name)) {
    const hint = 'Use up to 32 letters, digits and dashes, with single underscores between them.';
    throw new Problem('bad_input', `The name of ${table} cannot be part of a tool's name.`, hint);
  }
  if (command && !url) {
    const isPassed = ([key]: [string, unknown]): boolean =>
      BASIC_VARIABLE.test(key) || named.includes(key);
    return { command, env: Object.fromEntries(Object.entries(env).filter(isPassed)) };
  }
  if (url && !command) return { url, token: token_env && tokenIn(env, token_env, table) };
  throw new Problem(
    'bad_input',
    `${table} has ${url ? 'both command and url' : 'neither command nor url'}.`,
    'Give it command for a server on stdio, or url for one on HTTP.',
  );
}

/** A token that is no header would be quoted in the error of each request. */
function tokenIn(env: NodeJS.ProcessEnv, variable: string, table: string): string {
  const token = env[variable]?.trim() ?? '';
  if (/^[ -~]+$/.test(token)) return token;
  throw new Problem(
    'bad_input',
    `${variable}, the token_env of ${table}, ${token ? 'is not one line of ASCII' : 'is not set'}.`,
    `Set ${variable} to the server's token.`,
  );
}
