import { openIn, triedIn } from '../records/lifecycle.js';
import type { PlanRecord } from '../records/plan.js';

/** What the whole plan has used of one of its caps. */
export interface CapReport {
  /** Its key under `guards`. */
  guard: string;
  /** What it counts, for people. */
  label: string;
  unit: 'seconds' | 'usd' | 'count';
  spent: number;
  limit: number;
}

export function wallSecondsOf({ metrics }: PlanRecord): number {
  return Math.round(metrics.activeMs / 100) / 10;
}

export function capsOf(record: PlanRecord): CapReport[] {
  const { budget, tool_limits } = record.status.config.settings.guards;
  const { total } = record.spending;
  const cap = (
    label: string,
    key: keyof typeof budget,
    spent: number,
    unit: CapReport['unit'] = 'count',
  ): CapReport => ({ guard: `budget.${key}`, label, unit, spent, limit: budget[key] });
  return [
    cap('time', 'max_wall_time_seconds', wallSecondsOf(record), 'seconds'),
    cap('file writes', 'max_file_writes', total.file_writes),
    cap('cost', 'max_llm_cost_usd', total.llm_cost_usd, 'usd'),
    cap('tokens', 'max_llm_tokens', total.llm_tokens),
    {
      guard: 'tool_limits.max_tool_calls_per_plan',
      label: 'tool calls',
      unit: 'count',
      spent: total.tool_calls,
      limit: tool_limits.max_tool_calls_per_plan,
    },
  ];
}

/**
 * The rest at the pace so far, and one more turn of the merge queue. Null until a leaf has been
 * tried, and while no leaves run.
 */
export function timeLeftSeconds({ status, metrics, tree }: PlanRecord): number | null {
  const leaves = tree.tallyOf(null);
  const { queued, running } = leaves;
  const tried = triedIn(leaves);
  const isUnderWay = status.state === 'ACTIVE' && openIn(leaves) > 0;
  if (!isUnderWay || tried === 0 || metrics.workBeganMs === null) return null;
  const msPerLeaf = (metrics.activeMs - metrics.workBeganMs) / (tried + running / 2);
  return Math.ceil((msPerLeaf * (queued + running / 2) + metrics.mergeCheckMs) / 1000);
}
