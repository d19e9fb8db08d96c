import { existsSync } from 'node:fs';

import { must } from '../../domain/collections.js';
import { messageOf, Problem } from '../../domain/problem.js';
import { runProgram } from '../machine/program.js';
import type { Stage, Visit } from '../shell/shell.js';
import type { FindMechanism, Mechanism } from './mechanism.js';
import { findProgram, isWithin } from '../machine/paths.js';
import { watchStage } from './stage-watch.js';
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

const TRIAL: Visit = { path: '/usr', env: {}, readable: [], writable: [], network: false };
const DO_NOTHING = ['/bin/sh', '-c', ':'];

export const findBubblewrap: FindMechanism = async (env) => {
  const program = findProgram('bwrap', env);
  if (program === undefined) {
    const hint = 'Install it, as with: sudo apt-get install bubblewrap';
    throw new Problem('system_failed', 'bubblewrap (bwrap) is not on the PATH.', hint);
  }
  const view = new View(rulesFor('read', SYSTEM_PATHS), '/');
  let cause = '';
  // In a container, root may need a user namespace too. For other users, bwrap sees to that.
  for (const rights of isRoot() ? [AS_ROOT, ['--unshare-user']] : [[]]) {
    const options = [...ISOLATION, ...rights];
    try {
      const args = [...options, ...argumentsFor(view, TRIAL), ...DO_NOTHING];
      await runProgram(program, args, { cwd: '/', env });
      return bubblewrap(program, options, env);
    } catch (error) {
      cause = messageOf(error).replace(`${program} failed: `, '').replace(/\.$/, '');
    }
  }
  const hint = 'It needs user namespaces, which a container or an AppArmor rule may forbid.';
  throw new Problem('system_failed', `bubblewrap cannot start (${cause}).`, hint);
};

function bubblewrap(
  program: string,
  options: readonly string[],
  env: NodeJS.ProcessEnv,
): Mechanism {
  const nests = new WeakMap<View, Promise<boolean>>();
  const stageOf = (view: View, visit: Visit): Stage => {
    const { fresh, shared } = privateFolders(view, visit);
    return {
      // It keeps the rights that it takes to make the next sandbox. No command can see its processes.
      words: [program, '--unshare-pid', '--info-fd', '1', ...argumentsFor(view, visit)],
      onward: [program, ...options, ...onwardArguments(fresh, visit)],
      works() {
        if (!nests.has(view)) nests.set(view, isPassable(stageOf(view, TRIAL), env));
        return must(nests.get(view));
      },
      watch(printed) {
        const [, pid] = /"child-pid": *(\d+)/.exec(printed) ?? [];
        return watchStage(Number(pid), { folders: shared, hasLoopback: !visit.network });
      },
    };
  };
  return {
    name: 'bubblewrap',
    gitFiles: [],
    confine: (view, visit) =>
      Promise.resolve({
        words: [program, ...options, ...argumentsFor(view, visit)],
        // These are made for one command, so no other would fit its stage.
        stage: visit.writable.length > 0 ? undefined : stageOf(view, visit),
        variables: { HOME: view.home, TMPDIR: '/tmp' },
        scratch: SCRATCH,
      }),
  };
}

/** A setuid bubblewrap, or an AppArmor rule, may allow one sandbox and none inside it. */
function isPassable({ words, onward }: Stage, env: NodeJS.ProcessEnv): Promise<boolean> {
  const [program, ...args] = [...words, ...onward, ...DO_NOTHING];
  return runProgram(must(program), args, { cwd: '/', env }).then(
    () => true,
    () => false,
  );
}

/**
 * Bubblewrap reads the whole table of mounts at each bind, so a command takes all of the stage's in
 * one. A folder that holds some of them cannot be made anew without binding those again, and is shared.
 */
function privateFolders(
  { mounts, links }: View,
  { path, readable }: Visit,
): Record<'fresh' | 'shared', string[]> {
  const held = [...mounts.map((mount) => mount.path), ...links.map(([link]) => link)];
  const folders = mounts.filter(({ access }) => access === 'private').map((mount) => mount.path);
  const isEmpty = (folder: string): boolean =>
    !held.some((one) => one !== folder && isWithin(one, folder)) &&
    ![path, ...readable].some((one) => isWithin(one, folder));
  const fresh = [...folders, SCRATCH].filter(isEmpty);
  return { fresh, shared: [...folders.filter((one) => !fresh.includes(one)), '/dev', '/dev/pts'] };
}

function onwardArguments(fresh: readonly string[], { path }: Visit): string[] {
  return [
    // The mounts inside keep their flags, `ro` and `nodev` included.
    ...['--as-pid-1', '--dev-bind', '/', '/'],
    ...procArguments(),
    ...fresh.flatMap((folder) => ['--tmpfs', folder]),
    ...['--chdir', path, '--'],
  ];
}

function argumentsFor(view: View, { path, readable, writable, network }: Visit): string[] {
  const mounts = view.mounts.filter(isStillThere);
  const emptied = mounts.filter(({ access, isFolder }) => access === 'hidden' && isFolder);
  return [
    ...(network ? [] : ['--unshare-net']),
    ...mounts.flatMap(mountArguments),
    ...view.links.flatMap(([link, target]) => ['--symlink', target, link]),
    ...procArguments(),
    ...['--dev', '/dev'],
    ...readable.flatMap((one) => ['--ro-bind', one, one]),
    ...[path, ...writable].flatMap((one) => ['--bind', one, one]),
    // Last, since the mounts inside need folders made. A stray write then fails, and is not just lost.
    ...['/', ...emptied.map((mount) => mount.path)].flatMap((one) => ['--remount-ro', one]),
    ...['--chdir', path, '--'],
  ];
}

/** Bubblewrap makes the place of a mount that is gone. That fails, or leaves a file in the user's cache. */
function isStillThere({ path, access }: Mount): boolean {
  return access === 'read' || access === 'private' || existsSync(path);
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
