import { setTimeout as sleep } from 'node:timers/promises';

import {
  PROTOCOL,
  type Answer,
  type Assignment,
  type Job,
  type Outcome,
  type Ticket,
} from '../../domain/cluster/jobs.js';
import type { Lane } from '../../domain/cluster/subjects.js';
import { newId } from '../../domain/ids.js';
import { messageOf } from '../../domain/problem.js';
import type { Cluster, Delivery } from '../../services/cluster/cluster.js';
import type { Guests } from './guests.js';
import { HostLine, JobGone } from './host-line.js';
import type { Visit } from './visit.js';

/** The merge queue runs one validation at a time, and one more node is one more place for it. */
const VALIDATION_SLOTS = 1;
/** A node that cannot begin its jobs is quick about it, and would otherwise take them all. */
const FIRST_REST_MS = 1000;
const MAX_REST_MS = 30_000;

export interface NodeControls {
  /** Aborting has it take no more jobs, and end once those at hand are done. */
  signal?: AbortSignal;
  /** Aborting also stops those, and hands them back for other nodes. */
  halt?: AbortSignal;
  /** Hears that it listens, and of each job that ends. */
  observer?: (event: NodeEvent) => void;
}

export type NodeEvent =
  | { type: 'LISTENING'; name: string; slots: number; servers: string }
  | { type: 'JOB_ENDED'; plan_id: string; job: string; end: string; duration_ms: number };

/** A process that does the jobs of any plan on its cluster. */
export class Node {
  readonly #lines = new Set<HostLine>();
  readonly #busy: Record<Lane, Set<Promise<void>>> = { attempt: new Set(), validation: new Set() };
  readonly #draining = new AbortController();
  readonly #foreignPlans = new Set<string>();
  #jobsDone = 0;
  #restMs = 0;

  constructor(
    private readonly cluster: Cluster,
    private readonly guests: Guests,
    private readonly options: NodeControls & { name: string; slots: number },
  ) {}

  /** Resolves to the number of jobs that it has done, once it has drained. */
  async run(): Promise<number> {
    const { exchange, where: servers } = this.cluster;
    const { name, slots, signal, halt, observer } = this.options;
    const stopListening = await exchange.onStop(({ plan, fence, job }) => {
      for (const line of this.#lines) {
        const { ticket } = line;
        if (ticket.plan === plan && ticket.fence === fence && ticket.job === job) line.stop();
      }
    });
    const leave = await exchange.answerRollCalls(() => ({
      name,
      slots,
      busy: this.#busy.attempt.size,
      protocol: PROTOCOL,
    }));
    const drain = (): void => this.#draining.abort();
    whenAborted(this.#draining.signal, leave);
    whenAborted(signal, drain);
    whenAborted(halt, () => {
      drain();
      for (const line of this.#lines) line.leave();
    });
    observer?.({ type: 'LISTENING', name, slots, servers });
    try {
      await Promise.all([
        this.#serve('attempt', slots),
        this.#serve('validation', VALIDATION_SLOTS),
      ]);
    } finally {
      drain();
      await Promise.all(Object.values(this.#busy).flatMap((jobs) => [...jobs]));
      stopListening();
    }
    return this.#jobsDone;
  }

  /** It asks for a ticket only while it has a slot, so the queue's work goes to whoever is free. */
  async #serve(lane: Lane, slots: number): Promise<void> {
    const [busy, { signal }] = [this.#busy[lane], this.#draining];
    let onFreed = (): void => undefined;
    while (!signal.aborted) {
      if (busy.size >= slots) await new Promise<void>((resolve) => (onFreed = resolve));
      if (this.#restMs > 0) await sleep(this.#restMs, null, { signal }).catch(() => null);
      const delivery = await this.cluster.queue.take(lane, signal);
      if (!delivery) continue;
      const job = this.#handle(delivery)
        .catch((error: unknown) => {
          this.cluster.say(
            `A job of plan ${delivery.ticket.plan} failed here: ${messageOf(error)}`,
          );
          delivery.putOff();
        })
        .finally(() => {
          busy.delete(job);
          onFreed();
        });
      busy.add(job);
    }
  }

  async #handle(delivery: Delivery): Promise<void> {
    const { ticket } = delivery;
    if (ticket.protocol !== PROTOCOL) {
      await this.#decline(delivery);
      // Its tickets keep coming back, for a node that can do them.
      if (this.#foreignPlans.has(ticket.plan)) return;
      this.#foreignPlans.add(ticket.plan);
      const older = ticket.protocol < PROTOCOL ? 'its host, and resume the plan' : 'this node';
      return this.cluster.say(
        `Plan ${ticket.plan} is hosted by another release, whose jobs this node cannot do: that speaks protocol ${ticket.protocol}, and this node ${PROTOCOL}. Upgrade ${older}.`,
      );
    }
    const caller = { fence: ticket.fence, job: ticket.job, claim: newId() };
    await this.guests.hold(ticket, async (briefed, visitFor) => {
      const claim = { type: 'CLAIM' as const, ...caller, node: this.options.name, briefed };
      const ask = (): Promise<Answer | null> => this.cluster.exchange.call(ticket, claim);
      // If only the answer was lost, the job would wait for this node until its lease ran out.
      const answer = (await ask()) ?? (await ask());
      if (!answer) return this.#decline(delivery);
      delivery.drop();
      if (answer.kind !== 'assigned') return;
      await this.#work(
        visitFor(answer),
        answer,
        new HostLine(this.cluster, ticket, caller, answer.leaseMs),
      );
    });
  }

  /** A ticket is of no use once its host has given up or lost the lease. Until then the host may return. */
  async #decline({ ticket, ...delivery }: Delivery): Promise<void> {
    if ((await this.cluster.fenceOf(ticket.plan)) === ticket.fence) delivery.putOff();
    else delivery.drop();
  }

  async #work(visit: Visit, assignment: Assignment, line: HostLine): Promise<void> {
    const startMs = performance.now();
    this.#lines.add(line);
    if (this.options.halt?.aborted) line.leave();
    try {
      const outcome = await visit.work(assignment, line);
      const isUnfit = outcome.kind === 'unfit';
      this.#restMs = isUnfit ? Math.min(MAX_REST_MS, 2 * this.#restMs || FIRST_REST_MS) : 0;
      if (outcome.kind !== 'stopped' && !isUnfit) this.#jobsDone += 1;
      this.#report(line.ticket, assignment.job, wordsFor(outcome), startMs);
    } catch (error) {
      if (!(error instanceof JobGone)) throw error;
      this.#report(line.ticket, assignment.job, `dropped: ${error.message}`, startMs);
    } finally {
      this.#lines.delete(line);
      line.close();
    }
  }

  #report({ plan }: Ticket, job: Job, end: string, startMs: number): void {
    this.options.observer?.({
      type: 'JOB_ENDED',
      plan_id: plan,
      job: job.kind === 'attempt' ? job.input.leaf.title : job.kind,
      end,
      duration_ms: Math.round(performance.now() - startMs),
    });
  }
}

function wordsFor(outcome: Outcome): string {
  if (outcome.kind === 'unfit') return `not begun: ${outcome.cause}`;
  return outcome.kind === 'failed' ? `failed: ${outcome.reason.message}` : outcome.kind;
}

function whenAborted(signal: AbortSignal | undefined, act: () => void): void {
  if (signal?.aborted) act();
  else signal?.addEventListener('abort', act);
}
