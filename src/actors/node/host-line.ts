import { setTimeout as sleep } from 'node:timers/promises';

import { BEATS_PER_LEASE, type Answer, type Call, type Ticket } from '../../domain/cluster/jobs.js';
import type { Cluster } from '../../services/cluster/cluster.js';

const RETRY_MS = 200;

/** A host that only sleeps finds this when it wakes, and then need not wait for the job. */
const LAST_WORD: Omit<Extract<Call, { type: 'END' }>, keyof JobClaim> = {
  type: 'END',
  turn: Number.MAX_SAFE_INTEGER,
  outcome: { kind: 'stopped' },
  facts: [],
  bodies: [],
  shipment: null,
};

/** The job is no longer this node's. */
export class JobGone extends Error {}

export type JobClaim = Pick<Call, 'fence' | 'job' | 'claim'>;

/** A node's connection to the host of one job. It says that the node lives, and learns that the host does. */
export class HostLine {
  readonly #stop = new AbortController();
  readonly #timer: NodeJS.Timeout;
  /** Aborts when the work is to end. */
  readonly signal: AbortSignal = this.#stop.signal;
  #gone: JobGone | undefined;
  #silentBeats = 0;
  #isLeaving = false;

  constructor(
    private readonly cluster: Cluster,
    readonly ticket: Ticket,
    readonly caller: JobClaim,
    leaseMs: number,
  ) {
    const beatMs = leaseMs / BEATS_PER_LEASE;
    this.#timer = setInterval(() => this.#beat(beatMs), beatMs);
  }

  stop(): void {
    this.#stop.abort();
  }

  /** Stops the work, and from now on waits for no host that does not answer. */
  leave(): void {
    this.#isLeaving = true;
    this.stop();
  }

  /** Sends a call until it is answered. */
  async ask(call: Call): Promise<Answer> {
    for (; !this.#gone; await sleep(RETRY_MS)) {
      const answer = await this.#send(call);
      if (answer && answer.kind !== 'gone') return answer;
      if (this.#isLeaving) this.#giveUp('its host cannot be reached');
    }
    throw this.#gone;
  }

  close(): void {
    clearInterval(this.#timer);
  }

  #beat(beatMs: number): void {
    this.#silentBeats = this.cluster.wasPresentFor(beatMs) ? this.#silentBeats + 1 : 0;
    if (this.#gone) return;
    const isDeserted = this.#silentBeats > BEATS_PER_LEASE;
    if (isDeserted) this.#giveUp('its host has fallen silent');
    const call: Call = { ...(isDeserted ? LAST_WORD : { type: 'ALIVE' }), ...this.caller };
    this.#send(call).catch(() => null);
  }

  async #send(call: Call): Promise<Answer | null> {
    const answer = await this.cluster.exchange.call(this.ticket, call);
    if (answer) this.#silentBeats = 0;
    if (answer?.kind === 'gone') this.#giveUp('its host no longer wants it from this node');
    if (answer?.kind === 'noted' && answer.mustStop) this.stop();
    return answer;
  }

  #giveUp(cause: string): void {
    this.#gone ??= new JobGone(cause);
    this.stop();
  }
}
