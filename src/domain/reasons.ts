import type { Violation } from './gate/verdicts.js';
import type { Reason, ReasonCode } from './problem.js';
import { describeFailure, MAX_LANDING_TRIES, stepSchema, type Failure, type Leaf } from './work.js';
import { branchName, count, listSome } from './wording.js';

const reason = (code: ReasonCode, message: string, hint: string): Reason => ({
  code,
  message,
  hint,
});

/** The option that gives these failed leaves another command. A step's id is its name. */
export function anotherCommand(failed: ReadonlySet<string>): string {
  const step = stepSchema.options.find((id) => failed.has(id));
  return step ? `--${step} for another step` : '--command for another worker';
}

/** Why a plan comes to rest, and what its user types next. `id` is the plan's. */
export const reasons = {
  strategyReady: (id: string): Reason =>
    reason('strategy_ready', 'The tree is built.', `Run it: agents plan execute ${id}`),

  readyToApply: (id: string): Reason =>
    reason(
      'ready_to_apply',
      'The result is ready, and not applied.',
      `Review it: agents plan diff ${id}\nApply it: agents plan apply ${id}`,
    ),

  /** `warnings` are about what the rest will cost, and the caps that it will not fit. */
  pilotFinished: (id: string, hasRest: boolean, warnings: readonly string[]): Reason =>
    reason(
      'pilot_finished',
      'The pilot is finished.',
      [
        `Review it: agents plan diff ${id}`,
        `${hasRest ? 'Run the rest' : 'No leaf is left to run. Finish the plan'}: agents plan resume ${id}`,
        ...warnings,
      ].join('\n'),
    ),

  awaitingApproval: (id: string): Reason =>
    reason(
      'awaiting_approval',
      'Waiting for approval.',
      `Look at one: agents plan review ${id} APPROVAL\n` +
        `Approve: agents plan approve ${id} APPROVAL, or --all\n` +
        `Reject: agents plan reject ${id} APPROVAL --reason '…'\n` +
        `Or give guidance: agents plan correct ${id} TARGET --guidance '…'\n` +
        `Then go on: agents plan resume ${id}`,
    ),

  /** `breaches` say how the whole change breaks the invariants. */
  constrained: (id: string, breaches: readonly string[]): Reason =>
    reason(
      'constrained',
      ['An invariant stopped Apply.', ...breaches].join('\n'),
      `The work is kept: agents plan diff ${id}\n` +
        `Correct the part that breaks it: agents plan correct ${id} FILE --guidance '…'\n` +
        `Or change the invariant, then: agents plan retry ${id}`,
    ),

  takenOver: (id: string, leaves: readonly Leaf[]): Reason =>
    reason(
      'taken_over',
      `Waiting for your work on ${listSome(leaves.map(({ title }) => title))}.`,
      `Its folder is printed by: agents plan take ${id} ${leaves[0]?.id}\n` +
        `When it is done: agents plan hand-back ${id} ${leaves[0]?.id}`,
    ),

  rejected: (id: string, text: string): Reason =>
    reason(
      'rejected',
      `Stopped, because ${text}`,
      `Be asked again, with new options if need be: agents plan resume ${id}\nOr end it: agents plan cancel ${id}`,
    ),

  guardTripped(id: string, { guard, level, limit, observed, action, remedy }: Violation): Reason {
    const finding =
      typeof limit === 'number'
        ? `the limit is ${limit}${observed === limit ? '' : `, and this needs ${tidy(observed)}`}`
        : `"${limit}" is denied${observed === limit ? '' : `, and matches ${observed}`}`;
    const [, setting] = /^agents config set (.*)/.exec(remedy) ?? [];
    return reason(
      'guard_tripped',
      `The guard ${guard} (${level} level) tripped: ${finding}.\nIt stopped: ${action}`,
      setting === undefined
        ? `Finished work is kept. To loosen the guard and go on: ${remedy}`
        : `Finished work is kept. To loosen the guard, in the plan's checkout: ${remedy}\n` +
            `Then go on: agents plan resume ${id}\n` +
            `Or for this plan alone, from anywhere: agents plan resume ${id} --set ${setting.replace(' ', '=')}`,
    );
  },

  pieceUnapproved: (id: string): Reason =>
    reason(
      'awaiting_approval',
      "What is ready was not applied: the plan's profile wants approval for that, and a piece cannot wait for one.",
      `Let the plan finish, or first change its profile: agents plan resume ${id} --profile auto`,
    ),

  suspended: (id: string): Reason =>
    reason('suspended', 'Suspended on request.', `Go on: agents plan resume ${id}`),

  sessionSuspended: (sessionId: string): Reason =>
    reason(
      'session_suspended',
      'Suspended with its session.',
      `Go on: agents session resume ${sessionId}`,
    ),

  interrupted: (id: string): Reason =>
    reason('interrupted', 'Interrupted. Finished work is kept.', `Go on: agents plan resume ${id}`),

  abandoned: (id: string, why: string): Reason =>
    reason(
      'interrupted',
      `Its process has ended, and the server does not go on with it. ${why}`,
      `Finished work is kept. Go on: agents plan resume ${id}`,
    ),

  drained: (id: string): Reason =>
    reason(
      'drained',
      'Its server has stopped. Finished work is kept.',
      `It goes on when a server starts here, or by: agents plan resume ${id}`,
    ),

  cancelled: (): Reason => reason('cancelled', 'Cancelled.', ''),

  uncommittedWork: (id: string, obstacle: string): Reason =>
    reason(
      'uncommitted_work',
      `Apply is waiting, because ${obstacle}.`,
      `Once that is out of the way: agents plan resume ${id}`,
    ),

  baselineFailed: (id: string, failure: Failure): Reason =>
    reason(
      'baseline_failed',
      `The baseline is red: before any change, ${describeFailure(failure)}`,
      'Workspaces hold the last commit and its dependency folders. For other untracked files, set workspace.dependencies.\n' +
        'For files outside the repository, variables or the network, see: agents config show sandbox\n' +
        'For a validation that cannot pass before the work, set baseline = "fail" or "skip"; for such an invariant, when = "apply".\n' +
        `Commit a fix, then: agents plan resume ${id}`,
    ),

  leafFailed: (id: string): Reason =>
    reason(
      'leaf_failed',
      'A leaf failed, so the plan stopped.',
      `Run the failed and cancelled leaves again: agents plan retry ${id}\n` +
        `Or apply whatever passes: agents plan resume ${id} --keep-going`,
    ),

  nothingPassed: (id: string, failed: ReadonlySet<string>): Reason =>
    reason(
      'nothing_passed',
      `${count(failed.size, 'leaf', 'leaves')} failed and no change passed.`,
      `Try again, with ${anotherCommand(failed)}: agents plan retry ${id}`,
    ),

  /** `suspects` are the titles of the leaves that the output points to. */
  finalFailed: (id: string, failure: Failure, suspects: readonly string[]): Reason =>
    reason(
      'final_failed',
      `On the whole result, ${describeFailure(failure)}\n` +
        (suspects.length > 0
          ? `The output points to: ${listSome(suspects)}.`
          : 'The output names no file of a leaf.'),
      `The work is kept: agents plan diff ${id}\n` +
        `Redo a leaf: agents plan retry ${id} FILE --command '…'\n` +
        `Or commit a fix, then: agents plan resume ${id}`,
    ),

  pieceFailed: (id: string, failure: Failure): Reason =>
    reason(
      'piece_failed',
      `What is ready was not applied: on the branch, ${describeFailure(failure)}`,
      `The plan is as it was. Try again later: agents plan apply ${id} --ready`,
    ),

  pieceConstrained: (id: string, breaches: readonly string[]): Reason =>
    reason(
      'constrained',
      ['What is ready was not applied.', ...breaches].join('\n'),
      `The plan is as it was. Try again later: agents plan apply ${id} --ready`,
    ),

  /** `command` is the one that gave up. */
  branchRestless: (ref: string, command: string): Reason =>
    reason(
      'conflict',
      `${branchName(ref)} has moved during each of ${MAX_LANDING_TRIES} tries, so nothing was put on it.`,
      `Once nothing else commits there: ${command}`,
    ),

  pieceBlocked: (id: string, obstacle: string): Reason =>
    reason(
      'uncommitted_work',
      `What is ready was not applied, because ${obstacle}.`,
      `Once that is out of the way: agents plan apply ${id} --ready`,
    ),
};

/** Sums of cents are not exact. */
function tidy(amount: number | string): number | string {
  return typeof amount === 'number' ? Number(amount.toPrecision(10)) : amount;
}
