import type { Answer } from '../../domain/cluster/jobs.js';
import { narrow } from '../../domain/collections.js';
import type { Lookout } from '../../domain/gate/lookout.js';
import type { Request } from '../../domain/gate/request.js';
import type { Tier } from '../../domain/gate/tier.js';
import type { Amounts, GateVerdict, Violation } from '../../domain/gate/verdicts.js';
import type { Leaf } from '../../domain/work.js';
import type { Keeper, Settlement } from '../keeper.js';
import type { RemotePen } from './remote-pen.js';

/** It ends the job, and the host then ends the plan. */
export class GuardTripped extends Error {
  constructor(readonly violation: Violation) {
    super(violation.guard);
  }
}

/**
 * The plan's gate, from a node. The denylist and the sandbox are judged here, where the paths are.
 * The verdict, the approvals and the one ledger are the host's.
 */
export class RemoteKeeper implements Keeper {
  constructor(
    private readonly lookout: Lookout,
    private readonly pen: RemotePen,
  ) {}

  violationIn(requests: readonly Request[]): Violation | null {
    return requests.map((request) => this.lookout.sight(request).denied).find(Boolean) ?? null;
  }

  trip(violation: Violation): never {
    throw new GuardTripped(violation);
  }

  denies(leaf: Leaf | null, tool: string, isReadOnly: boolean): boolean {
    return this.lookout.denies(leaf, tool, isReadOnly);
  }

  mayShow(leaf: Leaf | null, path: string): boolean {
    return this.lookout.mayShow(leaf, path);
  }

  async roomFor(): Promise<Amounts> {
    return narrow(await this.pen.turn({ type: 'ROOM' }), 'room').room;
  }

  async consult(request: Request, signal: AbortSignal): Promise<GateVerdict> {
    return (await this.#put('CONSULT', request, signal)).verdict;
  }

  async call(
    request: Request,
    signal: AbortSignal,
    work: (cost: Amounts, tier?: Tier) => Promise<Settlement>,
  ): Promise<GateVerdict> {
    const { verdict, reservation } = await this.#put('RESERVE', request, signal);
    if (!reservation) return verdict;
    let settlement: Settlement = { used: reservation.cost, failed: true };
    try {
      settlement = await work(reservation.cost, reservation.tier);
      return verdict;
    } finally {
      await this.pen.turn({ type: 'SETTLE', reservation: reservation.id, ...settlement });
    }
  }

  async #put(
    type: 'CONSULT' | 'RESERVE',
    wanted: Request,
    signal: AbortSignal,
  ): Promise<Answer & { kind: 'judged' }> {
    const request = { ...wanted, sighting: this.lookout.sight(wanted) };
    for (;;) {
      signal.throwIfAborted();
      const answer = narrow(await this.pen.turn({ type, request }), 'judged', 'wait');
      if (answer.kind === 'judged') return answer;
    }
  }
}
