import { EventEmitter, once } from 'node:events';

import type { Gate } from '../domain/gate/gate.js';
import { costWithin, type Request } from '../domain/gate/request.js';
import type { Tier, TierChoice } from '../domain/gate/tier.js';
import type { Amounts, GateVerdict, Violation } from '../domain/gate/verdicts.js';
import { findingFact } from '../domain/prevention/findings.js';
import { problemOf } from '../domain/problem.js';
import { reasons } from '../domain/reasons.js';
import { isOnRecord } from '../domain/records/findings.js';
import type { Leaf } from '../domain/work.js';
import type { Keeper, Settlement } from './keeper.js';
import type { PlanWriter } from './plan-writer.js';

/** An allowed call that is yet to be settled. `id` is the `seq` of its fact. */
export interface Reservation {
  id: number;
  request: Request;
  /** Where it is to run. */
  tier?: Tier;
}

/** Takes a hosted plan's actions through its gate, and keeps the ledger and the journal in step. */
export class Gatekeeper implements Keeper {
  readonly #ledgerChanges = new EventEmitter().setMaxListeners(0);

  constructor(
    private readonly gate: Gate,
    private readonly writer: PlanWriter,
  ) {}

  violationIn(requests: readonly Request[]): Violation | null {
    for (const request of requests) {
      const ruling = this.gate.judge(request);
      if (ruling.kind === 'halt') return ruling.violation;
    }
    return null;
  }

  /** For what cannot wait for an answer. */
  allows(request: Request): boolean {
    return this.gate.judge(request).kind === 'allow';
  }

  /** Whether nothing but the profile could stand in its way. */
  allowsUnasked(request: Request): boolean {
    const { question } = request;
    return this.allows({
      ...request,
      isDecision: false,
      question: question && { ...question, topics: [] },
    });
  }

  denies(leaf: Leaf | null, tool: string, isReadOnly: boolean): boolean {
    return this.gate.denies(leaf, tool, isReadOnly);
  }

  mayShow(leaf: Leaf | null, path: string): boolean {
    return this.gate.mayShow(leaf, path);
  }

  roomFor(leaf: Leaf | null): Promise<Amounts> {
    return Promise.resolve(this.gate.ledger.roomFor(leaf));
  }

  trip(violation: Violation): never {
    // A dry run has no journal, and `apply --ready` leaves a plan at rest as it is.
    if (this.writer.record.status.state === 'ACTIVE')
      this.writer.write({ type: 'GUARD_TRIGGERED', data: violation });
    throw problemOf(reasons.guardTripped(this.writer.record.id, violation));
  }

  /** Reserves for a leaf's attempt. That needs no fact: nothing is spent until a change is submitted. */
  admit(leafId: string, request: Request, signal: AbortSignal): Promise<GateVerdict> {
    this.release(leafId);
    return this.#pass(request, signal, () =>
      this.gate.ledger.reserve(leafId, this.gate.drawsOf(request)),
    );
  }

  /** Settles a leaf's reservation on its change. */
  submit(leafId: string, request: Request, signal: AbortSignal): Promise<GateVerdict> {
    this.release(leafId);
    return this.#pass(request, signal, () => this.gate.ledger.spend(this.gate.drawsOf(request)));
  }

  release(holder: string): void {
    // Those who wait wake in a later turn, so the holder's next request comes before theirs.
    if (this.gate.ledger.release(holder)) this.#ledgerChanges.emit('release');
  }

  consult(request: Request, signal: AbortSignal): Promise<GateVerdict> {
    return this.#pass(request, signal, () => undefined);
  }

  async call(
    request: Request,
    signal: AbortSignal,
    work: (cost: Amounts, tier?: Tier) => Promise<Settlement>,
  ): Promise<GateVerdict> {
    const { verdict, reservation } = await this.reserve(request, signal);
    if (!reservation) return verdict;
    let settlement: Settlement | undefined;
    try {
      await this.writer.flushed();
      settlement = await work(reservation.request.cost ?? {}, reservation.tier);
      return verdict;
    } finally {
      this.settle(reservation, settlement);
    }
  }

  /** The first half of a call. The reservation's fact is written, and not yet durable. */
  async reserve(
    wanted: Request,
    signal: AbortSignal,
  ): Promise<{ verdict: GateVerdict; reservation?: Reservation }> {
    const { writer, gate } = this;
    let reservation: Reservation | undefined;
    const verdict = await this.#pass(wanted, signal, (request, approval, tier) => {
      const { tool = null, cost: amounts = {} } = request;
      writer.writeFor(request.leaf, { type: 'BUDGET_RESERVED', data: { tool, amounts, approval } });
      reservation = { id: writer.record.seq, request, tier };
      gate.ledger.reserve(`call ${reservation.id}`, gate.drawsOf(request));
    });
    if (verdict.kind === 'refuse')
      writer.writeFor(wanted.leaf, { type: 'CALL_REFUSED', data: { reason: verdict.reason } });
    return { verdict, reservation };
  }

  /** Without a settlement, the call stands at its worst case. */
  settle({ id, request }: Reservation, settlement?: Settlement): void {
    const { used: amounts, failed } = settlement ?? { used: request.cost ?? {}, failed: true };
    const data = { reservation: id, amounts, failed };
    this.writer.writeFor(request.leaf, { type: 'BUDGET_SETTLED', data });
    this.gate.ledger.spend(this.gate.drawsOf({ ...request, cost: amounts }));
    this.release(`call ${id}`);
  }

  #fitted(request: Request): Request {
    const { stretch, leaf } = request;
    return stretch
      ? { ...request, cost: costWithin(stretch, this.gate.ledger.roomFor(leaf)) }
      : request;
  }

  /** One fact for a tool or a kind of worker, until the choice or its reason changes. */
  #noteTier(data: TierChoice): void {
    const last = this.writer.record.conduct.tiers.get(data.subject);
    const isSame =
      last?.tier === data.tier && last.reason === data.reason && last.domain === data.domain;
    if (!isSame) this.writer.write({ type: 'TIER_CHOSEN', data });
  }

  /** A question may be put many times, and is one finding. Each refusal is one of its own. */
  #report(request: Request, verdict: 'ask' | 'refuse'): void {
    const { leaf } = request;
    for (const finding of this.gate.findingsOn(request)) {
      const isNews =
        finding.severity === 'high'
          ? !isOnRecord(this.writer.record.findings, leaf?.id ?? null, finding)
          : verdict === 'refuse';
      if (isNews) this.writer.writeFor(leaf, findingFact(finding));
    }
  }

  /** `take` runs in the same turn as the verdict that allows it, so that nothing comes between. */
  async #pass(
    wanted: Request,
    signal: AbortSignal,
    take: (request: Request, approval: string | null, tier?: Tier) => void,
  ): Promise<GateVerdict> {
    const { approvals, status } = this.writer.record;
    for (;;) {
      signal.throwIfAborted();
      const request = this.#fitted(wanted);
      const ruling = this.gate.judge(request);
      if (ruling.kind === 'wait') {
        await once(this.#ledgerChanges, 'release', { signal });
        continue;
      }
      if (ruling.kind === 'allow') {
        const isCounted =
          request.isDecision && status.config.profile.max_consecutive_auto_decisions;
        if (isCounted) this.writer.writeFor(request.leaf, { type: 'DECISION_TAKEN', data: {} });
        const choice = this.gate.tierFor(request);
        if (choice) this.#noteTier(choice);
        take(request, ruling.approval ?? null, choice?.tier);
      }
      if (ruling.kind === 'ask' || ruling.kind === 'refuse') this.#report(request, ruling.kind);
      if (ruling.kind === 'ask') {
        const { id, subplan_id } = ruling.approval;
        const isAsked =
          approvals.pending.get(subplan_id)?.id === id ||
          approvals.rejections.get(subplan_id)?.approval.id === id;
        const about = subplan_id ?? undefined;
        if (!isAsked)
          this.writer.write({
            type: 'APPROVAL_REQUESTED',
            subplan_id: about,
            data: ruling.approval,
          });
      }
      return ruling;
    }
  }
}
