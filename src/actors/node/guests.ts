import type { Assignment, Ticket } from '../../domain/cluster/jobs.js';
import { must } from '../../domain/collections.js';
import type { Replica } from '../../services/cluster/replica.js';
import type { Services } from '../services.js';
import { Visit } from './visit.js';

const SWEEP_MS = 5000;
/** Workspaces outlast the wait for a merge validation. */
const VISIT_IDLE_MS = 15 * 60_000;
/** The commits outlast a wait for a person, so that a resume needs only those that are new. */
const REPLICA_IDLE_MS = 60 * 60_000;

interface Guest {
  replica: Replica;
  /** The last is under the newest brief. */
  visits: Visit[];
  /** The jobs that are being claimed or done. */
  jobs: number;
  lastUsedMs: number;
}

/** What a node keeps of the plans that it works for, until they no longer need it. */
export class Guests {
  readonly #guests = new Map<string, Guest>();
  readonly #timer = setInterval(() => void this.#sweepOnce(), SWEEP_MS);
  #sweeping: Promise<void> | undefined;

  constructor(
    private readonly services: Services,
    private readonly newReplica: (planId: string) => Replica,
    private readonly fenceOf: (planId: string) => Promise<number | null>,
  ) {}

  /**
   * Keeps all that it has of a plan while `work` runs. That gets the number of the brief that is
   * here, and a way to the visit for an assignment.
   */
  async hold<T>(
    ticket: Ticket,
    work: (briefed: number | null, visitFor: (assignment: Assignment) => Visit) => Promise<T>,
  ): Promise<T> {
    const guest = this.#guests.get(ticket.plan) ?? {
      replica: this.newReplica(ticket.plan),
      visits: [],
      jobs: 0,
      lastUsedMs: 0,
    };
    this.#guests.set(ticket.plan, guest);
    const own = (): Visit[] => guest.visits.filter(({ host }) => host.fence === ticket.fence);
    const known = own().at(-1);
    const visitFor = ({ briefNumber, brief = known?.brief }: Assignment): Visit => {
      const found = own().find((visit) => visit.briefNumber === briefNumber);
      const visit =
        found ?? new Visit(this.services, guest.replica, ticket, briefNumber, must(brief));
      if (!found) guest.visits.push(visit);
      return visit;
    };
    guest.jobs += 1;
    try {
      return await work(known?.briefNumber ?? null, visitFor);
    } finally {
      guest.jobs -= 1;
      guest.lastUsedMs = performance.now();
    }
  }

  async close(): Promise<void> {
    clearInterval(this.#timer);
    await Promise.all(
      [...this.#guests.values()].flatMap(({ visits }) => visits.map((one) => one.close())),
    );
  }

  async #sweepOnce(): Promise<void> {
    // What fails is left for the next time, or for the end of the node.
    this.#sweeping ??= this.#sweep()
      .catch(() => undefined)
      .finally(() => (this.#sweeping = undefined));
    await this.#sweeping;
  }

  async #sweep(): Promise<void> {
    for (const [planId, guest] of this.#guests) {
      const idleMs = (): number => (guest.jobs > 0 ? 0 : performance.now() - guest.lastUsedMs);
      const mayBeOver = guest.visits.length > 0 && idleMs() > SWEEP_MS;
      const isOver = mayBeOver && (await this.fenceOf(planId)) !== guest.visits.at(-1)?.host.fence;
      const current = isOver || idleMs() > VISIT_IDLE_MS ? undefined : guest.visits.at(-1);
      const spent = guest.visits.filter((visit) => visit !== current && !visit.isBusy);
      guest.visits = guest.visits.filter((visit) => !spent.includes(visit));
      for (const visit of spent) await visit.close();
      if (idleMs() < REPLICA_IDLE_MS) continue;
      this.#guests.delete(planId);
      await guest.replica.remove();
    }
  }
}
