// Virtual time, and the processes that live in it. Each turn of the event loop belongs to one
// process, because processes reach each other only through timers. So a timer that the product sets
// belongs to the process whose turn it is, and a kill is the end of that process's timers.
import crypto from 'node:crypto';
import { syncBuiltinESMExports } from 'node:module';
import timers from 'node:timers/promises';

import TinyQueue from 'tinyqueue';

const START_MS = Date.UTC(2030, 0, 1);
/** Node runs all promises between two immediates, so many turns can share one poll of the system. */
const TURNS_PER_POLL = 64;
const NEVER = { then() {} };

const realImmediate = setImmediate;

class Timer {
  isCleared = false;

  constructor(owner, work, everyMs) {
    this.owner = owner;
    this.work = work;
    this.everyMs = everyMs;
  }

  unref() {
    return this;
  }
}

export class Clock {
  nowMs = START_MS;
  /** The process whose turn it is. */
  current = null;
  #queue = new TinyQueue([], (a, b) => a.dueMs - b.dueMs || a.order - b.order);
  #timersSet = 0;

  get elapsedMs() {
    return this.nowMs - START_MS;
  }

  set(timer, delayMs) {
    timer.dueMs = this.nowMs + delayMs;
    timer.order = this.#timersSet++;
    this.#queue.push(timer);
    return timer;
  }

  /** Takes turns until no timer is left or `mustStop` says so. Resolves to whether none is left. */
  runOut(mustStop) {
    return new Promise((resolve) => {
      let [isOver, waiting] = [false, 0];
      const turn = () => {
        waiting -= 1;
        if (isOver) return;
        const isStopped = mustStop();
        isOver = isStopped || !this.#fireNext();
        if (isOver) resolve(!isStopped);
        else if (waiting === 0) poll();
      };
      const poll = () => {
        for (; waiting < TURNS_PER_POLL; waiting++) realImmediate(turn);
      };
      poll();
    });
  }

  #fireNext() {
    for (let timer; (timer = this.#queue.pop());) {
      const { owner, dueMs, everyMs } = timer;
      if (timer.isCleared || !owner.isAlive) continue;
      if (dueMs < owner.thawsAtMs) {
        this.set(timer, owner.thawsAtMs - this.nowMs);
        continue;
      }
      this.nowMs = dueMs;
      this.current = owner;
      if (everyMs) this.set(timer, everyMs);
      timer.work();
      return true;
    }
    return false;
  }
}

export class Process {
  isAlive = true;
  /** Until then it hangs, as under Ctrl-Z or in a laptop that sleeps. */
  thawsAtMs = 0;

  constructor(clock, pid) {
    this.clock = clock;
    this.pid = pid;
  }

  after(delayMs, work) {
    return this.clock.set(new Timer(this, work, 0), delayMs);
  }

  /** A killed process goes no further than this. */
  pause(delayMs) {
    if (delayMs > 0) return new Promise((resolve) => this.after(delayMs, resolve));
    return this.isAlive ? undefined : NEVER;
  }
}

/** From here on, this thread's timers, time and random bytes are those of `currentRun()`. */
export function takeOverTime(currentRun) {
  const clock = () => currentRun().clock;
  const set = (work, delayMs, everyMs = 0) =>
    clock().set(new Timer(clock().current, work, everyMs), delayMs);
  const whole = (delayMs) => Math.max(1, Math.ceil(delayMs ?? 0));
  const clear = (timer) => timer && (timer.isCleared = true);
  Object.assign(globalThis, {
    setTimeout: (work, delayMs) => set(work, whole(delayMs)),
    setInterval: (work, delayMs) => set(work, whole(delayMs), whole(delayMs)),
    clearTimeout: clear,
    clearInterval: clear,
  });
  Object.assign(timers, {
    setTimeout: (delayMs) => new Promise((resolve) => set(resolve, whole(delayMs))),
    setImmediate: () => new Promise((resolve) => set(resolve, 0)),
  });
  Date.now = () => clock().nowMs;
  performance.now = () => clock().elapsedMs;
  crypto.randomBytes = (size) =>
    Buffer.from(Array.from({ length: size }, () => currentRun().dice.between(0, 255)));
  syncBuiltinESMExports();
}
