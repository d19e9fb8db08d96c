import { rateOf, type Estimate } from '../agent/estimate.js';
import { share } from '../agent/money.js';
import { groupBy, must, sum } from '../collections.js';
import { isOpen } from '../records/leaf.js';
import { triedIn } from '../records/lifecycle.js';
import type { PlanRecord } from '../records/plan.js';
import type { Leaf } from '../work.js';
import { ledgerOf } from './ledger.js';
import { Policies, type Cap } from './policy.js';
import { commandToRaise } from './remedies.js';
import { expectedWrites } from './requests.js';
import type { Amounts } from './verdicts.js';

/** A cap is raised past the forecast, since redone leaves cost again. */
const MARGIN = 1.25;

/** A line for each cap that the plan is not going to fit. */
export function shortfalls(record: PlanRecord, estimate: Estimate | null = null): string[] {
  return tooLow(record, estimate).map(lineFor);
}

/** Those lines, and then the command that raises all the caps. */
export function forecast(record: PlanRecord, estimate: Estimate | null = null): string[] {
  const needs = tooLow(record, estimate);
  const raised = needs.map(({ cap, needed }) => ({ cap, needed: needed * MARGIN }));
  if (raised.length === 0) return [];
  return [
    ...needs.map(lineFor),
    `Once it is stopped or suspended, this lets it finish: ${commandToRaise(record.id, raised)}`,
  ];
}

/** What a cap that has tripped should become, as far as can be foreseen. */
export function enoughOf(record: PlanRecord, { account }: Cap): number {
  return (tooLow(record).find(({ cap }) => cap.account === account)?.needed ?? 0) * MARGIN;
}

function lineFor({ cap, needed }: Need): string {
  const amount = cap.guard.endsWith('usd') ? `$${needed.toFixed(2)}` : Math.ceil(needed);
  return `The plan may need ${amount} of guards.${cap.guard}, and will stop at ${cap.limit}.`;
}

/** The estimate stands in until a leaf has run, unless the model may never be reached. */
function tooLow(record: PlanRecord, estimate: Estimate | null = null): Need[] {
  const guess = estimate?.is_fallback === false ? share(estimate, 1 / estimate.leaves) : {};
  const policies = new Policies(record.status.config);
  const open = record.tree.leavesWhere((status) => isOpen(status) && status !== 'submitted');
  if (open.length === 0) return [];
  const needs = [
    ...amountsNeeded(record, policies, open, guess),
    timeNeeded(record, policies, open),
  ];
  return needs.filter(({ cap, needed }) => needed > cap.limit);
}

interface Need {
  cap: Cap;
  needed: number;
}

/** The rest is taken to cost what the leaves so far did. */
function amountsNeeded(
  record: PlanRecord,
  policies: Policies,
  open: readonly Leaf[],
  guess: Amounts,
): Need[] {
  const [ledger, rate] = [ledgerOf(record, policies), rateOf(record)];
  const draws = open.flatMap((leaf) =>
    ledger.drawsOf(leaf, null, rate?.(leaf) ?? { ...guess, file_writes: expectedWrites(leaf) }),
  );
  const needs = [...groupBy(draws, ({ account }) => account)].map(([account, list]) => ({
    cap: must(list[0]).cap,
    needed: ledger.spentOn(account) + sum(list, ({ amount }) => amount),
  }));
  // A cap for each subplan has many accounts.
  return [...groupBy(needs, ({ cap }) => cap.account).values()].map((list) =>
    list.reduce((most, need) => (need.needed > most.needed ? need : most)),
  );
}

function timeNeeded(record: PlanRecord, policies: Policies, open: readonly Leaf[]): Need {
  const { metrics, status } = record;
  const rounds = Math.ceil(open.length / status.config.settings.execution.max_parallel_subplans);
  const restMs = (rounds * metrics.workerMs) / Math.max(1, triedIn(record.tree.tallyOf(null)));
  const cap = policies.for(null, null).caps['budget.max_wall_time_seconds'];
  return { cap, needed: (metrics.activeMs + restMs) / 1000 };
}
