import type { Request } from '../domain/gate/request.js';
import type { Tier } from '../domain/gate/tier.js';
import type { Amounts, GateVerdict, Violation } from '../domain/gate/verdicts.js';
import type { Leaf } from '../domain/work.js';

/** What an allowed call turned out to use, and whether it failed. */
export interface Settlement {
  used: Amounts;
  failed: boolean;
}

/** The gate, as work in a workspace meets it: on the host, or from a node. */
export interface Keeper {
  /** The first guard that one of these trips. It is for requests that cost nothing and ask nothing. */
  violationIn(requests: readonly Request[]): Violation | null;
  /** Ends the plan by throwing. */
  trip(violation: Violation): never;
  denies(leaf: Leaf | null, tool: string, isReadOnly: boolean): boolean;
  mayShow(leaf: Leaf | null, path: string): boolean;
  roomFor(leaf: Leaf | null): Promise<Amounts>;
  /** For a step that costs nothing. */
  consult(request: Request, signal: AbortSignal): Promise<GateVerdict>;
  /**
   * Runs a call that costs something, if the gate allows it. Its worst case, which `work` is given,
   * is on record before it starts, and stands as spent if its process dies or `work` throws.
   */
  call(
    request: Request,
    signal: AbortSignal,
    work: (cost: Amounts, tier?: Tier) => Promise<Settlement>,
  ): Promise<GateVerdict>;
}

/** For the plan's own effects, which end the plan by throwing. */
export function enforce(keeper: Keeper, requests: readonly Request[]): void {
  const violation = keeper.violationIn(requests);
  if (violation) keeper.trip(violation);
}
