import { seatOf } from '../../actors/plan-repository.js';
import { Problem } from '../../domain/problem.js';
import type { PlanRecord } from '../../domain/records/plan.js';
import { branchName, shortCommit } from '../../domain/wording.js';
import type { Repository } from '../../services/git/repository.js';
import type { Context } from '../context.js';

/**
 * On a cluster, refuses a clone that has yet to get what the plan builds on. It would pass for a
 * branch that the user has moved, and the result would lack that work.
 */
export async function checkCaughtUp(
  { services }: Context,
  { id, origin, applied, status, seat }: PlanRecord,
  repository: Repository,
): Promise<void> {
  const own = await seatOf(services);
  if (own === undefined || !origin) return;
  const refuse = (ref: string, commit: string, what: string): never => {
    throw new Problem(
      'wrong_state',
      `${branchName(ref)} in ${repository.root} lacks commit ${shortCommit(commit)}, ${what}.`,
      `Pull it first or, if it was never pushed: git merge ${commit}`,
    );
  };
  const isBehind = async (ref: string, commit: string): Promise<boolean> => {
    const tip = seat === own ? null : await repository.tip(ref);
    return tip !== null && tip !== commit && repository.isAncestor(tip, commit);
  };
  const piece = applied.pieces.at(-1);
  if (!piece) {
    if (await isBehind(origin.ref, origin.base))
      refuse(origin.ref, origin.base, `which plan ${id} started from`);
    return;
  }
  const { ref, commit } = piece;
  // After a prune the commit itself may be unknown here.
  if (!(await repository.tip(commit))) {
    if (seat !== own) refuse(ref, commit, `which plan ${id} has applied`);
    return;
  }
  const tip = await repository.tip(ref);
  // What an ended plan has applied may have been squashed or rebased since.
  const lacks =
    status.outcome === null
      ? !tip || !(await repository.isAncestor(commit, tip))
      : await isBehind(ref, commit);
  if (lacks) refuse(ref, commit, `which plan ${id} has applied`);
}
