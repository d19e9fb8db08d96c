import { withPlan } from '../../actors/lease.js';
import { openPlanRepository } from '../../actors/plan-repository.js';
import { readPlan } from '../../actors/plan-writer.js';
import { readSession } from '../../actors/session-writer.js';
import { must } from '../../domain/collections.js';
import { correctedAfterStep } from '../../domain/correction/after-step.js';
import { claimOn, isCorrected, takenBy, withLeaves } from '../../domain/correction/following.js';
import { Problem } from '../../domain/problem.js';
import { isDone } from '../../domain/records/leaf.js';
import { targetRef, type Follows, type PlanRecord } from '../../domain/records/plan.js';
import { layerOf } from '../../domain/settings/keys.js';
import type { Layer } from '../../domain/settings/schema.js';
import { branchName, listSome } from '../../domain/wording.js';
import type { Leaf, Step } from '../../domain/work.js';
import type { Context } from '../context.js';
import { checkCaughtUp } from './clones.js';
import { amendedConfig } from './configuring.js';
import { checkRunnable, store } from './creation.js';
import type { ResumeOptions } from './launching.js';

/**
 * The plan that takes up these leaves of a partly applied one. A leaf that a follow-up has taken is
 * retried there, so no worker gets it twice.
 */
export function followUp(
  context: Context,
  record: PlanRecord,
  chosen: readonly Leaf[],
  options: ResumeOptions,
): Promise<{ id: string; isNew: boolean }> {
  return withPlan(context.services, record.id, {
    here: async (writer) => {
      const earlier = await followUpsOf(context, record.id);
      const taken = earlier.map(takenBy);
      const isTaken = (leaf: Leaf): boolean => taken.some((has) => has(leaf));
      const leaves = chosen.filter((leaf) => !isTaken(leaf));
      const unfinished = earlier.filter(
        ({ status }) => status.outcome === null || status.outcome === 'partial',
      );
      const isLast = unfinished.length === 0 && isLastOfWork(record, new Set(leaves), isTaken);
      const steps = await stepsLeft(context, record, leaves, isLast);
      const work = leaves.filter(({ step }) => step === null);
      if (work.length > 0 || (leaves.length > 0 && steps.includes('after'))) {
        const follows = work.some(isCorrected)
          ? withLeaves(record, work, steps)
          : { ...claimOn(record, work), steps };
        const id = await createFollowUp(context, record, underWorkers(follows, options), options);
        writer.write({ type: 'FOLLOW_UP_CREATED', data: { plan_id: id } });
        return { id, isNew: true };
      }
      const taker = unfinished.find((plan) => chosen.some(takenBy(plan))) ?? unfinished[0];
      if (taker) return { id: taker.id, isNew: false };
      const message =
        leaves.length > 0
          ? `The after step of plan ${record.id} waits for the other leaves that are left.`
          : `Follow-up plans have done what plan ${record.id} left.`;
      throw new Problem('wrong_state', message, 'List the plans: agents plan list');
    },
  });
}

/** Workers that are given now replace those that a correction gave. */
export function underWorkers(follows: Follows, { settings }: ResumeOptions): Follows {
  if (!settings?.workers || !follows.subplans) return follows;
  const subplans = follows.subplans.map((one) =>
    one.kind === 'leaf' ? { ...one, workers: undefined } : one,
  );
  return { ...follows, subplans };
}

function isLastOfWork(
  { tree }: PlanRecord,
  leaves: ReadonlySet<Leaf>,
  isTaken: (leaf: Leaf) => boolean,
): boolean {
  return tree
    .leavesWhere((status) => !isDone(status))
    .every((leaf) => leaf.step !== null || leaves.has(leaf) || isTaken(leaf));
}

/** `before` is on the branch, unless a split has yet to be merged. `after` goes with the last of the work. */
async function stepsLeft(
  context: Context,
  record: PlanRecord,
  leaves: readonly Leaf[],
  isLast: boolean,
): Promise<Step[]> {
  const { id, tree, follows, applied } = record;
  const after: Step[] = isLast && (follows?.steps.includes('after') ?? true) ? ['after'] : [];
  if (!(await hasUnmergedBranches(context, record))) return after;
  const buildsOnThem = ({ step, needs }: Leaf): boolean =>
    step === 'after' || needs.some((need) => tree.record(need).status === 'changed');
  const isAfterDue = after.length > 0 && tree.subplans.has('after');
  if (!isAfterDue && !leaves.some(buildsOnThem)) return ['before', ...after];
  throw new Problem(
    'wrong_state',
    `What plan ${id} left builds on its branches, and they are not merged.`,
    `Merge ${listSome(applied.branches.map(({ name }) => name))}, then: agents plan retry ${id}`,
  );
}

/** A branch may have been squashed, so it counts as merged once all of its paths have changed. */
export async function hasUnmergedBranches(
  { services }: Context,
  record: PlanRecord,
): Promise<boolean> {
  const { applied, origin, head } = record;
  if (applied.branches.length === 0) return false;
  const repository = await openPlanRepository(services, record);
  const { base } = must(origin);
  const changed = new Set(await repository.changedPaths(base, 'HEAD'));
  return (await repository.changedPaths(base, must(head))).some((path) => !changed.has(path));
}

export async function followUpsOf(
  { services: { journal } }: Context,
  id: string,
): Promise<PlanRecord[]> {
  const plans = (await journal.summaries('plan')).filter(
    ({ follows, outcome, undo_commit }) =>
      follows === id && outcome !== 'cancelled' && !undo_commit,
  );
  return Promise.all(plans.map((plan) => readPlan(journal, plan.id)));
}

export async function createFollowUp(
  context: Context,
  record: PlanRecord,
  follows: Follows,
  { settings, apply, profile }: ResumeOptions,
): Promise<string> {
  const { goal, sessionId, owner } = record;
  const opened = await openPlanRepository(context.services, record);
  await checkCaughtUp(context, record, opened);
  const repository = opened.root;
  const own = await readSession(context.services.journal, sessionId);
  const config = await amendedConfig(context, record, own.profile, {
    settings,
    implied: await sameBranch(context, record),
    profile,
    hold: apply === false,
    refreshAction: true,
  });
  const isAfterSame = config.settings.steps.after === record.status.config.settings.steps.after;
  const after =
    follows.steps.includes('after') && isAfterSame ? correctedAfterStep(record) : undefined;
  const draft = {
    start: { goal, repository, owner, config, follows: { ...follows, after } },
    session: own.state === 'TERMINATED' ? undefined : own,
  };
  await checkRunnable(context, draft);
  return store(context, draft);
}

/** The rest belongs with the first part, whichever branch is checked out now. */
async function sameBranch({ services }: Context, record: PlanRecord): Promise<Layer> {
  const repository = await openPlanRepository(services, record);
  const ref = targetRef(record);
  const isThere = ref !== 'HEAD' && (await repository.tip(ref)) !== null;
  const isElsewhere = isThere && ref !== (await repository.currentRef());
  return isElsewhere && record.applied.branches.length === 0
    ? layerOf('apply.branch', branchName(ref))
    : {};
}
