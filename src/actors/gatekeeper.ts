import { EventEmitter, once } from 'node:events';

import type { Gate } from '../domain/gate/gate.js';
import type { Request } from '../domain/gate/requests.js';
import type { Amounts, GateVerdict, Violation } from '../domain/gate/verdicts.js';
import { findingFact } from '../domain/prevention/findings.js';
import { Problem } from '../domain/problem.js';
import { reasons } from '../domain/reasons.js';
import { isOnRecord } from '../domain/records/findings.js';
import type { Leaf } from '../domain/work.js';
import type { PlanWriter } from './plan-writer.js';

/** What an allowed call turned out to use, and whether it failed. */
export interface Settlement {
  used: Amounts;
  failed: boolean;
}

/** Takes a hosted plan's actions through its gate, and keeps the ledger and the journal in step. */
export class Gatekeeper {
  readonly #ledgerChanges = new EventEmitter().setMaxListeners(0);

  constructor(
    private readonly gate: Gate,
    private readonly writer: PlanWriter,
  ) {}

  /** The first guard that one of these trips. It is for requests that cost nothing and ask nothing. */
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

  roomFor(leaf: Leaf | null): Amounts {
    return this.gate.ledger.roomFor(leaf);
  }

  /** For the plan's own effects, which end the plan by throwing. */
  enforce(requests: readonly Request[]): void {
    const violation = this.violationIn(requests);
    if (violation) this.trip(violation);
  }

  trip(violation: Violation): never {
    // A dry run has no journal, and `apply --ready` leaves a plan at rest as it is.
    if (this.writer.record.status.state === 'ACTIVE')
      this.writer.write({ type: 'GUARD_TRIGGERED', data: violation });
    const { code, message, hint } = reasons.guardTripped(this.writer.record.id, violation);
    throw new Problem(code, message, hint);
  }

  /** Reserves for a leaf's attempt. That needs no fact: nothing is spent until a change is submitted. */
  admit(leafId: string, request: Request, signal: AbortSignal): Promise<GateVerdict> {
    this.release(leafId);
    return this.#pass(
      () => request,
      signal,
      () => this.gate.ledger.reserve(leafId, this.gate.drawsOf(request)),
    );
  }

  /** Settles a leaf's reservation on its change. */
  submit(leafId: string, request: Request, signal: AbortSignal): Promise<GateVerdict> {
    this.release(leafId);
    return this.#pass(
      () => request,
      signal,
      () => this.gate.ledger.spend(this.gate.drawsOf(request)),
    );
  }

  release(holder: string): void {
    // Those who wait wake in a later turn, so the holder's next request comes before theirs.
    if (this.gate.ledger.release(holder)) this.#ledgerChanges.emit('release');
  }

  /** For a step of the plan itself. */
  consult(request: Request, signal: AbortSignal): Promise<GateVerdict> {
    return this.#pass(
      () => request,
      signal,
      () => undefined,
    );
  }

  /**
   * Runs a call that costs something, if the gate allows it. Its worst case is on record before it
   * starts, and stands as spent if the host dies or `work` throws. A request that is a function is
   * made again after each wait, to fit what is left by then.
   */
  async call(
    wanted: Request | (() => Request),
    signal: AbortSignal,
    work: () => Promise<Settlement>,
  ): Promise<GateVerdict> {
    const { writer, gate } = this;
    const make = typeof wanted === 'function' ? wanted : () => wanted;
    let [request, reservation] = [make(), 0];
    const verdict = await this.#pass(
      () => (request = make()),
      signal,
      (approval) => {
        const { tool = null, cost = {} } = request;
        this.writer.writeFor(request.leaf, {
          type: 'BUDGET_RESERVED',
          data: { tool, amounts: cost, approval },
        });
        reservation = writer.record.seq;
        gate.ledger.reserve(`call ${reservation}`, gate.drawsOf(request));
      },
    );
    if (verdict.kind === 'refuse')
      this.writer.writeFor(request.leaf, {
        type: 'CALL_REFUSED',
        data: { reason: verdict.reason },
      });
    if (verdict.kind !== 'allow') return verdict;
    let settlement: Settlement = { used: request.cost ?? {}, failed: true };
    try {
      await writer.flushed();
      settlement = await work();
      return verdict;
    } finally {
      const { used: amounts, failed } = settlement;
      this.writer.writeFor(request.leaf, {
        type: 'BUDGET_SETTLED',
        data: { reservation, amounts, failed },
      });
      gate.ledger.spend(gate.drawsOf({ ...request, cost: amounts }));
      this.release(`call ${reservation}`);
    }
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
    make: () => Request,
    signal: AbortSignal,
    take: (approval: string | null) => void,
  ): Promise<GateVerdict> {
    const { approvals, status } = this.writer.record;
    for (;;) {
      signal.throwIfAborted();
      const request = make();
      const ruling = this.gate.judge(request);
      if (ruling.kind === 'wait') {
        await once(this.#ledgerChanges, 'release', { signal });
        continue;
      }
      if (ruling.kind === 'allow') {
        const isCounted =
          request.isDecision && status.config.profile.max_consecutive_auto_decisions;
        if (isCounted) this.writer.writeFor(request.leaf, { type: 'DECISION_TAKEN', data: {} });
        take(ruling.approval ?? null);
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
