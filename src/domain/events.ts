import { planFactSchema, sessionFactSchema, type Entry, type PlanFact } from './facts.js';
import { isNestedOver } from './nesting.js';
import { Problem } from './problem.js';

const MAX_EVENT_DATA_BYTES = 64 * 1024;
/** Some thousands overflow the stack of whoever writes the event as JSON. */
const MAX_EVENT_DATA_LEVELS = 500;

/** A fact as subscribers see it. */
export interface PlanEvent {
  seq: number;
  time: string;
  type: string;
  plan_id: string;
  subplan_id: string | null;
  data: unknown;
}

/** Names that subscribers must be able to trust. */
const RESERVED_TYPES = new Set<string>(
  [...planFactSchema.options, ...sessionFactSchema.options].map(({ shape }) => shape.type.value),
);

const WITH_CONFIG = new Set<string>(
  planFactSchema.options
    .filter(({ shape }) => 'config' in shape.data.shape)
    .map(({ shape }) => shape.type.value),
);

export function toEvent(planId: string, { seq, timeMs, fact }: Entry<PlanFact>): PlanEvent {
  const { type, data } = fact.type === 'EVENT_PUBLISHED' ? fact.data : fact;
  const time = new Date(timeMs).toISOString();
  return { seq, time, type, plan_id: planId, subplan_id: fact.subplan_id ?? null, data };
}

/** A built-in event has its fact's type and data. */
export function factOf(event: PlanEvent): PlanFact {
  return event as unknown as PlanFact;
}

/** A plan's config holds that of the server's own user, which is not for its callers. */
export function forCallers<Event extends PlanEvent>(event: Event): Event {
  if (!WITH_CONFIG.has(event.type)) return event;
  const { config: _, ...data } = event.data as { config?: unknown };
  return { ...event, data };
}

export function isCustomEvent({ type, data }: { type: string; data?: unknown }): boolean {
  return faultOf(type, data) === null;
}

export function checkCustomEvent(type: string, data: unknown): void {
  const fault = faultOf(type, data);
  if (fault) throw fault;
}

function faultOf(type: string, data: unknown): Problem | null {
  if (!/^[A-Za-z][\w.:-]{0,63}$/.test(type)) {
    const hint = 'Use up to 64 letters, digits and "_.:-", starting with a letter.';
    return new Problem('bad_input', `"${type}" cannot be an event type.`, hint);
  }
  if (RESERVED_TYPES.has(type.toUpperCase())) {
    const hint = 'Choose a type of your own, such as CUSTOM.';
    return new Problem('bad_input', `${type} is a built-in event, which only plans emit.`, hint);
  }
  if (isNestedOver(MAX_EVENT_DATA_LEVELS, data)) {
    const message = `The event's data is nested deeper than ${MAX_EVENT_DATA_LEVELS} levels.`;
    return new Problem('bad_input', message, 'Flatten it.');
  }
  if (Buffer.byteLength(JSON.stringify(data ?? null)) > MAX_EVENT_DATA_BYTES) {
    const message = `The event's data is over the limit of ${MAX_EVENT_DATA_BYTES} bytes.`;
    return new Problem('bad_input', message, 'Store it elsewhere and publish a reference.');
  }
  return null;
}
