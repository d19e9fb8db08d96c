import { isDeepStrictEqual } from 'node:util';

import { unique } from '../collections.js';
import { digestOf } from '../digest.js';
import { DAY_MS } from '../time.js';
import type { Levels } from '../trust/levels.js';
import { branchName } from '../wording.js';
import type { Book, Likeness, PastRequest, Trigger, TriggerAction } from './book.js';
import { areSimilar } from './likeness.js';
import { lastBeatMs, patternOf } from './patterns.js';

const LEAST_REQUESTS = 3;
/** 14 days, to the nearest day. The third of a weekly request may well come an hour late. */
const WINDOW_MS = 14.5 * DAY_MS;
const CONFIDENCE = { start: 0.5, confirmed: 0.1, dismissed: -0.15, least: 0.3, unasked: 0.8 };
const MAX_REQUESTS = 100;
const MAX_TRIGGERS = 20;
const MAX_PLANS = 5;

/** A request, with all that a trigger would take from it. */
export interface Arrival {
  request: PastRequest;
  action: TriggerAction;
  ref: string;
}

/** The requests that count towards a trigger like this, oldest first. */
export function requestsLike(book: Book, likeness: Likeness, nowMs: number): PastRequest[] {
  return book.requests.filter(
    (one) => !one.is_spent && nowMs - one.at_ms <= WINDOW_MS && areSimilar(one.likeness, likeness),
  );
}

/** The book with one more request. With nothing new, the result is `book` itself. */
export function withRequest(book: Book, arrival: Arrival, nowMs: number): Book {
  const { request } = arrival;
  const isRecent = ({ at_ms }: PastRequest): boolean => nowMs - at_ms <= WINDOW_MS;
  if (!isRecent(request) || book.requests.some(({ plan_id }) => plan_id === request.plan_id))
    return book;
  const requests = [...book.requests.filter(isRecent), request]
    .sort((a, b) => a.at_ms - b.at_ms)
    .slice(-MAX_REQUESTS);
  const next = { ...book, requests };
  const similar = requestsLike(next, request.likeness, nowMs);
  const known = book.triggers.find(({ likeness }) => areSimilar(likeness, request.likeness));
  if (known) return withTrigger(next, doneByHand(known, arrival, similar));
  if (similar.length < LEAST_REQUESTS) return next;
  const kept = book.triggers
    .toSorted((a, b) => b.confidence - a.confidence || b.since_ms - a.since_ms)
    .slice(0, MAX_TRIGGERS - 1);
  return { ...next, triggers: [...kept, newTrigger(arrival, similar)] };
}

function newTrigger({ request, action, ref }: Arrival, similar: readonly PastRequest[]): Trigger {
  return {
    id: digestOf(`trigger ${request.plan_id}`, 8),
    likeness: request.likeness,
    pattern: patternOf(similar),
    action,
    domains: unique(similar.flatMap(({ domains }) => domains)).sort(),
    confidence: CONFIDENCE.start,
    activations: 0,
    suppressed_count: 0,
    last_fired_ms: null,
    turn: 0,
    told: {},
    since_ms: request.at_ms,
    anchor: request.tip,
    ref,
    plans: [request.plan_id],
  };
}

/** It follows the user's latest way. What they confirmed was another, so that has to be confirmed anew. */
function doneByHand(
  trigger: Trigger,
  { request, action, ref }: Arrival,
  similar: readonly PastRequest[],
): Trigger {
  const essence = (one: TriggerAction): TriggerAction =>
    request.likeness.recipe === null ? one : { ...one, goal: '' };
  const isSame = ref === trigger.ref && isDeepStrictEqual(essence(trigger.action), essence(action));
  // Its own runs leave gaps among the requests, which would pass for a slower rhythm.
  const isOpen = trigger.activations === 0 || trigger.pattern.kind === 'irregular';
  const found = isOpen && similar.length >= LEAST_REQUESTS ? patternOf(similar) : null;
  return {
    ...withPlanNoted(trigger, request.plan_id),
    action,
    ref,
    likeness: request.likeness,
    anchor: request.tip,
    turn: trigger.turn + 1,
    pattern: found && found.kind !== 'irregular' ? found : trigger.pattern,
    domains: unique([...trigger.domains, ...request.domains]).sort(),
    confidence: isSame ? trigger.confidence : Math.min(trigger.confidence, CONFIDENCE.start),
    since_ms: Math.max(trigger.since_ms, request.at_ms),
  };
}

export function withPlanNoted(trigger: Trigger, planId: string): Trigger {
  return { ...trigger, plans: [...trigger.plans, planId].slice(-MAX_PLANS) };
}

export function placedAt(trigger: Trigger, place: string, root: string): Trigger {
  return { ...trigger, places: { ...trigger.places, [place]: root } };
}

export const isDeleted = ({ confidence }: Trigger): boolean => confidence < CONFIDENCE.least;

/** The book with this state of a trigger. One that is deleted takes three new requests to come back. */
export function withTrigger(book: Book, trigger: Trigger): Book {
  const { id, likeness } = trigger;
  if (!isDeleted(trigger))
    return { ...book, triggers: book.triggers.map((one) => (one.id === id ? trigger : one)) };
  return {
    ...spending(book, (one) => areSimilar(one.likeness, likeness)),
    triggers: book.triggers.filter((one) => one.id !== id),
  };
}

function spending(book: Book, isSpent: (request: PastRequest) => boolean): Book {
  const requests = book.requests.map((one) => (isSpent(one) ? { ...one, is_spent: true } : one));
  return { ...book, requests };
}

/** An undone plan is no request to repeat, and counts against its trigger as a dismissal does. */
export function withUndone(book: Book, planId: string): Book {
  const isCounted = (one: PastRequest): boolean => one.plan_id === planId && !one.is_spent;
  const next = book.requests.some(isCounted) ? spending(book, isCounted) : book;
  const trigger = book.triggers.find(({ plans }) => plans.includes(planId));
  if (!trigger) return next;
  const plans = trigger.plans.filter((id) => id !== planId);
  return withTrigger(next, { ...moved(trigger, CONFIDENCE.dismissed), plans });
}

/** The time, and the commit that the project is at. */
export interface Moment {
  nowMs: number;
  head: string;
}

/** In hundredths, so that three confirmations make 0.8 and no hair more. */
function moved(trigger: Trigger, change: number): Trigger {
  const confidence = Math.min(1, Math.round((trigger.confidence + change) * 100) / 100);
  return { ...trigger, confidence, turn: trigger.turn + 1 };
}

/** A late answer keeps the beat, and an early run starts it anew. */
function settled(trigger: Trigger, { nowMs, head }: Moment, hasRun: boolean): Trigger {
  const beatMs = lastBeatMs(trigger, nowMs);
  const since_ms = hasRun && beatMs === trigger.since_ms ? nowMs : beatMs;
  return { ...trigger, since_ms, anchor: head };
}

/** A run leaves its confidence as it is. */
export function fired(trigger: Trigger, moment: Moment): Trigger {
  const { activations } = trigger;
  const next = moved(settled(trigger, moment, true), 0);
  return { ...next, activations: activations + 1, last_fired_ms: moment.nowMs };
}

export function confirmed(trigger: Trigger, moment: Moment, runs: boolean): Trigger {
  const next = runs ? fired(trigger, moment) : settled(trigger, moment, false);
  return moved(next, CONFIDENCE.confirmed);
}

export function dismissed(trigger: Trigger, moment: Moment): Trigger {
  const next = moved(settled(trigger, moment, false), CONFIDENCE.dismissed);
  return { ...next, suppressed_count: trigger.suppressed_count + 1 };
}

/** What it lacks to run unasked. */
export function lacksOf({ confidence, domains }: Trigger, levels: Levels): string[] {
  return [
    ...(confidence > CONFIDENCE.unasked ? [] : [`a confidence above ${CONFIDENCE.unasked}`]),
    ...domains
      .filter((domain) => levels[domain] !== 'AUTONOMOUS')
      .map((domain) => `AUTONOMOUS trust in ${domain}`),
  ];
}

/** Another branch may be a stranger's, and would supply the action, the config and the scripts. */
export function lacksOfCheckout({ ref }: Trigger, current: string | null): string[] {
  if (current === null) return ['its repository'];
  if (ref === 'HEAD') return ['a request from a branch'];
  return ref === current ? [] : [`a checkout of ${branchName(ref)}`];
}
