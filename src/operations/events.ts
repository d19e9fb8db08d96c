import { publish as record } from '../actors/host.js';
import { byCommand, withPlan } from '../actors/lease.js';
import { checkCustomEvent, toEvent, type PlanEvent } from '../domain/events.js';
import { idFor } from '../domain/ids.js';
import type { Context } from './context.js';
import { findPlan } from './lookup.js';

export interface SubscribeOptions {
  types?: readonly string[];
  /** Only events after this `seq`. */
  since?: number;
  signal?: AbortSignal;
}

/** The plan's events: the past, then live, until the plan is TERMINATED or `signal` aborts. */
export async function* subscribe(
  context: Context,
  plan: string,
  { types, since = 0, signal = new AbortController().signal }: SubscribeOptions = {},
): AsyncGenerator<PlanEvent> {
  const { id, state } = await findPlan(context, plan);
  let hasEnded = state === 'TERMINATED';
  for await (const page of context.services.bus.follow(id, since, signal)) {
    if (page.length === 0 && hasEnded) return;
    for (const entry of page) {
      hasEnded ||= entry.fact.type === 'PLAN_TERMINATED';
      const event = toEvent(id, entry);
      if (!types || types.includes(event.type)) yield event;
    }
  }
}

/** Resolves once the event is in the plan's journal, where it is exactly once. */
export async function publish(
  context: Context,
  plan: string,
  type: string,
  data: unknown = {},
): Promise<{ plan_id: string; type: string; data: unknown }> {
  checkCustomEvent(type, data);
  const { services } = context;
  const { id } = await findPlan(context, plan);
  const event = { id: idFor(context.caller, 'event'), type, data };
  await withPlan<unknown>(services, id, {
    elsewhere: byCommand(services, id, ({ publishedIds }) => ({
      command: { type: 'PUBLISH', event },
      isDone: () => publishedIds.has(event.id),
    })),
    here: (writer) => {
      record(writer, event);
      return writer.flushed();
    },
  });
  return { plan_id: id, type, data };
}
