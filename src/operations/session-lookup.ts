import { Problem } from '../domain/problem.js';
import type { SessionRecord } from '../domain/records/session.js';
import type { Context } from './context.js';
import { findSession } from './lookup.js';

/** The newest open session that the user started in `repository`. */
export async function sessionToJoin(
  { services }: Context,
  repository: string | null,
): Promise<SessionRecord | undefined> {
  return (await services.journal.summaries('session')).find(
    (session) =>
      !session.implicit && session.state !== 'TERMINATED' && session.repository === repository,
  );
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
