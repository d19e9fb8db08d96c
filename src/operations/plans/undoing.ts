import { readLevels } from '../../actors/habits/trust.js';
import type { Watch } from '../../actors/host.js';
import { withPlan } from '../../actors/lease.js';
import { openPlanRepository } from '../../actors/plan-repository.js';
import type { PlanWriter } from '../../actors/plan-writer.js';
import { requireRights, userOf } from '../../domain/access/caller.js';
import { commitMessages } from '../../domain/applying/commit-messages.js';
import { must } from '../../domain/collections.js';
import { askedAt } from '../../domain/gate/decider.js';
import { Problem, problemOf } from '../../domain/problem.js';
import { reasons } from '../../domain/reasons.js';
import type { PlanRecord } from '../../domain/records/plan.js';
import { branchName, listSome, singleQuote } from '../../domain/wording.js';
import { MAX_LANDING_TRIES, type Landing } from '../../domain/work.js';
import type { Repository } from '../../services/git/repository.js';
import type { Context } from '../context.js';
import { findPlan } from '../lookup.js';
import { checkCaughtUp } from './clones.js';
import { show, type PlanView } from './reports.js';

/** Takes an applied plan back with a new commit. What was committed since is kept. */
export async function undo(
  context: Context,
  prefix: string,
  watch: Pick<Watch, 'observer'> = {},
): Promise<PlanView> {
  const { id, outcome, applied_commits, branches } = await findPlan(context, prefix);
  if (branches.length > 0) {
    const hint = `To drop them: git branch -D ${branches.map(({ name }) => singleQuote(name)).join(' ')}`;
    throw new Problem(
      'wrong_state',
      `Plan ${id} made new branches, and moved none of yours.`,
      hint,
    );
  }
  if (applied_commits.length === 0) {
    const hint = `To drop its work: agents plan cancel ${id}`;
    throw new Problem('wrong_state', `Plan ${id} has applied nothing.`, hint);
  }
  if (outcome === null) {
    const message = `Plan ${id} has not ended, and the rest of its work builds on what it applied.`;
    throw new Problem('wrong_state', message, `First: agents plan cancel ${id}`);
  }
  const { services } = context;
  await withPlan(services, id, {
    async here(writer) {
      if (context.caller && (await asksBeforeCommit(context, writer.record)))
        requireRights(
          context.caller,
          ['approve'],
          'undo a plan whose profile asks before a commit',
        );
      const repository = await openPlanRepository(services, writer.record);
      await checkCaughtUp(context, writer.record, repository);
      context.host.observe(writer, watch);
      await takeBack(repository, writer);
      await context.host.learnFrom(writer);
    },
  });
  return show(context, id);
}

async function asksBeforeCommit({ services }: Context, record: PlanRecord): Promise<boolean> {
  const { profile, settings } = record.status.config;
  const { file_write } = await readLevels(services, userOf(record), settings);
  const asked = [...profile.require_approval_for, ...askedAt(record, file_write)];
  return asked.includes('apply') || asked.includes('git_commit');
}

async function takeBack(repository: Repository, writer: PlanWriter): Promise<void> {
  const { record } = writer;
  const { applied } = record;
  // An intent from an earlier call is only finished. If it never moved the branch, it is made anew.
  for (let tries = 0; !applied.undo?.complete; tries++) {
    const finishOnly = tries === 0;
    if (!finishOnly) {
      writer.write({
        type: 'UNDO_INTENDED',
        data: { landing: await reversal(repository, record) },
      });
      await writer.flushed();
    }
    if (!applied.undo) continue;
    const { landing } = applied.undo;
    const result = await repository.land(landing, { planId: record.id, finishOnly });
    if (result.kind === 'landed')
      writer.write({ type: 'UNDO_COMPLETE', data: { commit: landing.to } });
    if (result.kind === 'blocked') {
      const hint = `Once that is out of the way: agents plan undo ${record.id}`;
      throw new Problem('uncommitted_work', `Undo is waiting, because ${result.obstacle}.`, hint);
    }
    if (result.kind === 'missed' && tries === MAX_LANDING_TRIES) {
      throw problemOf(reasons.branchRestless(landing.ref, `agents plan undo ${record.id}`));
    }
  }
}

async function reversal(repository: Repository, record: PlanRecord): Promise<Landing> {
  const { pieces } = record.applied;
  const { ref } = must(pieces.at(-1));
  const tip = await repository.tip(ref);
  let like = tip;
  for (const { base: before, commit: after } of pieces.toReversed()) {
    if (!tip || !(await repository.isAncestor(after, tip))) {
      const message = `${branchName(ref)} no longer holds the plan's commit ${after}.`;
      throw new Problem(
        'wrong_state',
        message,
        'If it was rebased, use git revert on the new commit.',
      );
    }
    const reverted = await repository.revert(must(like), { before, after });
    if ('conflicts' in reverted) {
      const ranges = pieces.toReversed().map(({ base, commit }) => `git revert ${base}..${commit}`);
      const byHand = `Resolve that by hand: ${ranges.join(' && ')}`;
      throw new Problem(
        'conflict',
        `Later commits changed the same lines, in ${listSome(reverted.conflicts)}. Nothing was undone.`,
        record.followUpId
          ? `${byHand}\nOr, if its follow-up made them, first: agents plan undo ${record.followUpId}`
          : byHand,
      );
    }
    like = reverted.commit;
  }
  const draft = { like: must(like), message: commitMessages.undo(record) };
  return { ref, from: tip, to: await repository.commitAsUser(record.id, must(tip), [draft]) };
}
