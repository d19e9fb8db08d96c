import { Problem } from './problem.js';

/** No VM can be had, or it cannot do its work. The plan stops, and can be resumed. */
export class VmUnavailable extends Problem {
  constructor(message: string, hint: string) {
    super('worker_blocked', message, hint);
  }
}

/** A VM has ended, or was ended since it could no longer be talked to. */
export class VmLost extends VmUnavailable {
  constructor(override readonly cause: string) {
    super(
      `The VM was lost: ${cause}.`,
      'Resume the plan to go on from its last snapshot. If it happens again: agents vm reset',
    );
  }
}

export class SpaceDamaged extends VmLost {}

export const FULL_DISK = /No space left on device/;
export const MORE_SPACE =
  'Raise vm.space_mb, run fewer leaves at once, or empty it with `agents vm reset`.';

const NOT_FOUND = /: (command )?not found$/m;
const OFFLINE = /Network is unreachable|Temporary failure|Could not resolve|EAI_AGAIN|ENETUNREACH/;

/** What the VM may have to do with a command's failure, and what would change that. */
export function notesOnGuest(output: string, hasNetwork: boolean): string[] {
  return [
    FULL_DISK.test(output) && `The disk of the VM is full. ${MORE_SPACE}`,
    NOT_FOUND.test(output) &&
      "Commands run in the VM, which has none of this machine's programs. Add Debian's: agents vm build PACKAGE...",
    output.includes('not a git repository') && 'In the VM, the workspace has no .git.',
    !hasNetwork && OFFLINE.test(output) && 'The VM has no network unless sandbox.network = true.',
  ].filter((note) => note !== false);
}
