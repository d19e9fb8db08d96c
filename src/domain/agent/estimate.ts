import { sum } from '../collections.js';
import type { Amounts } from '../gate/verdicts.js';
import { isOpen } from '../records/leaf.js';
import type { PlanRecord } from '../records/plan.js';
import { count } from '../wording.js';
import type { Leaf } from '../work.js';
import type { Usage } from './conversation.js';
import { spendText, tokensOf, total, typicalTokens } from './money.js';

// A leaf is taken to look around, edit, check and end, and to write out half of its files.
const CALLS_PER_LEAF = 4;
const STABLE_TOKENS = 2500;
const RESULT_TOKENS = 1000;
const TALK_TOKENS = 150;
const WRITTEN_SHARE = 0.5;
/** However many files it has, a leaf reads no more than this. */
const MAX_READ_TOKENS = 60_000;

/** What a plan's model is expected to use. docs/agent.md gives the method. */
export interface Estimate {
  model: string;
  leaves: number;
  llm_tokens: number;
  llm_cost_usd: number;
  /** Other workers go first, and the model gets only the leaves that they fail. */
  is_fallback: boolean;
}

/** It counts on no cache, which not every server has. */
function usageOf({ weight }: Leaf): Usage {
  const read = Math.min(MAX_READ_TOKENS, typicalTokens(weight));
  const output = CALLS_PER_LEAF * TALK_TOKENS + WRITTEN_SHARE * read;
  const history = ((CALLS_PER_LEAF - 1) * RESULT_TOKENS + output) / 2;
  return {
    input: CALLS_PER_LEAF * (STABLE_TOKENS + read + history),
    output,
    cache_read: 0,
    cache_write: 0,
  };
}

export function estimateOf(
  { tree, status }: PlanRecord,
  model: string,
  usdFor: (usage: Usage) => number,
): Estimate {
  // Prices rise with the length of one request, and not with a leaf's sum.
  const calls = tree.leaves
    .filter(({ step }) => !step)
    .map(usageOf)
    .map((usage) => ({
      ...usage,
      input: usage.input / CALLS_PER_LEAF,
      output: usage.output / CALLS_PER_LEAF,
    }));
  return {
    model,
    leaves: calls.length,
    llm_tokens: Math.round(CALLS_PER_LEAF * sum(calls, tokensOf)),
    llm_cost_usd: CALLS_PER_LEAF * sum(calls, usdFor),
    is_fallback: status.config.settings.workers[0]?.kind !== 'model',
  };
}

/** What each open leaf will use if it goes as the finished ones did, for its size. Null before any has. */
export function rateOf({ tree, spending }: PlanRecord): ((leaf: Leaf) => Amounts) | null {
  const tried = tree
    .leavesWhere((status) => status === 'submitted' || (!isOpen(status) && status !== 'cancelled'))
    .filter(({ step }) => !step);
  if (tried.length === 0) return null;
  const ids = new Set<string | null>(tried.map(({ id }) => id));
  const spent = [...spending.expenses.values()]
    .filter(({ leafId }) => ids.has(leafId))
    .map(({ amounts }) => amounts);
  const {
    llm_tokens = 0,
    llm_cost_usd = 0,
    tool_calls = 0,
  } = spent.reduce((all, one) => total(all, one), {});
  const writes = sum(spent, ({ file_writes = 0 }) => file_writes);
  const sizeOf = (leaf: Leaf): number => tokensOf(usageOf(leaf));
  const size = sum(tried, sizeOf);
  return (leaf) => ({
    llm_tokens: (llm_tokens * sizeOf(leaf)) / size,
    llm_cost_usd: (llm_cost_usd * sizeOf(leaf)) / size,
    tool_calls: tool_calls / tried.length,
    file_writes: writes / tried.length,
  });
}

/** For a pilot that has called a model. */
export function extrapolation(record: PlanRecord): string[] {
  const [rate, spent] = [rateOf(record), record.spending.total];
  if (!rate || spent.llm_tokens === 0) return [];
  const open = record.tree.leavesWhere((status) => status === 'queued').filter(({ step }) => !step);
  const rest = open.reduce<Amounts>((all, leaf) => total(all, rate(leaf)), {});
  return [
    `So far: ${spendText(spent)}. At that rate, the other ${count(open.length, 'leaf', 'leaves')} will take ${spendText(rest)}.`,
  ];
}
