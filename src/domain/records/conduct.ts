import type { FactOf, PlanFact } from '../facts.js';
import type { TrustDomain } from '../trust/levels.js';
import type { Spending } from './spending.js';

/** What a plan has done in each domain of trust, with all its leaves and sub-agents. */
export interface Conduct {
  /** The domains that it has acted in, with the calls that agents made there. */
  domains: Map<TrustDomain, { calls: number; failed: number }>;
  /** The last choice for each tool and each kind of worker. */
  tiers: Map<string, FactOf<'TIER_CHOSEN'>['data']>;
  /** When it last failed, ended or was undone. */
  judgedMs: number;
}

export function newConduct(): Conduct {
  return { domains: new Map(), tiers: new Map(), judgedMs: 0 };
}

export function foldConduct(
  { conduct, spending }: { conduct: Conduct; spending: Spending },
  timeMs: number,
  { type, data }: PlanFact,
): void {
  switch (type) {
    case 'TIER_CHOSEN':
      conduct.tiers.set(data.subject, data);
      if (data.domain === 'code_execution') tallyOf(conduct, data.domain);
      break;
    case 'CHANGE_HELD':
    case 'CHANGE_SUBMITTED':
    case 'APPLY_COMPLETE':
      tallyOf(conduct, 'file_write');
      break;
    case 'BUDGET_SETTLED': {
      const choice = conduct.tiers.get(spending.expenses.get(data.reservation)?.tool ?? '');
      if (!choice) break;
      const tally = tallyOf(conduct, choice.domain);
      tally.calls += 1;
      tally.failed += Number(data.failed);
      break;
    }
    case 'PLAN_ERRORED':
    case 'PLAN_TERMINATED':
    case 'UNDO_COMPLETE':
      conduct.judgedMs = timeMs;
      break;
  }
}

function tallyOf({ domains }: Conduct, domain: TrustDomain): { calls: number; failed: number } {
  let tally = domains.get(domain);
  if (!tally) domains.set(domain, (tally = { calls: 0, failed: 0 }));
  return tally;
}
