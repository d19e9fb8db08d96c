import { seatOf } from '../actors/plan-repository.js';
import { LOCAL_USER, userOf } from '../domain/access/caller.js';
import { Problem } from '../domain/problem.js';
import type { SessionRecord } from '../domain/records/session.js';
import type { Context } from './context.js';
import { findSession } from './lookup.js';

/** The user's open sessions that were started in `repository` on this machine, newest first. */
export async function sessionsIn(
  { services, caller }: Context,
  repository: string | null,
): Promise<SessionRecord[]> {
  const [seat, user] = [await seatOf(services), caller?.user ?? LOCAL_USER];
  return (await services.journal.summaries('session'))
    .filter((one) => one.state !== 'TERMINATED' && userOf(one) === user)
    .filter((one) => one.repository === repository && one.seat === seat);
}

/** The newest of those that the user started. */
export async function sessionToJoin(
  context: Context,
  repository: string | null,
): Promise<SessionRecord | undefined> {
  return (await sessionsIn(context, repository)).find(({ implicit }) => !implicit);
}

export async function openSession(context: Context, id: string): Promise<SessionRecord> {
  const session = await findSession(context, id);
  requireOpen(session);
  return session;
}

export function requireOpen({ id, state }: SessionRecord): void {
  if (state !== 'TERMINATED') return;
  throw new Problem(
    'wrong_state',
    `Session ${id} has stopped.`,
    'Start another: agents session start',
  );
}

export function requireActive({ id, state }: SessionRecord): void {
  if (state !== 'SUSPENDED') return;
  const hint = `Resume it first: agents session resume ${id}`;
  throw new Problem('wrong_state', `Session ${id} is suspended, and its plans with it.`, hint);
}
