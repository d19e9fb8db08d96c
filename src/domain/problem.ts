/** Why a plan is at rest or an operation was refused, with the exit code that says so. */
export const exitCodes = {
  strategy_ready: 0,
  ready_to_apply: 0,
  baseline_failed: 1,
  leaf_failed: 1,
  nothing_passed: 1,
  final_failed: 1,
  strategy_failed: 1,
  piece_failed: 1,
  cancelled: 1,
  rejected: 1,
  conflict: 1,
  journal_failed: 1,
  system_failed: 1,
  worker_blocked: 1,
  unavailable: 1,
  bad_input: 2,
  not_found: 2,
  wrong_state: 2,
  forbidden: 2,
  awaiting_approval: 4,
  pilot_finished: 4,
  taken_over: 4,
  suspended: 4,
  session_suspended: 4,
  uncommitted_work: 4,
  branch_gone: 4,
  checkout_unfinished: 4,
  guard_tripped: 5,
  constrained: 6,
  interrupted: 130,
  drained: 130,
} as const;

export type ReasonCode = keyof typeof exitCodes;

export interface Reason {
  code: ReasonCode;
  /** The cause. */
  message: string;
  /** The next step. */
  hint: string;
}

/** An expected failure, on its way to whoever called the operation. Any other error is a bug. */
export class Problem extends Error implements Reason {
  override readonly name: string = 'Problem';

  constructor(
    readonly code: ReasonCode,
    message: string,
    readonly hint: string,
  ) {
    super(message);
  }
}

/** A profile that is named and cannot be used. */
export class ValidationError extends Problem {
  override readonly name = 'ValidationError';

  constructor(message: string, hint: string) {
    super('bad_input', `ValidationError: ${message}`, hint);
  }
}

export function newerRelease(where: string, noun = 'journal'): Problem {
  const message = `The ${noun} ${where} was written by a newer release.`;
  return new Problem('journal_failed', message, 'Upgrade cleveragents-ts to open it.');
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export const FREE_SPACE =
  'Free some space: `df -h` shows which disk is full. Finished work is kept.\n' +
  'Then repeat the command, or for a plan that has begun: agents plan resume ID';

/** It goes by the words, which are all that reaches us from git and other programs. */
export function isDiskFull(error: unknown): boolean {
  return /no space left on device|dis[kc] quota exceeded|\bEDQUOT\b/i.test(messageOf(error));
}

export function reasonOf(error: unknown): Reason {
  if (error instanceof Problem)
    return { code: error.code, message: error.message, hint: error.hint };
  const hint = isDiskFull(error) ? FREE_SPACE : 'Run `agents doctor` to check this machine.';
  return { code: 'system_failed', message: messageOf(error), hint };
}

export function problemOf({ code, message, hint }: Reason): Problem {
  return new Problem(code, message, hint);
}

/** A decision that may not enter the tree. Any other Problem with one is a lack of consistency. */
export class Unsound extends Problem {
  constructor(
    readonly rule: 'schema' | 'invariant',
    message: string,
    hint: string,
  ) {
    super('bad_input', message, hint);
  }
}
