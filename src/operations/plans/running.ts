import type { Watch } from '../../actors/host.js';
import { byCommand } from '../../actors/lease.js';
import { Problem } from '../../domain/problem.js';
import { isAnswered } from '../../domain/records/approvals.js';
import type { PlanRecord } from '../../domain/records/plan.js';
import type { Context } from '../context.js';
import { findPlan } from '../lookup.js';
import { checkRunnable, draft, madeBefore, store, type PlanOptions } from './creation.js';
import {
  amends,
  checkHostable,
  checkPilot,
  launch,
  onceActive,
  refuseWhileHosted,
  type ExecuteOptions,
  type ResumeOptions,
} from './launching.js';
import { applyReady } from './pieces.js';
import type { PlanView } from './reports.js';

export interface ApplyOptions extends Omit<ResumeOptions, 'apply'> {
  /** Apply only what is merged so far, and leave the plan as it is. */
  ready?: boolean;
}

export async function run(
  context: Context,
  goal: string,
  { action, profile, resource, session, settings, ...options }: PlanOptions & ExecuteOptions = {},
): Promise<PlanView> {
  checkPilot(options.pilot);
  const made = await madeBefore(context);
  if (made) return made.state === 'CREATE' ? resume(context, made.id, options) : made;
  const plan = await draft(context, goal, { action, profile, resource, session, settings });
  plan.start.config.hold = options.apply === false;
  await checkRunnable(context, plan);
  await checkHostable(context, plan.start.config.settings, options);
  return execute(context, await store(context, plan), options);
}

export function start(context: Context, id: string, watch: Watch = {}): Promise<PlanView> {
  const elsewhere = refuseWhileHosted(context, id);
  return launch(context, id, watch, { strategyOnly: true, elsewhere });
}

export function execute(
  context: Context,
  id: string,
  options: ExecuteOptions = {},
): Promise<PlanView> {
  return launch(context, id, options, { elsewhere: refuseWhileHosted(context, id) });
}

/** With `ifAnswered`, only a plan that waited for approval and has had an answer goes on. */
export function resume(
  context: Context,
  id: string,
  { ifAnswered, ...options }: ResumeOptions & { ifAnswered?: boolean } = {},
): Promise<PlanView> {
  const elsewhere = onceActive(context, id);
  return launch(context, id, options, { isDue: ifAnswered ? isAnswered : undefined, elsewhere });
}

/** Goes on with a plan as it was last asked to, unless it has moved on since it was read. */
export function takeUp(context: Context, { id, seq, activation }: PlanRecord): Promise<PlanView> {
  return launch(
    context,
    id,
    { detach: true },
    {
      strategyOnly: activation.strategy_only,
      isDue: (record) => record.seq === seq,
      elsewhere: onceActive(context, id),
    },
  );
}

export async function apply(
  context: Context,
  id: string,
  options: ApplyOptions = {},
): Promise<PlanView> {
  const plan = await findPlan(context, id);
  if (plan.outcome === 'cancelled') {
    const hint = `Its merged work can still be read: agents plan diff ${plan.id}`;
    throw new Problem('wrong_state', `Plan ${plan.id} was cancelled, and cannot be applied.`, hint);
  }
  if (options.ready) {
    if (!amends(options) && !options.detach) return applyReady(context, plan.id, options);
    const hint = 'Pieces go to the branch that the plan was given. Leave the other options out.';
    throw new Problem('bad_input', '--ready takes no other option.', hint);
  }
  const elsewhere = byCommand(context.services, plan.id, (record) => ({
    command: { type: 'RELEASE' },
    isDone: () => !record.status.config.hold && record.status.state === 'ACTIVE',
  }));
  return launch(context, plan.id, options, { hold: false, retried: () => [], elsewhere });
}
