import type { Watch } from '../actors/host.js';
import { withPlan } from '../actors/lease.js';
import { plansOf } from '../actors/session-actor.js';
import { checkProfileKept } from '../domain/access/loosening.js';
import { idFor } from '../domain/ids.js';
import { Problem } from '../domain/problem.js';
import { reasons } from '../domain/reasons.js';
import type { SessionRecord } from '../domain/records/session.js';
import { currentRepository, type Context } from './context.js';
import { findSession, visible, wasMade } from './lookup.js';
import { checkProfile, defaultProfile } from './plans/configuring.js';
import { withHost, type PlanView } from './plans/reports.js';
import { resume as resumePlan } from './plans/running.js';
import { show as showProfile } from './profiles.js';
import { requireOpen, sessionsIn } from './session-lookup.js';

export interface SessionView extends SessionRecord {
  plans: PlanView[];
}

/** Plans that are created in this repository join the session, until it stops. */
export async function start(
  context: Context,
  options: { profile?: string } = {},
): Promise<SessionView> {
  const { caller } = context;
  const id = idFor(caller, 'session');
  const [profile, repository] = [
    await checkProfile(context, options.profile),
    await currentRepository(context),
  ];
  if (caller && profile !== null)
    checkProfileKept(caller, await defaultProfile(context), await showProfile(context, profile));
  if (!(await wasMade(context, 'session', id)))
    await context.host.startSession(
      { profile, repository, implicit: false, owner: caller?.user },
      id,
    );
  return show(context, id);
}

export async function list(context: Context, { all = false } = {}): Promise<SessionRecord[]> {
  const sessions = await visible(context, 'session');
  return sessions.filter(({ state }) => all || state !== 'TERMINATED');
}

export async function show(context: Context, id?: string): Promise<SessionView> {
  const session = await find(context, id);
  const plans = (await visible(context, 'plan')).filter((plan) => plan.session_id === session.id);
  return { ...session, plans: await Promise.all(plans.map((plan) => withHost(context, plan))) };
}

export async function suspend(context: Context, id?: string): Promise<SessionView> {
  const session = await find(context, id);
  requireOpen(session);
  await context.host.inSession(session, (actor) => actor.take('SUSPEND'));
  return show(context, session.id);
}

export async function stop(context: Context, id?: string): Promise<SessionView> {
  const session = await find(context, id);
  await context.host.inSession(session, (actor) => actor.take('STOP'));
  return show(context, session.id);
}

/** Also hosts the plans that the suspension stopped, until they are at rest. */
export async function resume(
  context: Context,
  id?: string,
  options: Watch & { detach?: boolean } = {},
): Promise<SessionView & { resumed: string[] }> {
  const session = await find(context, id);
  requireOpen(session);
  await context.host.inSession(session, (actor) => actor.take('RESUME'));
  const plans = await plansOf(context.services.journal, session.id);
  const stopped = plans.filter(({ reason_code }) => reason_code === 'session_suspended');
  const resumed = stopped.filter(({ phase }) => phase !== null).map((plan) => plan.id);
  const results = await Promise.allSettled(
    stopped.map((plan) =>
      plan.phase === null ? leaveWaiting(context, plan.id) : resumePlan(context, plan.id, options),
    ),
  );
  for (const result of results) if (result.status === 'rejected') throw result.reason;
  return { ...(await show(context, session.id)), resumed };
}

/** Nobody has asked this plan to run yet. */
function leaveWaiting({ services }: Context, id: string): Promise<unknown> {
  return withPlan<unknown>(services, id, {
    elsewhere: () => Promise.resolve(null),
    here: (writer) => {
      writer.write({ type: 'PLAN_SUSPENDED', data: { reason: reasons.suspended(id) } });
      return writer.flushed();
    },
  });
}

/** Without an id: the session that plans here would join, or else the newest open one here. */
async function find(context: Context, id: string | undefined): Promise<SessionRecord> {
  if (id !== undefined) return findSession(context, id);
  const repository = await currentRepository(context);
  const open = await sessionsIn(context, repository);
  const session = open.find(({ implicit }) => !implicit) ?? open[0];
  if (session) return session;
  const hint = 'Give an id from `agents session list --all`, or start one: agents session start';
  throw new Problem('not_found', 'No session is open here.', hint);
}
