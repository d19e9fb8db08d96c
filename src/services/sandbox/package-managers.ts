import { join } from 'node:path';

import { findProgram, searchPathOf } from '../machine/paths.js';
import { isHarmlessFile, secretsIn } from './secrets.js';
import { rulesFor, type Rule } from './view.js';

interface Belongings {
  /** What it has downloaded, which lets it build without the network. */
  stores?: string[];
  /** These name its mirrors, and sometimes the passwords for them. */
  configs?: string[];
  secrets?: string[];
}

/** What the package managers on the PATH keep away from their programs. */
export function packageManagerRules(env: NodeJS.ProcessEnv, home: string): Rule[] {
  const at = (variable: string, fallback: string): string =>
    searchPathOf(env[variable])[0] ?? join(home, fallback);
  const cargo = at('CARGO_HOME', '.cargo');
  const byProgram: Record<string, Belongings> = {
    cargo: {
      stores: [at('RUSTUP_HOME', '.rustup'), join(cargo, 'registry'), join(cargo, 'git')],
      configs: [join(cargo, 'config.toml'), join(cargo, 'config')],
      secrets: secretsIn(cargo),
    },
    npm: { configs: [join(home, '.npmrc')] },
    yarn: { stores: [join(home, '.yarn/berry/cache')] },
    corepack: { stores: [at('COREPACK_HOME', '.cache/node/corepack')] },
    python3: { configs: [join(home, '.config/pip/pip.conf')] },
    uv: { stores: [join(home, '.local/share/uv/python')] },
    go: { stores: [join(at('GOPATH', 'go'), 'pkg/mod')] },
    mvn: { stores: [join(home, '.m2/repository')] },
    asdf: { configs: [join(home, '.tool-versions')] },
  };
  return Object.entries(byProgram)
    .filter(([program]) => findProgram(program, env))
    .flatMap(([, { stores = [], configs = [], secrets = [] }]) => [
      ...rulesFor('read', stores),
      ...rulesFor('hidden', [...secrets, ...configs]),
      ...rulesFor('read', configs.filter(isHarmlessFile)),
    ]);
}
