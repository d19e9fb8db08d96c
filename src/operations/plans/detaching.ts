import { setTimeout as sleep } from 'node:timers/promises';

import type { Watch } from '../../actors/host.js';
import { toEvent } from '../../domain/events.js';
import type { PlanFact } from '../../domain/facts.js';
import { Problem } from '../../domain/problem.js';
import type { Context } from '../context.js';
import { findPlan } from '../lookup.js';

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
export async function handOver(
  context: Context,
  id: string,
  seq: number,
  { observer }: Watch,
): Promise<void> {
  const child = context.resumeInBackground(id);
  for (let read = seq; ; await sleep(POLL_MS)) {
    const hadEnded = child.hasEnded();
    const entries = await context.services.journal.read('plan', id, read);
    // Its warnings are for whoever is about to walk away.
    const notices = entries.filter(({ fact }) => fact.type === 'NOTICE');
    if (notices.length > 0)
      observer?.(
        notices.map((entry) => toEvent(id, entry)),
        await findPlan(context, id),
      );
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
