import { isDiskFull, messageOf, reasonOf, type Reason } from './problem.js';
import { VmUnavailable } from './vm.js';
import { plainFailure, type Failure } from './work.js';

export type Breakdown = { kind: 'blocked'; reason: Reason } | { kind: 'failed'; failure: Failure };

/** What an error makes of a leaf's work. A VM or disk space that one leaf cannot have, none can. */
export function breakdownBy(error: unknown): Breakdown {
  return error instanceof VmUnavailable || isDiskFull(error)
    ? { kind: 'blocked', reason: reasonOf(error) }
    : { kind: 'failed', failure: plainFailure('system', messageOf(error)) };
}
