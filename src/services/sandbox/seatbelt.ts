import { mkdir, mkdtemp, realpath, rm, symlink } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join, relative } from 'node:path';

import { messageOf, Problem } from '../../domain/problem.js';
import { runProgram } from '../machine/program.js';
import type { FindMechanism, Mechanism } from './mechanism.js';
import { isWithin } from '../machine/paths.js';
import { View, type Access } from './view.js';

/** Seatbelt starts from a readable system, so these are what is taken away. */
const USERS_FOLDERS = ['/Users', '/Volumes', '/private/var/root'];
const DEVICES = ['/dev/null', '/dev/stdout', '/dev/stderr', '/dev/fd', '/dev/dtracehelper'];

/** The sandbox of macOS. It has no mounts: a path is allowed or refused where it is. */
export const seatbelt: Mechanism = {
  name: 'Seatbelt',
  // Git passes over an included file that is missing, and stops at one that is refused.
  gitFiles: ['config'],

  async confine(view, { path, readable, writable, network }) {
    // The library's manager has one policy for the process, and proxies. This function has no state.
    const { wrapCommandWithSandboxMacOS } =
      await import('@anthropic-ai/sandbox-runtime/dist/sandbox/macos-sandbox-utils.js');
    const having = (...accesses: Access[]): string[] =>
      view.mounts.filter(({ access }) => accesses.includes(access)).map((mount) => mount.path);
    const temporary = await realpath(tmpdir());
    const scratch = await mkdtemp(join(temporary, 'agents-'));
    const variables = { HOME: join(scratch, 'home'), TMPDIR: join(scratch, 'tmp') };
    for (const folder of Object.values(variables)) await mkdir(folder);
    await linkInto(variables.HOME, view.home, having('read', 'write'));

    const own = [path, scratch, ...writable, ...having('write')];
    const line = wrapCommandWithSandboxMacOS({
      command: 'exec "$@"',
      binShell: '/bin/sh',
      needsNetworkRestriction: !network,
      allowUnixSockets: [path, scratch],
      allowGitConfig: true,
      readConfig: {
        denyOnly: [...USERS_FOLDERS, temporary, ...view.hidden, ...having('private')],
        allowWithinDeny: [...own, ...readable, ...having('read')],
      },
      writeConfig: { allowOnly: [...own, ...DEVICES], denyWithinAllow: [] },
    });
    return {
      words: ['/bin/sh', '-c', `exec ${line} sh "$@"`, 'sh'],
      variables,
      scratch,
      leave: () => rm(scratch, { recursive: true, force: true }).catch(() => undefined),
    };
  },
};

/** Lets tools find under the private home what they may use of the real one. */
async function linkInto(privateHome: string, home: string, paths: string[]): Promise<void> {
  const inHome = paths.filter((path) => path !== home && isWithin(path, home));
  for (const path of inHome) {
    if (inHome.some((outer) => outer !== path && isWithin(path, outer))) continue;
    const link = join(privateHome, relative(home, path));
    await mkdir(dirname(link), { recursive: true });
    await symlink(path, link);
  }
}

export const findSeatbelt: FindMechanism = async (env) => {
  const trial = { path: '/var/empty', env: {}, readable: [], writable: [], network: false };
  try {
    const { words, leave } = await seatbelt.confine(new View([], '/'), trial);
    await runProgram('env', [...words, 'true'], { cwd: '/', env }).finally(leave);
    return seatbelt;
  } catch (error) {
    const hint = 'It does not work inside another sandbox. Start agents outside any.';
    throw new Problem('system_failed', `sandbox-exec cannot start (${messageOf(error)}).`, hint);
  }
};
