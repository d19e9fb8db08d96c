import type { Answer, Assignment, Call, Outcome, Ticket, Turn } from '../../domain/cluster/jobs.js';
import type { Lane } from '../../domain/cluster/subjects.js';
import { must } from '../../domain/collections.js';
import type { PlanFact } from '../../domain/facts.js';
import type { Request } from '../../domain/gate/request.js';
import type { Reminder } from '../../domain/memory/recall.js';
import { reasonOf } from '../../domain/problem.js';
import type { Leaf } from '../../domain/work.js';
import type { Cargo } from '../../services/cluster/cargo.js';
import type { Gatekeeper, Reservation } from '../gatekeeper.js';
import type { Site } from './site.js';

/** A job's turns come one at a time, so none may wait long for another job's budget. */
const MAX_BUDGET_WAIT_MS = 1000;

export const GONE: Answer = { kind: 'gone' };

/** `lost`: its node fell silent. */
export type JobEnd = (Outcome | { kind: 'lost' }) & { node: string };

/** One offer of a job, as its host sees it. Only the first claim holds, and only until the job ends. */
export class Posting {
  readonly ended: Promise<JobEnd>;
  /** The checks since its node was last heard or, until it has one, since it was offered. */
  silentChecks = 0;
  /** The host has been away since it was claimed, so its node may have given it up. */
  isExcused = false;
  #end: ((ending: JobEnd) => void) | null = null;
  #holder: { claim: string; node: string } | undefined;
  #lastTurn: { turn: number; answer: Promise<Answer> } | undefined;
  #mustStop = false;
  readonly #over = new AbortController();
  readonly #reservations = new Map<number, Reservation>();

  constructor(
    readonly ticket: Ticket,
    private readonly assignment: Assignment,
    private readonly host: { site: Site; keeper: Gatekeeper; cargo: Cargo },
  ) {
    this.ended = new Promise((resolve) => (this.#end = resolve));
  }

  get isClaimed(): boolean {
    return this.#holder !== undefined;
  }

  get lane(): Lane {
    return this.#leaf ? 'attempt' : 'validation';
  }

  get #leaf(): Leaf | null {
    const { job } = this.assignment;
    return job.kind === 'attempt' ? job.input.leaf : null;
  }

  /** Returns whether a node has to be told. */
  stop(): boolean {
    this.#mustStop = true;
    if (!this.isClaimed) this.end({ kind: 'stopped' });
    return this.isClaimed;
  }

  /** A call that is still open stands at its worst case. */
  end(ending: Outcome | { kind: 'lost' }): void {
    for (const reservation of this.#reservations.values()) this.host.keeper.settle(reservation);
    this.#reservations.clear();
    this.#end?.({ ...ending, node: this.#holder?.node ?? '' });
    this.#end = null;
    this.#over.abort();
  }

  async answer(call: Call): Promise<Answer> {
    if (call.type === 'CLAIM') this.#holder ??= { claim: call.claim, node: call.node };
    if (!this.#end || call.claim !== this.#holder?.claim) return GONE;
    this.silentChecks = 0;
    if (call.type === 'ALIVE') return this.#noted;
    if (call.type === 'CLAIM') {
      const { brief, ...rest } = this.assignment;
      return call.briefed === rest.briefNumber ? rest : this.assignment;
    }
    // A turn that comes twice is taken once. Nobody waits for the answer to an earlier one.
    if (call.turn > (this.#lastTurn?.turn ?? 0)) {
      const answer = this.#take(call).catch((error: unknown) => {
        this.end({ kind: 'failed', reason: reasonOf(error) });
        return GONE;
      });
      this.#lastTurn = { turn: call.turn, answer };
    }
    return this.#lastTurn?.answer ?? GONE;
  }

  get #noted(): Answer {
    return { kind: 'noted', mustStop: this.#mustStop };
  }

  async #take(turn: Turn): Promise<Answer> {
    const { site, cargo } = this.host;
    const { writer } = site;
    if (turn.shipment) await cargo.accept(turn.shipment, await site.repository());
    if (!this.#end) return GONE;
    for (const body of turn.bodies) writer.keepLog(body);
    for (const fact of turn.facts) {
      const about = fact.type === 'NOTICE' ? null : this.#leaf;
      writer.writeFor(about, fromNode(fact, must(this.#holder).node));
    }
    const answer = await this.#act(turn);
    await writer.flushed();
    return answer;
  }

  async #act(turn: Turn): Promise<Answer> {
    const { keeper } = this.host;
    switch (turn.type) {
      case 'REPORT':
        return this.#noted;
      case 'ROOM':
        return { kind: 'room', room: await keeper.roomFor(this.#leaf) };
      case 'READ':
        return { kind: 'body', text: await this.host.site.readLog(turn.body) };
      case 'RECALL':
        return this.#recall(turn.reminder);
      case 'CONSULT':
      case 'RESERVE':
        return this.#judge(turn.type, { ...turn.request, leaf: this.#leaf });
      case 'SETTLE': {
        const reservation = this.#reservations.get(turn.reservation);
        if (this.#reservations.delete(turn.reservation)) keeper.settle(must(reservation), turn);
        return this.#noted;
      }
      case 'END':
        this.end(turn.outcome);
        return this.#noted;
    }
  }

  async #recall(reminder: Reminder): Promise<Answer> {
    const { site } = this.host;
    const entries = await site.track(this.#over.signal, (signal) =>
      site.recall(this.#leaf, reminder, signal),
    );
    return { kind: 'recalled', entries };
  }

  async #judge(how: 'CONSULT' | 'RESERVE', request: Request): Promise<Answer> {
    const [{ keeper }, patience] = [this.host, AbortSignal.timeout(MAX_BUDGET_WAIT_MS)];
    try {
      if (how === 'CONSULT')
        return { kind: 'judged', verdict: await keeper.consult(request, patience) };
      const { verdict, reservation } = await keeper.reserve(request, patience);
      if (!reservation) return { kind: 'judged', verdict };
      if (!this.#end) {
        keeper.settle(reservation, { used: {}, failed: false });
        return GONE;
      }
      this.#reservations.set(reservation.id, reservation);
      const { id, request: granted, tier } = reservation;
      return { kind: 'judged', verdict, reservation: { id, cost: granted.cost ?? {}, tier } };
    } catch (error) {
      if (patience.aborted) return { kind: 'wait' };
      throw error;
    }
  }
}

/** The fact, saying where it happened. */
export function fromNode(fact: PlanFact, node: string): PlanFact {
  switch (fact.type) {
    case 'NOTICE':
      return { ...fact, data: { message: onNode(node, fact.data.message) } };
    case 'WORKER_RAN':
    case 'VALIDATION_RAN':
    case 'FIXUP_RAN':
      return { ...fact, data: { ...fact.data, node } } as PlanFact;
    default:
      return fact;
  }
}

export const onNode = (node: string, message: string): string => `On node ${node}: ${message}`;
