import { setTimeout as sleep } from 'node:timers/promises';

import type { Setback } from './failures.js';

const FIRST_PAUSE_MS = 250;
const MAX_PAUSE_MS = 30_000;
/** A server that is not there is seldom about to return. */
const MAX_UNREACHABLE_MS = 30_000;
/** Each call that gets through renews the others' patience, so this is what bounds them. */
const MAX_SETBACKS = 100;
/** Faults of one call, after others have got through, before it is held to be their cause. */
const MAX_STRIKES = 3;

const pauseMs = (tries: number): number => Math.min(MAX_PAUSE_MS, FIRST_PAUSE_MS * 2 ** tries);

/** One completion, over all its tries. */
export class Call {
  setbacks = 0;
  strikes = 0;
  scoutings = 0;
  isWaiting = false;
  sentAt = 0;
  /** When it first had to wait, and when it first got a fault. */
  heldAt?: number;
  faultedAt?: number;

  constructor(
    readonly patienceMs: number,
    readonly signal: AbortSignal,
    readonly onBusy: (setback: Setback) => void,
  ) {}
}

interface Outage {
  setback: Setback;
  notBefore: number;
  tries: number;
  /** The one call that is finding out whether it is over. */
  scout?: Call | undefined;
}

/** Makes the calls to one server wait together. */
export class Backoff {
  /** Oldest first. */
  readonly #calls = new Set<Call>();
  #outage: Outage | undefined;
  /** When a call last got through, and when the latest of those that did had set out. */
  #passedAt = -Infinity;
  #passedSentAt = -Infinity;
  #changed = new AbortController();

  enter(call: Call): void {
    const isStale = this.#calls.size === 0 && (this.#outage?.notBefore ?? 0) <= performance.now();
    if (isStale) this.#outage = undefined;
    this.#calls.add(call);
  }

  leave(call: Call): void {
    this.#calls.delete(call);
    if (this.#outage?.scout === call) this.#outage.scout = undefined;
    if (this.#outage) this.#wake();
  }

  /** Resolves once the call may go, or else to the setback that outlasts its patience. */
  async turn(call: Call): Promise<Setback | undefined> {
    call.isWaiting = true;
    for (let outage = this.#outage; outage; outage = this.#outage) {
      const now = performance.now();
      const deadline = this.#deadline(call, outage.setback);
      if (Math.max(now, outage.notBefore) > deadline) return outage.setback;
      if (now >= outage.notBefore && !outage.scout && this.#nextScout() === call) {
        outage.scout = call;
        call.scoutings += 1;
        break;
      }
      const signal = AbortSignal.any([call.signal, this.#changed.signal]);
      const until = now < outage.notBefore ? outage.notBefore : deadline;
      await sleep(until - now, undefined, { signal }).catch(() => call.signal.throwIfAborted());
    }
    call.isWaiting = false;
    call.sentAt = performance.now();
    return undefined;
  }

  /** The server took this call. One that set out before an outage says nothing about its end. */
  passed(call: Call): void {
    this.#passedAt = performance.now();
    this.#passedSentAt = Math.max(this.#passedSentAt, call.sentAt);
    if (this.#outage?.scout !== call) return;
    this.#outage = undefined;
    this.#wake();
  }

  /** Resolves to what becomes of the call. */
  async setBack(call: Call, setback: Setback): Promise<'again' | 'refused' | 'blocked'> {
    call.setbacks += 1;
    if (setback.kind === 'fault') call.faultedAt ??= performance.now();
    if (this.#outage || setback.kind !== 'fault' || this.#isWidespread(call)) {
      this.#holdAll(call, setback);
      return call.setbacks < MAX_SETBACKS ? 'again' : 'blocked';
    }
    if (this.#isSuspect(call) && ++call.strikes >= MAX_STRIKES) return 'refused';
    const waitMs = pauseMs(call.setbacks - 1);
    const deadline = this.#deadline(call, setback);
    if (performance.now() + waitMs > deadline) return this.#isSuspect(call) ? 'refused' : 'blocked';
    if (call.setbacks === 1) call.onBusy(setback);
    await sleep(waitMs, undefined, { signal: call.signal });
    return 'again';
  }

  #holdAll(call: Call, setback: Setback): void {
    const now = performance.now();
    const isNew = !this.#outage;
    const outage = (this.#outage ??= { setback, notBefore: now, tries: 0 });
    // The calls that were on their way when it began are not further tries.
    if (isNew || outage.scout === call) {
      outage.notBefore = Math.max(outage.notBefore, now + pauseMs(outage.tries++));
      outage.scout = undefined;
    }
    outage.setback = setback;
    outage.notBefore = Math.max(outage.notBefore, now + setback.retryAfterMs);
    if (isNew) call.onBusy(setback);
    this.#wake();
  }

  /** Another call has set out and got through since this one's first fault. */
  #isSuspect({ faultedAt = Infinity }: Call): boolean {
    return this.#passedSentAt > faultedAt;
  }

  /** Two calls have had faults, and none has got through since. */
  #isWidespread(call: Call): boolean {
    const isWitness = (one: Call): boolean => one.faultedAt !== undefined && !this.#isSuspect(one);
    return isWitness(call) && [...this.#calls].filter(isWitness).length > 1;
  }

  /** They take turns, so that a request that is itself the trouble cannot keep the others back. */
  #nextScout(): Call {
    return [...this.#calls]
      .filter(({ isWaiting }) => isWaiting)
      .reduce((best, call) => (call.scoutings < best.scoutings ? call : best));
  }

  #deadline(call: Call, { kind }: Setback): number {
    call.heldAt ??= performance.now();
    const mostMs = kind === 'unreachable' ? MAX_UNREACHABLE_MS : Infinity;
    return Math.max(call.heldAt, this.#passedAt) + Math.min(call.patienceMs, mostMs);
  }

  #wake(): void {
    this.#changed.abort();
    this.#changed = new AbortController();
  }
}
