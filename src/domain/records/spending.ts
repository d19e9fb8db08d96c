import { must } from '../collections.js';
import type { PlanFact } from '../facts.js';
import type { Amounts } from '../gate/verdicts.js';
import { leavesReset } from './resets.js';

/** One use of the budget. A call that was never settled stands at its worst case. */
interface Expense {
  leafId: string | null;
  tool: string | null;
  amounts: Amounts;
}

/** What a plan has drawn from its budget. */
export interface Spending {
  /** By the `seq` of the fact that made each. */
  expenses: Map<number, Expense>;
  total: Required<Amounts>;
  failuresInARow: Map<string | null, number>;
}

export function newSpending(): Spending {
  const total = { llm_tokens: 0, llm_cost_usd: 0, file_writes: 0, tool_calls: 0 };
  return { expenses: new Map(), total, failuresInARow: new Map() };
}

export function foldSpending(spending: Spending, seq: number, fact: PlanFact): void {
  const { type, data, subplan_id } = fact;
  const { expenses, total, failuresInARow } = spending;
  const leafId = subplan_id ?? null;
  const book = (at: number, tool: string | null, amounts: Amounts): void => {
    const before = expenses.get(at)?.amounts;
    for (const key of Object.keys(total) as (keyof Amounts)[]) {
      total[key] += (amounts[key] ?? 0) - (before?.[key] ?? 0);
    }
    expenses.set(at, { leafId, tool, amounts });
  };
  const countCall = (failed: boolean): void =>
    void failuresInARow.set(leafId, failed ? (failuresInARow.get(leafId) ?? 0) + 1 : 0);
  switch (type) {
    case 'CHANGE_SUBMITTED':
      book(seq, 'file_write', { file_writes: data.change.writes });
      break;
    case 'BUDGET_RESERVED':
      book(seq, data.tool, data.amounts);
      break;
    case 'BUDGET_SETTLED': {
      const { tool } = must(expenses.get(data.reservation));
      book(data.reservation, tool, data.amounts);
      if (tool !== null) countCall(data.failed);
      break;
    }
    case 'CALL_REFUSED':
      countCall(true);
      break;
    // One worker's failures are not held against the next.
    case 'ATTEMPT_FAILED':
    case 'STRATEGIZE_STARTED':
      failuresInARow.delete(leafId);
      break;
    // Whoever resumes the plan has seen these, and it could never get past them.
    case 'GUARD_TRIGGERED':
      if (data.guard === 'tool_limits.max_consecutive_failures') failuresInARow.clear();
      break;
    case 'WORKERS_REPLACED':
      failuresInARow.clear();
      break;
    default:
      for (const id of leavesReset(fact)) failuresInARow.delete(id);
  }
}
