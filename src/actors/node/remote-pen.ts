import { setImmediate as nextTurn } from 'node:timers/promises';

import type { Answer, Turn } from '../../domain/cluster/jobs.js';
import { commitsNamedIn } from '../../domain/cluster/named-commits.js';
import { addNew, pushTo } from '../../domain/collections.js';
import { about } from '../../domain/fact.js';
import type { PlanFact } from '../../domain/facts.js';
import type { PlanExcerpt } from '../../domain/records/excerpt.js';
import type { Replica } from '../../services/cluster/replica.js';
import { bodyId, type Pen } from '../plan-writer.js';
import type { JobClaim, HostLine } from './host-line.js';

type News = 'turn' | 'facts' | 'bodies' | 'shipment';
type Ask<One = Turn> = One extends Turn ? Omit<One, keyof JobClaim | News> : never;

/** A job's pen on a node. What it writes goes to the host with its next turn, commits and all. */
export class RemotePen implements Pen {
  #facts: PlanFact[] = [];
  #bodies: string[] = [];
  readonly #keptBodies = new Set<string>();
  readonly #hostHas: Set<string>;
  #turns = 0;
  #lastTurn: Promise<unknown> = Promise.resolve();

  /** `given` are the commits that came with the job. */
  constructor(
    readonly record: PlanExcerpt,
    private readonly line: HostLine,
    private readonly replica: Replica,
    given: readonly string[],
  ) {
    this.#hostHas = new Set(given);
  }

  write(fact: PlanFact): void {
    if (fact.type === 'FINDING_RAISED' || fact.type === 'INVARIANT_VIOLATED') {
      const subplan_id = fact.subplan_id ?? null;
      const finding = { ...fact.data, id: '', subplan_id, false_positive: false };
      pushTo(this.record.findings.on, subplan_id, finding);
    }
    // A turn that fails makes every later one fail, and the job's last is awaited.
    if (this.#facts.push(fact) === 1)
      nextTurn()
        .then(() => this.flushed())
        .catch(() => null);
  }

  writeFor(leaf: { id: string } | null, fact: PlanFact): void {
    this.write(about(leaf?.id, fact));
  }

  notice(message: string): void {
    this.write({ type: 'NOTICE', data: { message } });
  }

  keepLog(text: string): string | null {
    if (text === '') return null;
    const id = bodyId(text);
    if (addNew(this.#keptBodies, id)) this.#bodies.push(text);
    return id;
  }

  async flushed(): Promise<void> {
    await this.#inOrder(async () => this.#facts.length > 0 && this.#send({ type: 'REPORT' }));
  }

  /** Resolves once the host has acted on it, and all that was written before it is durable. */
  turn(ask: Ask): Promise<Answer> {
    return this.#inOrder(() => this.#send(ask));
  }

  #inOrder<T>(work: () => Promise<T>): Promise<T> {
    const result = this.#lastTurn.then(work);
    this.#lastTurn = result;
    return result;
  }

  async #send(ask: Ask): Promise<Answer> {
    const [facts, bodies] = [this.#facts, this.#bodies];
    [this.#facts, this.#bodies] = [[], []];
    const made = commitsNamedIn([facts, ask]).filter((commit) => !this.#hostHas.has(commit));
    const shipment = made.length > 0 ? await this.replica.pack(made, [...this.#hostHas]) : null;
    for (const commit of made) this.#hostHas.add(commit);
    const { line } = this;
    return line.ask({ ...ask, ...line.caller, turn: ++this.#turns, facts, bodies, shipment });
  }
}
