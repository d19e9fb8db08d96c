import { deadlineOf } from '../../domain/deadline.js';
import { forCallers, toEvent, type PlanEvent } from '../../domain/events.js';
import { isUnderWay } from '../../domain/views/report.js';
import type { Context } from '../context.js';
import { logs, recordOf, type LogEntry } from '../plans/reading.js';
import { show, type PlanView } from '../plans/reports.js';

const MAX_LOG_PAGE_CHARS = 8 * 2 ** 20;
/** A host that dies writes no fact to say so. */
const LOOK_FOR_HOST_SECONDS = 2;

export interface News {
  events: PlanEvent[];
  /** It is as new as the events, or newer. */
  plan: PlanView;
}

/** A plan's report, from which its events can be followed. One that an earlier release cached has no seq. */
export async function standing(context: Context, id: string): Promise<PlanView> {
  const plan = await show(context, id);
  return plan.seq > 0 ? plan : { ...plan, seq: (await recordOf(context, plan.id)).seq };
}

/** The next page of events. It is empty if none comes within `waitSeconds`. */
export async function news(
  context: Context,
  prefix: string,
  wait: { since: number; waitSeconds: number },
  signal: AbortSignal,
): Promise<News> {
  const plan = await standing(context, prefix);
  const events = await nextEvents(context, plan, wait, signal);
  return { events, plan: await standing(context, plan.id) };
}

/** The same without a report, for whoever has just had one. */
export async function nextEvents(
  context: Context,
  { id, state }: PlanView,
  { since, waitSeconds }: { since: number; waitSeconds: number },
  signal: AbortSignal,
): Promise<PlanEvent[]> {
  const waiting = deadlineOf({ seconds: state === 'TERMINATED' ? 0 : waitSeconds, signal });
  try {
    for await (const page of context.services.bus.follow(id, since, waiting.signal))
      if (page.length > 0) return page.map((entry) => forCallers(toEvent(id, entry)));
    return [];
  } finally {
    waiting.clear();
  }
}

/** The plan's report now and as it changes, until it is at rest or has lost its host. */
export async function* reports(
  context: Context,
  id: string,
  signal: AbortSignal,
): AsyncGenerator<PlanView> {
  for (let plan = await standing(context, id); ;) {
    yield plan;
    const isOrphan = plan.host_pid === null && !context.residence;
    if (!isUnderWay(plan) || isOrphan || signal.aborted) return;
    const wait = { since: plan.seq, waitSeconds: LOOK_FOR_HOST_SECONDS };
    await nextEvents(context, plan, wait, signal);
    plan = await standing(context, plan.id);
  }
}

/** It is empty at the end. */
export async function logPage(
  context: Context,
  id: string,
  subplan: string | undefined,
  since: number,
): Promise<LogEntry[]> {
  const page: LogEntry[] = [];
  let chars = 0;
  for await (const entry of logs(context, id, subplan, { since })) {
    page.push(forCallers(entry));
    chars += JSON.stringify(entry).length;
    if (chars > MAX_LOG_PAGE_CHARS) break;
  }
  return page;
}
