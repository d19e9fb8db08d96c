import { correctAtRest, correctByHost, type Patience } from '../../actors/correcting.js';
import { finishPiece } from '../../actors/effects/pieces.js';
import { withPlan } from '../../actors/lease.js';
import { openPlanRepository } from '../../actors/plan-repository.js';
import { requireRights } from '../../domain/access/caller.js';
import { must } from '../../domain/collections.js';
import type { Correction } from '../../domain/correction/correction.js';
import { checkPossible } from '../../domain/correction/obstacles.js';
import { fixesOf } from '../../domain/correction/targets.js';
import { newId } from '../../domain/ids.js';
import { Problem } from '../../domain/problem.js';
import type { PlanRecord } from '../../domain/records/plan.js';
import { planRefs } from '../../domain/refs.js';
import type { Range } from '../../domain/work.js';
import type { Takeover } from '../../services/workspace/takeovers.js';
import type { Context } from '../context.js';
import { findSubplan } from '../lookup.js';
import { carryOut } from './correcting.js';
import type { ResumeOptions } from './launching.js';
import { recordOf } from './reading.js';
import type { PlanView } from './reports.js';

export interface TakenLeaf {
  plan_id: string;
  subplan_id: string;
  title: string;
  /** The folder to work in. */
  path: string;
  /** The folder of the leaf's takeover before this one, with all that was done there. */
  earlier_path: string | null;
}

/** Gives a leaf to a person, in a workspace with its last change. The rest of the plan goes on. */
export async function take(
  context: Context,
  id: string,
  name: string,
  { onWait }: Pick<Patience, 'onWait'> = {},
): Promise<TakenLeaf> {
  let record = await recordOf(context, id);
  requireRights(context.caller, ['paths'], 'take a leaf over');
  const leafId = findLeaf(record, name);
  if (!record.corrections.taken.has(leafId)) {
    const asked = byHand('take', leafId);
    checkPossible(record, asked);
    const correction = { ...asked, change: await startFor(context, record, leafId) };
    record = await withPlan(context.services, record.id, {
      patient: true,
      elsewhere: correctByHost(context.services, record.id, correction, { onWait }),
      here: async (writer) => {
        await context.host.atRest(writer, finishPiece);
        checkOpen(writer.record);
        correctAtRest(writer, correction);
        return writer.record;
      },
    });
  }
  if (!record.corrections.taken.has(leafId)) {
    const message = `Another correction took ${name} back just as you took it over.`;
    throw new Problem('wrong_state', message, `See which: agents plan decisions ${record.id}`);
  }
  const takeover = await takeoverOf(context, record, leafId);
  const earlier = record.corrections.history
    .filter(({ mode, subplan }) => mode === 'take' && subplan === leafId)
    .at(-2);
  return {
    plan_id: record.id,
    subplan_id: leafId,
    title: record.tree.titleOf(leafId),
    path: await context.takeovers.open(takeover),
    earlier_path: earlier
      ? await context.takeovers.find({ ...takeover, folder: earlier.id })
      : null,
  };
}

/** Submits what the person has made of the leaf, as any other change, and goes on with the plan. */
export async function handBack(
  context: Context,
  id: string,
  name: string,
  options: ResumeOptions & Patience = {},
): Promise<PlanView> {
  const record = await recordOf(context, id);
  requireRights(context.caller, ['paths'], 'hand a leaf back');
  const correction = byHand('hand_back', findLeaf(record, name));
  checkPossible(record, correction);
  const takeover = await takeoverOf(context, record, must(correction.subplan));
  const ref = `${planRefs(record.id)}/by-hand/${correction.id}`;
  const change = await context.takeovers.capture(takeover, ref);
  if (change) return carryOut(context, record.id, { ...correction, change }, options);
  const hint = `Get one: agents plan take ${record.id} ${correction.subplan}`;
  throw new Problem('not_found', `There is no folder for ${name}.`, hint);
}

function byHand(mode: Correction['mode'], subplan: string): Correction {
  return {
    id: newId(),
    by: 'user',
    decision: null,
    subplan,
    mode,
    guidance: null,
    workers: null,
  };
}

function checkOpen({ id, status }: PlanRecord): void {
  if (status.state !== 'TERMINATED' && !status.landing) return;
  const message = `Plan ${id} has ended, or is being applied.`;
  throw new Problem(
    'wrong_state',
    message,
    `Edit your own checkout, or see: agents plan correct --help`,
  );
}

function findLeaf(record: PlanRecord, name: string): string {
  checkOpen(record);
  const id = findSubplan(record, name);
  // Only the workspace of its last fix has all the work on a file.
  const isFree = name !== id && !record.corrections.taken.has(id);
  const fix = isFree ? fixesOf(record.tree, id).at(-1) : undefined;
  if (record.tree.subplans.get(id)?.kind === 'leaf') return fix?.id ?? id;
  throw new Problem('bad_input', `${name} is a group.`, 'Name one of its leaves, or a file.');
}

/** The plan's head, with the leaf's last change if that goes with it. */
async function startFor(context: Context, record: PlanRecord, leafId: string): Promise<Range> {
  const { status, change: last, lesson } = record.tree.record(leafId);
  const [head, change] = [
    must(record.head),
    last ?? record.tree.leaf(leafId).by_hand ?? lesson?.change,
  ];
  if (change && status === 'changed') return { base: change.base, commit: change.commit };
  const repository = await openPlanRepository(context.services, record);
  const name = `by-hand/${newId()}`;
  await repository.keep(record.id, name, head);
  const { head: commit } = change
    ? await repository.compose(record.id, head, [change], name).finally(() => repository.close())
    : { head };
  return { base: head, commit };
}

async function takeoverOf(context: Context, record: PlanRecord, leafId: string): Promise<Takeover> {
  return {
    ...must(record.corrections.taken.get(leafId)),
    repository: await openPlanRepository(context.services, record),
    settings: record.status.config.settings.workspace,
    planId: record.id,
  };
}
