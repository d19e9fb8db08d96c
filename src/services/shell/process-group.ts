import { spawn, type ChildProcess } from 'node:child_process';

import { must } from '../../domain/collections.js';
import { signalGroup } from '../machine/processes.js';
import { inheritedCovered } from './descriptors.js';
import { CANNOT_START, isOversize, oversizeNote } from './oversize.js';
import type { CommandJob, Place, Talk } from './shell.js';

/** How long processes get to end on SIGTERM. */
const GRACE_MS = 2000;
const YIELDING_NICENESS = '10';
const KILLED = 137;

/**
 * Descriptor 3 leads to the host. The watchdog reads it, and so ends the group when the host dies,
 * even by `kill -9`. The exit code goes out on it at once, since a background child may hold the
 * output open. `cat` gives the command a real pipe: /dev/stdout cannot be opened on Node's sockets.
 * Linux may share the cores out by session, and then `nice` has to be said to the session too.
 *
 * The launcher's words write to descriptor 4, and only the script gets the pipe, by descriptor 5.
 * A sandbox keeps its own output open while anything in it lives, and a daemon would hold us up.
 * The shell's remarks, such as "Terminated", belong in an output and not in an answer.
 */
const wrapper = (remarksTo: string): string => `trap '' TERM
[ "$1" = 0 ] || [ ! -e /proc/self/autogroup ] || echo "$1" >/proc/self/autogroup
( trap '' HUP; read _ <&3; kill -KILL 0 ) >/dev/null 2>&1 &
{ (trap - TERM; exec nice -n "$@" 5>&1 >&4 2>&4 3>&- 4>&-); echo $? >&3; } 2>${remarksTo} | cat`;
const TAKE_PIPE = 'exec >&5 2>&5 5>&-;';
/** In a conversation, standard error stays with the launcher's. */
const TAKE_PIPE_TO_ANSWER = 'exec >&5 5>&-;';

export interface GroupJob extends Pick<CommandJob, 'signal' | 'yields'> {
  place: Place;
  talk?: Talk;
}

/** Runs a script in a process group that ends with it. Resolves to null if `signal` stopped it. */
export function runInGroup(
  script: string,
  { place: { path, env, launcher }, signal, yields, talk }: GroupJob,
  onOutput: (data: Buffer) => void,
): Promise<number | null> {
  if (signal.aborted) return Promise.resolve(null);
  return new Promise<number | null>((resolve, reject) => {
    const shell = ['sh', '-c', `${talk ? TAKE_PIPE_TO_ANSWER : TAKE_PIPE} ${script}`, 'sh'];
    const command = [yields ? YIELDING_NICENESS : '0', ...launcher, ...shell];
    const child = spawn('/bin/sh', ['-c', wrapper(talk ? '/dev/null' : '&1'), 'sh', ...command], {
      cwd: path,
      env,
      detached: true,
      stdio: [talk ? 'pipe' : 'ignore', 'pipe', 'ignore', 'pipe', 'pipe', ...inheritedCovered(5)],
    });
    child.on('error', reject);
    const { pid } = child;
    if (pid === undefined) return;
    if (talk) connect(child, talk);

    let ending: { exitCode: number | null; timer: NodeJS.Timeout } | undefined;
    const end = (exitCode: number | null): void => {
      if (ending) return;
      ending = { exitCode, timer: setTimeout(signalGroup, GRACE_MS, pid, 'SIGKILL') };
      signalGroup(pid, 'SIGTERM');
    };
    const stop = (): void => end(null);
    const open = new Set(['output', 'exit code']);
    const close = (what: string): void => {
      if (open.delete(what) && open.size === 0) signalGroup(pid, 'SIGKILL');
    };

    signal.addEventListener('abort', stop);
    must(child.stdout)
      .on('data', talk?.onAnswer ?? onOutput)
      .on('close', () => {
        close('output');
        // If the wrapper itself was killed, no exit code will come.
        setTimeout(close, GRACE_MS, 'exit code').unref();
      });
    must(child.stdio[3]).on('data', (data: Buffer) => {
      end(Number(data.toString()));
      close('exit code');
    });
    must(child.stdio[4]).on('data', onOutput);
    child.on('close', () => {
      open.clear();
      clearTimeout(ending?.timer);
      signal.removeEventListener('abort', stop);
      resolve(ending ? ending.exitCode : KILLED);
    });
  }).catch((error: unknown) => {
    if (!isOversize(error)) throw error;
    onOutput(Buffer.from(oversizeNote(script, env)));
    return CANNOT_START;
  });
}

function connect(child: ChildProcess, { input }: Talk): void {
  // If it stops listening, its exit code tells why.
  input.pipe(must(child.stdin)).on('error', () => undefined);
  // Without a sandbox, a daemon may outlive the group and hold standard error open.
  child.on('exit', () => setTimeout(() => child.stdio[4]?.destroy(), GRACE_MS).unref());
}
