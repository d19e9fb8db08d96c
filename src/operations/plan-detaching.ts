import { setTimeout as sleep } from 'node:timers/promises';

import type { PlanFact } from '../domain/facts.js';
import { Problem } from '../domain/problem.js';
import type { Context } from './context.js';

const POLL_MS = 40;

/** From these on, the plan has no more to say about bad input. */
const UNDER_WAY = new Set<PlanFact['type']>([
  'COMMANDS_CHECKED',
  'APPLY_STARTED',
  'PLAN_SUSPENDED',
  'PLAN_ERRORED',
  'PLAN_TERMINATED',
]);

/** Starts a host in the background, and waits until it is under way. `seq` is the plan's last fact. */
export async function handOver(context: Context, id: string, seq: number): Promise<void> {
  const child = context.resumeInBackground(id);
  for (let read = seq; ; await sleep(POLL_MS)) {
    const hadEnded = child.hasEnded();
    const entries = await context.services.journal.read('plan', id, read);
    if (entries.some(({ fact }) => UNDER_WAY.has(fact.type))) return;
    read += entries.length;
    if (!hadEnded || entries.length > 0) continue;
    const hint = `See why, in the foreground: agents plan resume ${id}`;
    throw new Problem(
      'system_failed',
      'The background process ended before it ran the plan.',
      hint,
    );
  }
}
