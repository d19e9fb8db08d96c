import type { PlanRecord } from '../records/plan.js';
import type { Leaf } from '../work.js';
import type { Cap, NumberGuard, Policies } from './policy.js';
import type { Amounts } from './verdicts.js';

/** What each cap counts. */
const COUNTED: [NumberGuard, keyof Amounts][] = [
  ['budget.max_llm_tokens', 'llm_tokens'],
  ['budget.max_llm_cost_usd', 'llm_cost_usd'],
  ['budget.max_file_writes', 'file_writes'],
  ['tool_limits.max_tool_calls_per_subplan', 'tool_calls'],
  ['tool_limits.max_tool_calls_per_plan', 'tool_calls'],
];

/** Sums of cents are not exact. */
const ROUNDING = 1e-9;

export interface Draw {
  cap: Cap;
  account: string;
  amount: number;
}

/** A plan's accounts: what is spent, and what work in flight has reserved. */
export class Ledger {
  readonly #spent = new Map<string, number>();
  readonly #reserved = new Map<string, number>();
  readonly #reservations = new Map<string, readonly Draw[]>();

  constructor(private readonly policies: Policies) {}

  /** The accounts that these amounts go on. */
  drawsOf(leaf: Leaf | null, tool: string | null, amounts: Amounts): Draw[] {
    const draws: Draw[] = [];
    for (const [guard, key] of COUNTED) {
      const amount = amounts[key];
      if (!amount || (!leaf && guard.endsWith('per_subplan'))) continue;
      // Whoever writes a file, the rules of `file_write` say how many may be written.
      const cap = this.policies.for(leaf, key === 'file_writes' ? 'file_write' : tool).caps[guard];
      const account = guard.endsWith('per_subplan') ? `${cap.account} ${leaf?.id}` : cap.account;
      draws.push({ cap, account, amount });
    }
    return draws;
  }

  spentOn(account: string): number {
    return this.#spent.get(account) ?? 0;
  }

  /** What the leaf could still use, were nothing reserved. */
  roomFor(leaf: Leaf | null): Amounts {
    const roomOf = (key: keyof Amounts): number =>
      Math.min(
        ...this.drawsOf(leaf, null, { [key]: 1 }).map(
          ({ cap, account }) => cap.limit - this.spentOn(account),
        ),
      );
    return Object.fromEntries(COUNTED.map(([, key]) => [key, roomOf(key)]));
  }

  /** The first draw that does not fit. While others have reserved on its account, it yet may. */
  overdraft(draws: readonly Draw[]): { cap: Cap; observed: number; isFinal: boolean } | null {
    for (const { cap, account, amount } of draws) {
      const reserved = this.#reserved.get(account) ?? 0;
      const observed = this.spentOn(account) + reserved + amount;
      if (observed > cap.limit + ROUNDING) return { cap, observed, isFinal: reserved < ROUNDING };
    }
    return null;
  }

  reserve(holder: string, draws: readonly Draw[]): void {
    this.#reservations.set(holder, draws);
    add(this.#reserved, draws, 1);
  }

  /** Returns whether the holder had a reservation. */
  release(holder: string): boolean {
    add(this.#reserved, this.#reservations.get(holder) ?? [], -1);
    return this.#reservations.delete(holder);
  }

  spend(draws: readonly Draw[]): void {
    add(this.#spent, draws, 1);
  }
}

function add(totals: Map<string, number>, draws: readonly Draw[], sign: 1 | -1): void {
  for (const { account, amount } of draws)
    totals.set(account, (totals.get(account) ?? 0) + sign * amount);
}

/** The accounts as the record leaves them. */
export function ledgerOf({ spending, tree }: PlanRecord, policies: Policies): Ledger {
  const ledger = new Ledger(policies);
  for (const { leafId, tool, amounts } of spending.expenses.values()) {
    // What a leaf spent before a correction took it out of the tree still counts for the plan.
    const leaf = leafId !== null && tree.subplans.has(leafId) ? tree.leaf(leafId) : null;
    ledger.spend(ledger.drawsOf(leaf, tool, amounts));
  }
  return ledger;
}
