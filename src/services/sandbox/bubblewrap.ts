import { messageOf, Problem } from '../../domain/problem.js';
import { runProgram } from '../machine/program.js';
import type { Visit } from '../shell/shell.js';
import type { FindMechanism, Mechanism } from './mechanism.js';
import { findProgram } from './paths.js';
import { SYSTEM_PATHS } from './system.js';
import { rulesFor, View, type Mount } from './view.js';

/**
 * The first process of the new PID namespace stays in the command's process group, and when that
 * is killed the kernel ends all the rest, daemons included. `--die-with-parent` would cut SIGTERM's
 * grace short. `--new-session` would leave the group and its niceness, to guard a terminal that
 * the group does not have.
 */
const ISOLATION = ['--unshare-pid', '--unshare-ipc', '--cap-drop', 'ALL'];

/** Root's tools count on these, as `tar` does to keep owners. None gets past a read-only mount. */
const AS_ROOT = ['CHOWN', 'DAC_OVERRIDE', 'FOWNER'].flatMap((name) => ['--cap-add', `CAP_${name}`]);

/** The kernel lets root write its settings with no capability, and bubblewrap leaves them open. */
const KERNEL_SETTINGS = '/proc/sys';

/** `--dev` makes this anew for each command, whatever the settings open. */
const SCRATCH = '/dev/shm';

export const findBubblewrap: FindMechanism = async (env) => {
  const program = findProgram('bwrap', env);
  if (program === undefined) {
    const hint = 'Install it, as with: sudo apt-get install bubblewrap';
    throw new Problem('system_failed', 'bubblewrap (bwrap) is not on the PATH.', hint);
  }
  const view = new View(rulesFor('read', SYSTEM_PATHS), '/');
  const trial = { path: '/usr', env: {}, readable: [], writable: [], network: false };
  let cause = '';
  // In a container, root may need a user namespace too. For other users, bwrap sees to that.
  for (const rights of isRoot() ? [AS_ROOT, ['--unshare-user']] : [[]]) {
    const options = [...ISOLATION, ...rights];
    try {
      const args = [...options, ...argumentsFor(view, trial), '/bin/sh', '-c', ':'];
      await runProgram(program, args, { cwd: '/', env });
      return bubblewrap([program, ...options]);
    } catch (error) {
      cause = messageOf(error).replace(`${program} failed: `, '').replace(/\.$/, '');
    }
  }
  const hint = 'It needs user namespaces, which a container or an AppArmor rule may forbid.';
  throw new Problem('system_failed', `bubblewrap cannot start (${cause}).`, hint);
};

function bubblewrap(start: readonly string[]): Mechanism {
  return {
    name: 'bubblewrap',
    gitFiles: [],
    confine: (view, visit) =>
      Promise.resolve({
        words: [...start, ...argumentsFor(view, visit)],
        variables: { HOME: view.home, TMPDIR: '/tmp' },
        scratch: SCRATCH,
      }),
  };
}

function argumentsFor({ mounts, links }: View, visit: Visit): string[] {
  const { path, readable, writable, network } = visit;
  const emptied = mounts.filter(({ access, isFolder }) => access === 'hidden' && isFolder);
  return [
    ...(network ? [] : ['--unshare-net']),
    ...mounts.flatMap(mountArguments),
    ...links.flatMap(([link, target]) => ['--symlink', target, link]),
    ...procArguments(),
    ...['--dev', '/dev'],
    ...readable.flatMap((one) => ['--ro-bind', one, one]),
    ...[path, ...writable].flatMap((one) => ['--bind', one, one]),
    // Last, since the mounts inside need folders made. A stray write then fails, and is not just lost.
    ...['/', ...emptied.map((mount) => mount.path)].flatMap((one) => ['--remount-ro', one]),
    ...['--chdir', path, '--'],
  ];
}

function mountArguments({ path, access, isFolder }: Mount): string[] {
  if (access === 'read') return ['--ro-bind-try', path, path];
  if (access === 'write') return ['--bind', path, path];
  return isFolder ? ['--tmpfs', path] : ['--dev-bind', '/dev/null', path];
}

function procArguments(): string[] {
  const cover = isRoot() ? ['--ro-bind', KERNEL_SETTINGS, KERNEL_SETTINGS] : [];
  return ['--proc', '/proc', ...cover];
}

function isRoot(): boolean {
  return process.getuid?.() === 0;
}
