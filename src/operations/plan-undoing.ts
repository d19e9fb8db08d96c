import { withPlan } from '../actors/lease.js';
import type { PlanWriter } from '../actors/plan-writer.js';
import { must } from '../domain/collections.js';
import { commitMessages } from '../domain/commit-messages.js';
import { Problem } from '../domain/problem.js';
import type { PlanRecord } from '../domain/records/plan.js';
import { branchName, listSome } from '../domain/wording.js';
import type { Landing } from '../domain/work.js';
import type { Repository } from '../services/git/repository.js';
import type { Context } from './context.js';
import { findPlan } from './lookup.js';
import { show, type PlanView } from './plan-reading.js';

/** Takes an applied plan back with a new commit. What was committed since is kept. */
export async function undo(context: Context, prefix: string): Promise<PlanView> {
  const { id, result_commit, repository: root } = await findPlan(context, prefix);
  if (!result_commit) {
    const hint = `To drop its work: agents plan cancel ${id}`;
    throw new Problem('wrong_state', `Plan ${id} has applied nothing.`, hint);
  }
  const repository = await context.services.openRepository(must(root));
  await withPlan(context.services, id, { here: (writer) => takeBack(repository, writer) });
  return show(context, id);
}

async function takeBack(repository: Repository, writer: PlanWriter): Promise<void> {
  const { record } = writer;
  // An intent from an earlier call is only finished. If it never moved the branch, it is made anew.
  for (let finishOnly = true; !record.undo?.complete; finishOnly = false) {
    if (!finishOnly) {
      writer.write({
        type: 'UNDO_INTENDED',
        data: { landing: await reversal(repository, record) },
      });
      await writer.flushed();
    }
    if (!record.undo) continue;
    const { landing } = record.undo;
    const result = await repository.land(landing, { planId: record.id, finishOnly });
    if (result.kind === 'landed')
      writer.write({ type: 'UNDO_COMPLETE', data: { commit: landing.to } });
    if (result.kind === 'blocked') {
      const hint = `Once that is out of the way: agents plan undo ${record.id}`;
      throw new Problem('uncommitted_work', `Undo is waiting, because ${result.obstacle}.`, hint);
    }
  }
}

async function reversal(repository: Repository, record: PlanRecord): Promise<Landing> {
  const { ref, to: after } = must(record.status.landing);
  const tip = await repository.tip(ref);
  if (!tip || !(await repository.isAncestor(after, tip))) {
    const message = `${branchName(ref)} no longer holds the plan's commit ${after}.`;
    throw new Problem(
      'wrong_state',
      message,
      'If it was rebased, use git revert on the new commit.',
    );
  }
  const before = must(record.origin).base;
  const reverted = await repository.revert(tip, { before, after });
  if ('conflicts' in reverted) {
    throw new Problem(
      'conflict',
      `Later commits changed the same lines, in ${listSome(reverted.conflicts)}. Nothing was undone.`,
      `Resolve that by hand: git revert ${before}..${after}`,
    );
  }
  const draft = { like: reverted.commit, message: commitMessages.undo(record) };
  return { ref, from: tip, to: await repository.commitAsUser(record.id, tip, [draft]) };
}
