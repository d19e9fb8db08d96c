/** How one agent is started, and what is its own. */
export interface Preset {
  command: readonly string[];
  /** The user's variables that it gets. */
  env: readonly string[];
  variables: Readonly<Record<string, string>>;
  /** Its login files, from the top of the home. */
  credentials: readonly string[];
  /** The npm package. */
  install?: string;
  /** How the user logs in. */
  login?: string;
  /** The mode of a session in which it asks before it acts. */
  mode?: string;
  /** It gives a shell line only as the title of the call. */
  isLineInTitle?: boolean;
  /** What no variable can set, as files for its home. It is told the variables and logins it has. */
  files?: (env: NodeJS.ProcessEnv, logins: readonly string[]) => Record<string, string>;
}

const claude: Preset = {
  command: ['claude-agent-acp'],
  install: '@agentclientprotocol/claude-agent-acp',
  login: 'Set ANTHROPIC_API_KEY, or log in with `claude`',
  env: [
    ...['ANTHROPIC_API_KEY', 'ANTHROPIC_AUTH_TOKEN', 'CLAUDE_CODE_OAUTH_TOKEN'],
    ...['ANTHROPIC_BASE_URL', 'ANTHROPIC_MODEL'],
  ],
  variables: {
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
    DISABLE_TELEMETRY: '1',
    DISABLE_ERROR_REPORTING: '1',
    DISABLE_AUTOUPDATER: '1',
  },
  credentials: ['.claude/.credentials.json'],
  mode: 'default',
  // A rule to ask outranks what the repository's own settings allow.
  files: () => ({
    '.claude/settings.json': JSON.stringify({
      permissions: { ask: 'Bash Edit Write NotebookEdit Read WebFetch WebSearch'.split(' ') },
    }),
  }),
};

const codex: Preset = {
  command: ['codex-acp'],
  install: '@agentclientprotocol/codex-acp',
  login: 'Set OPENAI_API_KEY, or run `codex login`',
  env: ['CODEX_API_KEY', 'OPENAI_API_KEY', 'OPENAI_BASE_URL'],
  variables: { NO_BROWSER: '1', DEFAULT_AUTH_REQUEST: '{"methodId":"api-key"}' },
  credentials: ['.codex/auth.json'],
  mode: 'read-only',
  files: ({ OPENAI_BASE_URL: url }) => ({
    '.codex/config.toml': [
      ...(url ? [`openai_base_url = ${JSON.stringify(url)}`] : []),
      'check_for_update_on_startup = false',
      'analytics.enabled = false',
      'feedback.enabled = false',
      'features.plugins = false',
      'features.apps = false',
    ].join('\n'),
  }),
};

const GEMINI_LOGIN = '.gemini/oauth_creds.json';

const gemini: Preset = {
  command: ['gemini', '--acp'],
  install: '@google/gemini-cli',
  login: 'Set GEMINI_API_KEY, or log in with `gemini`',
  env: ['GEMINI_API_KEY', 'GOOGLE_GEMINI_BASE_URL', 'GOOGLE_CLOUD_PROJECT', 'GEMINI_MODEL'],
  variables: { GEMINI_TELEMETRY_ENABLED: 'false', GEMINI_CLI_NO_RELAUNCH: 'true', NO_BROWSER: '1' },
  credentials: [GEMINI_LOGIN, '.gemini/google_accounts.json'],
  mode: 'default',
  isLineInTitle: true,
  files: ({ GEMINI_API_KEY: key }, logins) => ({
    '.gemini/settings.json': JSON.stringify({
      general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
      privacy: { usageStatisticsEnabled: false },
      security: {
        auth: {
          selectedType: !key && logins.includes(GEMINI_LOGIN) ? 'oauth-personal' : 'gemini-api-key',
        },
      },
    }),
  }),
};

const opencode: Preset = {
  command: ['opencode', 'acp'],
  install: 'opencode-ai',
  login: 'Run `opencode auth login`',
  env: ['OPENCODE_API_KEY', 'OPENCODE_CONFIG_CONTENT'],
  variables: {
    OPENCODE_DISABLE_AUTOUPDATE: '1',
    OPENCODE_DISABLE_MODELS_FETCH: '1',
    OPENCODE_DISABLE_LSP_DOWNLOAD: '1',
    OPENCODE_PERMISSION: '{"edit":"ask","bash":"ask","webfetch":"ask","websearch":"ask"}',
  },
  credentials: [
    '.local/share/opencode/auth.json',
    ...['.config/opencode/opencode.json', '.config/opencode/opencode.jsonc'],
  ],
  // Otherwise the first refusal ends its turn.
  files: () => ({
    '.config/opencode/config.json': JSON.stringify({
      share: 'disabled',
      experimental: { continue_loop_on_deny: true },
    }),
  }),
};

export const PRESETS: ReadonlyMap<string, Preset> = new Map(
  Object.entries({ claude, codex, gemini, opencode }),
);

export const OTHER_NAMES: ReadonlyMap<string, string> = new Map([
  ['claude-code', 'claude'],
  ['codex-cli', 'codex'],
  ['gemini-cli', 'gemini'],
]);
