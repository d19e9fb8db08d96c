import { must } from '../collections.js';
import type { Entry, SessionFact } from '../facts.js';
import type { LifecycleState } from './lifecycle.js';

export interface SessionRecord {
  id: string;
  state: LifecycleState;
  profile: string | null;
  repository: string | null;
  /** On a cluster, tells the machine and the home where it was started. */
  seat?: string;
  implicit: boolean;
  /** The user who made it through a server. */
  owner?: string;
  kept_until?: string;
  created_at: string;
}

const STATE_AFTER: Record<SessionFact['type'], LifecycleState> = {
  SESSION_STARTED: 'ACTIVE',
  SESSION_SUSPENDED: 'SUSPENDED',
  SESSION_RESUMED: 'ACTIVE',
  SESSION_STOPPED: 'TERMINATED',
};

export function foldSession(id: string, entries: readonly Entry<SessionFact>[]): SessionRecord {
  const { fact, timeMs } = must(entries[0], `session ${id}`);
  const start = must(fact.type === 'SESSION_STARTED' ? fact.data : null, `start of session ${id}`);
  // Another process may add a fact that it decided on before the session stopped.
  const last = entries.find((entry) => entry.fact.type === 'SESSION_STOPPED') ?? entries.at(-1);
  const state = STATE_AFTER[must(last).fact.type];
  return { id, state, ...start, created_at: new Date(timeMs).toISOString() };
}
