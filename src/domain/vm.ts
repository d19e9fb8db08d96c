import { Problem } from './problem.js';

/** No VM can be had, or it cannot do its work. The plan stops, and can be resumed. */
export class VmUnavailable extends Problem {
  constructor(message: string, hint: string) {
    super('worker_blocked', message, hint);
  }
}

/** A VM has ended, or was ended since it could no longer be talked to. */
export class VmLost extends VmUnavailable {
  constructor(
    override readonly cause: string,
    hint = 'Resume the plan to go on from its last snapshot. If it happens again: agents vm reset',
  ) {
    super(`The VM was lost: ${cause}.`, hint);
  }
}

export class SpaceDamaged extends VmLost {}

export const FULL_DISK = /No space left on device/;
export const MORE_SPACE =
  'Raise vm.space_mb, run fewer leaves at once, or empty it with `agents vm reset`.';

const NOT_FOUND = /: (command )?not found$/m;
const OFFLINE = /Network is unreachable|Temporary failure|Could not resolve|EAI_AGAIN|ENETUNREACH/;
const OUT_OF_MEMORY = /\bKilled$|Cannot allocate memory|out of memory/im;
/** That of a process which the kernel has killed. */
const KILLED = 137;

export interface GuestCircumstances {
  exitCode: number | null;
  hasNetwork: boolean;
  /** Those of the image, besides the base. */
  packages: readonly string[];
}

/** What the VM may have to do with a command's failure, and what would change that. */
export function notesOnGuest(
  output: string,
  { exitCode, hasNetwork, packages }: GuestCircumstances,
): string[] {
  // A build replaces the list of packages.
  const build = ['agents vm build', ...packages, 'PACKAGE...'].join(' ');
  return [
    FULL_DISK.test(output) &&
      `The VM is out of space. For /tmp, which holds half of its memory, raise vm.memory_mb. For its disk: ${MORE_SPACE}`,
    (exitCode === KILLED || OUT_OF_MEMORY.test(output)) &&
      'The VM may have run out of memory. Raise vm.memory_mb, or run fewer leaves at once.',
    NOT_FOUND.test(output) &&
      `Commands run in the VM, which has none of this machine's programs. Add Debian's: ${build}`,
    output.includes('not a git repository') && 'In the VM, the workspace has no .git.',
    !hasNetwork && OFFLINE.test(output) && 'The VM has no network unless sandbox.network = true.',
  ].filter((note) => note !== false);
}
