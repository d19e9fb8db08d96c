import { delimiter, join } from 'node:path';

import type { SandboxSettings } from '../../domain/settings/sandbox.js';
import { singleQuote } from '../../domain/wording.js';
import type { Repository } from '../git/repository.js';
import type { Enclosure } from '../shell/shell.js';
import { allowedVariables } from './environment.js';
import { readGitAccess } from './git-access.js';
import type { Mechanism } from './mechanism.js';
import { notesOn } from './notes.js';
import { searchPathOf } from '../machine/paths.js';
import { planView } from './plan-view.js';

/**
 * The programs that start a sandbox run outside it, and in the workspace. Through these variables
 * they could load what an earlier command left there, so these are only set once inside.
 */
const LOADS_CODE = /^(PATH|(DY)?LD_\w+|BASH_ENV|GCONV_PATH)$/;
const SYSTEM_PROGRAMS = ['/usr/bin', '/bin', '/usr/sbin', '/sbin'];

export interface EnclosureParts {
  mechanism: Mechanism;
  env: NodeJS.ProcessEnv;
  /** The folder of the journal and the workspaces. */
  productHome: string;
}

/** Does once for a plan all that takes time, so that a command only has to put words together. */
export async function enclose(
  { mechanism, env, productHome }: EnclosureParts,
  { root: checkout, git }: Repository,
  settings: SandboxSettings,
): Promise<Enclosure> {
  const { commonDir, objectFolders, config } = await readGitAccess(git);
  const closed = [checkout, commonDir, productHome];
  const borrowed = [...objectFolders, ...mechanism.gitFiles.map((name) => join(commonDir, name))];
  const view = planView({ env, checkout, closed, borrowed }, settings);
  const isAllowed = allowedVariables(env, settings.env);
  const outerPath = [...SYSTEM_PROGRAMS, ...searchPathOf(env.PATH)].join(delimiter);

  return async (request) => {
    const visit = { ...request, network: request.network || settings.network };
    const { variables, scratch, ...way } = await mechanism.confine(view, visit);
    const GIT_CONFIG_SYSTEM = join(scratch, 'gitconfig');
    const passed = Object.entries(visit.env).filter(([name]) => isAllowed(name));
    const inner = [
      ...passed.filter(([name]) => LOADS_CODE.test(name)),
      ...Object.entries({ ...variables, GIT_CONFIG_SYSTEM }),
    ].flatMap(([name, value]) => (value === undefined ? [] : `${name}=${singleQuote(value)}`));
    return {
      ...way,
      env: {
        // Node hands this one down unless it is told not to.
        NODE_V8_COVERAGE: undefined,
        ...Object.fromEntries(passed.filter(([name]) => !LOADS_CODE.test(name))),
        PATH: outerPath,
        CLEVERAGENTS_GIT_CONFIG: config,
      },
      prelude: `export ${inner.join(' ')}; printf %s "$CLEVERAGENTS_GIT_CONFIG" >"$GIT_CONFIG_SYSTEM"; unset CLEVERAGENTS_GIT_CONFIG;`,
      explain(command, output) {
        const withheld = Object.keys(env).filter((name) => !isAllowed(name) && !variables[name]);
        return notesOn(command, output, { view, visit, checkout, withheld });
      },
    };
  };
}
