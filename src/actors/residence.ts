import { once, setMaxListeners } from 'node:events';

import { deadlineOf, type Wait } from '../domain/deadline.js';
import { messageOf, Problem } from '../domain/problem.js';
import type { FairShare } from '../domain/scheduling/fair-share.js';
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
  #arriving = 0;
  #running = 0;

  constructor(
    private readonly slots: FairShare,
    private readonly hooks: ResidenceHooks,
  ) {
    setMaxListeners(0, this.#leaving.signal);
  }

  get isDraining(): boolean {
    return this.#isDraining;
  }

  /** It aborts when the server has waited long enough for its work to end. */
  get leaving(): AbortSignal {
    return this.#leaving.signal;
  }

  /** Keeps a place while `work` sets a plan going. A refusal comes first, and so leaves no plan behind. */
  async admit<T>(work: () => Promise<T>, needsRoom: boolean): Promise<T> {
    this.#requireOpen();
    if (needsRoom && this.#running + this.#arriving >= MAX_HOSTED_PLANS) {
      const message = `The server already runs ${MAX_HOSTED_PLANS} plans, which is its limit.`;
      throw new Problem('unavailable', message, 'Try again when some have ended.');
    }
    this.#arriving += 1;
    return work().finally(() => (this.#arriving -= 1));
  }

  /** Resolves once the plan is under way or `work` has ended, and rejects if it fails before that. */
  host(planId: string, work: (watch: Watch) => Promise<unknown>): Promise<void> {
    this.#requireOpen();
    return new Promise((resolve, reject) => {
      let isUnderWay = false;
      const observer: Watch['observer'] = (events) => {
        if (isUnderWay || !events.some(({ type }) => type === 'PLAN_ACTIVATED')) return;
        isUnderWay = true;
        this.#running += 1;
        resolve();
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
        .finally(() => {
          this.#stays.delete(stay);
          if (isUnderWay) this.#running -= 1;
        });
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
