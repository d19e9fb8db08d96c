import { once, setMaxListeners } from 'node:events';

import { deadlineOf, type Wait } from '../domain/deadline.js';
import type { FairShare } from '../domain/fair-share.js';
import { messageOf, Problem } from '../domain/problem.js';
import { DRAINED, type Watch } from './host.js';

export const MAX_HOSTED_PLANS = 256;

export interface ResidenceHooks {
  /** A plan that was hosted here has come to rest. */
  onRest(planId: string): void;
  say(message: string): void;
}

/** The plans that a server hosts. They outlast the requests that set them going. */
export class Residence {
  readonly #stays = new Set<Promise<unknown>>();
  readonly #leaving = new AbortController();
  #isDraining = false;

  constructor(
    private readonly slots: FairShare,
    private readonly hooks: ResidenceHooks,
  ) {
    setMaxListeners(0, this.#leaving.signal);
  }

  get isDraining(): boolean {
    return this.#isDraining;
  }

  /** It is asked before a plan is stored, so that a refusal leaves none behind. */
  requireRoom(): void {
    this.#requireOpen();
    if (this.#stays.size < MAX_HOSTED_PLANS) return;
    const message = `The server already runs ${MAX_HOSTED_PLANS} plans, which is its limit.`;
    throw new Problem('unavailable', message, 'Try again when some have ended.');
  }

  /** Resolves once the plan is under way or `work` has ended, and rejects if it fails before that. */
  host(planId: string, work: (watch: Watch) => Promise<unknown>): Promise<void> {
    this.#requireOpen();
    return new Promise((resolve, reject) => {
      let isUnderWay = false;
      const observer: Watch['observer'] = (events) => {
        isUnderWay ||= events.some(({ type }) => type === 'PLAN_ACTIVATED');
        if (isUnderWay) resolve();
      };
      const stay = work({ signal: this.#leaving.signal, observer })
        .then(
          () => {
            resolve();
            this.hooks.onRest(planId);
          },
          (error: Error) => {
            if (isUnderWay) this.hooks.say(`Plan ${planId} has stopped: ${messageOf(error)}`);
            reject(error);
          },
        )
        .finally(() => this.#stays.delete(stay));
      this.#stays.add(stay);
    });
  }

  /** Starts no more leaves, lets those that run finish until the wait is over, and suspends the plans. */
  async drain(wait: Wait): Promise<void> {
    this.#isDraining = true;
    const { signal, clear } = deadlineOf(wait);
    void this.slots.drain().then(clear);
    if (!signal.aborted) await once(signal, 'abort');
    this.#leaving.abort(DRAINED);
    await Promise.all(this.#stays);
  }

  #requireOpen(): void {
    if (!this.#isDraining) return;
    throw new Problem('unavailable', 'The server is stopping.', 'Try again once it is back.');
  }
}
