import { Problem } from '../../domain/problem.js';
import { HOSTED_NAME, type ModelSettings } from '../../domain/settings/models.js';
import { listSome, shellWord } from '../../domain/wording.js';
import type { ModelTables } from './model.js';

type Provider = NonNullable<ModelSettings['provider']>;

/** What a model's name stands for. */
export interface Endpoint {
  name: string;
  provider: Provider;
  /** What the provider calls it. */
  model: string;
  baseUrl: string;
  keyVariable: string | undefined;
  table: ModelSettings;
}

export interface Server extends Endpoint {
  key: string | undefined;
}

const HOSTED = {
  anthropic: { url: 'https://api.anthropic.com', prefix: 'ANTHROPIC' },
  openai: { url: 'https://api.openai.com', prefix: 'OPENAI' },
};

/** How to set keys of a model's table. `config set` would split a name at its dots. */
export function howToSet(name: string, values: Readonly<Record<string, string>>): string {
  const entries = Object.entries(values);
  const lines = name.includes('.')
    ? [
        `In config.toml, under [models.${JSON.stringify(name)}]:`,
        ...entries.map(([key, value]) => `${key} = ${value === 'USD' ? value : `"${value}"`}`),
      ]
    : entries.map(
        ([key, value]) => `agents config set ${shellWord(`models.${name}.${key}`)} ${value}`,
      );
  return lines.join('\n');
}

const LOCAL_URL = 'http://127.0.0.1:11434/v1';

function unknownModel(name: string, tables: ModelTables): Problem {
  const known = Object.keys(tables);
  return new Problem(
    'bad_input',
    `No model is named "${name}".${known.length > 0 ? ` The settings have: ${listSome(known)}.` : ''}`,
    'Write anthropic/MODEL or openai/MODEL. Or, for a local server:\n' +
      howToSet(name, { provider: 'openai-compatible', base_url: LOCAL_URL }),
  );
}

function incomplete(name: string, key: string, example: string, choices = ''): Problem {
  return new Problem(
    'bad_input',
    `The model "${name}" has no ${key}${choices}.`,
    howToSet(name, { [key]: example }),
  );
}

/** Anthropic's own clients add /v1 to any address. OpenAI's take a path as it is. */
function apiUrl(address: string, provider: Provider, source: string): string {
  const url = URL.canParse(address) ? new URL(address) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password || url.search) {
    throw new Problem(
      'bad_input',
      `${source} must start with http:// or https://, and hold no user, password or query.`,
      `Set it to an address such as ${LOCAL_URL}`,
    );
  }
  const path = url.pathname.replace(/\/+$/, '');
  const isWhole = provider === 'anthropic' ? path.endsWith('/v1') : path !== '';
  return url.origin + path + (isWhole ? '' : '/v1');
}

function baseUrlOf(
  { name, provider, table }: Pick<Endpoint, 'name' | 'provider' | 'table'>,
  env: NodeJS.ProcessEnv,
): string {
  if (table.base_url) return apiUrl(table.base_url, provider, `The base_url of "${name}"`);
  if (provider === 'openai-compatible') throw incomplete(name, 'base_url', LOCAL_URL);
  const { url, prefix } = HOSTED[provider];
  return apiUrl(env[`${prefix}_BASE_URL`] || url, provider, `${prefix}_BASE_URL`);
}

export function endpointOf(name: string, tables: ModelTables, env: NodeJS.ProcessEnv): Endpoint {
  const [, prefix, rest] = HOSTED_NAME.exec(name) ?? [];
  const given = Object.hasOwn(tables, name) ? tables[name] : undefined;
  if (!given && !prefix) throw unknownModel(name, tables);
  const table = given ?? {};
  const provider = table.provider ?? (prefix as Provider | undefined);
  if (!provider) {
    const choices = ': anthropic, openai or openai-compatible';
    throw incomplete(name, 'provider', 'openai-compatible', choices);
  }
  return {
    name,
    provider,
    // A local server may itself call a model openai/gpt-oss-20b.
    model: table.model ?? (provider === prefix && rest ? rest : name),
    baseUrl: baseUrlOf({ name, provider, table }, env),
    keyVariable:
      table.api_key_env ??
      (provider === 'openai-compatible' ? undefined : `${HOSTED[provider].prefix}_API_KEY`),
    table,
  };
}

export function keyFor(
  { name, keyVariable }: Endpoint,
  env: NodeJS.ProcessEnv,
): string | undefined {
  if (keyVariable === undefined) return undefined;
  const key = env[keyVariable]?.trim();
  // `fetch` would quote a key that cannot be a header in its error.
  if (key && /^[ -~]+$/.test(key)) return key;
  throw new Problem(
    'bad_input',
    `The model "${name}" needs a key, and ${keyVariable} ${key ? 'holds characters that no key has' : 'is not set'}.`,
    `Set it: export ${keyVariable}=…`,
  );
}
