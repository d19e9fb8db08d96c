import { setTimeout as sleep } from 'node:timers/promises';

import { Problem } from '../../domain/problem.js';
import { isUnderWay } from '../../domain/views/report.js';
import type { PlanView, Watch } from '../../index.js';
import type { CallResult } from '../../runtime.js';
import { printNotice } from '../output.js';
import type { Line } from './line.js';

const WAIT_SECONDS = 25;
const [LEAST_PAUSE_MS, MAX_PAUSE_MS] = [500, 5000];
const MAX_ABSENCE_MS = 120_000;

type News = CallResult<'plan.events'>;

/** A plan's events after `since`, page by page, across a restart of its server. */
export async function* newsOf(
  line: Line,
  plan: string,
  since: number,
  signal?: AbortSignal,
): AsyncGenerator<News & { isCaughtUp: boolean }> {
  let awaySinceMs: number | undefined;
  // The past is given even to a reader who has no time to wait.
  for (let isCaughtUp = false; !(isCaughtUp && signal?.aborted);) {
    const wait_seconds = isCaughtUp ? WAIT_SECONDS : 0;
    let news: News;
    try {
      news = await line.ask(
        'plan.events',
        { plan, since, wait_seconds },
        isCaughtUp ? signal : undefined,
      );
    } catch (error) {
      if (signal?.aborted && isCaughtUp) return;
      const isAway = error instanceof Problem && error.code === 'unavailable';
      if (!isAway || signal?.aborted || Date.now() - (awaySinceMs ?? Infinity) > MAX_ABSENCE_MS)
        throw error;
      if (awaySinceMs === undefined) printNotice(`${error.message} Waiting for it.`);
      awaySinceMs ??= Date.now();
      await pause(line, Date.now() - awaySinceMs, signal);
      continue;
    }
    awaySinceMs = undefined;
    since = news.events.at(-1)?.seq ?? since;
    isCaughtUp = since >= news.plan.seq;
    yield { ...news, isCaughtUp };
  }
}

/** It grows with the absence, and lasts at least as long as the server has asked. */
async function pause(line: Line, absenceMs: number, signal?: AbortSignal): Promise<void> {
  const ownMs = Math.min(Math.max(absenceMs / 4, LEAST_PAUSE_MS), MAX_PAUSE_MS);
  const askedMs = Math.min(line.retryAfterMs, MAX_ABSENCE_MS - absenceMs);
  await sleep(Math.max(ownMs, askedMs), undefined, { signal }).catch(() => undefined);
}

/** What hosting a plan is here: it is watched until it is at rest, and Ctrl-C suspends it. */
export async function follow(
  line: Line,
  id: string,
  since: number,
  { observer, signal }: Watch,
): Promise<PlanView> {
  for await (const { events, plan, isCaughtUp } of newsOf(line, id, since, signal)) {
    if (events.length > 0) observer?.(events, plan);
    if (isCaughtUp && !isUnderWay(plan)) return plan;
  }
  const plan = await line.ask('plan.suspend', { plan: id });
  return plan.reason_code === 'suspended' ? { ...plan, reason_code: 'interrupted' } : plan;
}
