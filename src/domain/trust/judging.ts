import type { Violation } from '../gate/verdicts.js';
import type { PlanRecord } from '../records/plan.js';
import { isAgent } from '../settings/workers.js';
import { turnsOf } from '../turns.js';
import { count } from '../wording.js';
import { domainOfTool, domainOfWorker, type TrustDomain } from './levels.js';
import { POINTS, type Outcome } from './standing.js';

/** A partial result is a success if no more than this share of its leaves failed. */
const MAX_FAILED_SHARE = 0.1;

/** These are judged by their own calls, and not by what became of the change. */
const BY_CALLS: readonly TrustDomain[] = ['search_docs', 'send_message'];

type Mark = Pick<Outcome, 'kind' | 'reason'>;
type Marks = [TrustDomain, Mark][];

const failure = (reason: string): Mark => ({ kind: 'failure', reason });

/** How a plan counts in each domain, as it stands. Where it says nothing of one, that is left out. */
export function marksOf(record: PlanRecord): Map<TrustDomain, Mark> {
  if (record.applied.undo?.complete) return new Map(undoings(record));
  const marks = hasSucceeded(record) ? successes(record) : failures(record);
  const all = marks.length > 0 ? [...marks, ...callMarks(record)] : [];
  // A run that nobody asked for can lose the trust that allowed it, and cannot add to it.
  return new Map(record.trigger?.unasked ? all.filter(([, { kind }]) => POINTS[kind] < 0) : all);
}

function changingDomains({ conduct }: PlanRecord): TrustDomain[] {
  return [...conduct.domains.keys()].filter((domain) => !BY_CALLS.includes(domain));
}

function undoings(record: PlanRecord): Marks {
  const mark: Mark = { kind: 'critical', reason: 'its result had to be undone' };
  return changingDomains(record).map((domain) => [domain, mark]);
}

function hasSucceeded({ status: { outcome }, tree }: PlanRecord): boolean {
  if (outcome === 'partial') return tree.failed.size <= tree.leaves.length * MAX_FAILED_SHARE;
  return outcome === 'applied' || outcome === 'unchanged';
}

function successes(record: PlanRecord): Marks {
  const { outcome } = record.status;
  const feat = outcome === 'applied' && featOf(record);
  const mark: Mark = feat
    ? { kind: 'complex', reason: `${feat} passed validation and was applied` }
    : { kind: 'simple', reason: `it ended as ${outcome}` };
  return changingDomains(record).map((domain) => [domain, mark]);
}

/** What makes a plan complex. The number of its leaves does not. */
function featOf({ metrics, tree, status }: PlanRecord): string | null {
  if (![...metrics.validations.values()].some(({ required }) => required)) return null;
  const changed = tree.leavesWhere((status) => status === 'changed');
  const isChosen = changed.some((leaf) => {
    const worker = turnsOf(leaf, status.config.settings)[tree.record(leaf.id).worker];
    return worker && isAgent(worker);
  });
  if (isChosen) return 'an agent’s work';
  const isOrdered = changed.length > 1 && changed.some((one) => one.step ?? one.needs.length > 0);
  return isOrdered ? 'work in dependent steps' : null;
}

/** A budget that runs out, a suite that was red before and a broken machine are nobody's failure. */
function failures(record: PlanRecord): Marks {
  const { outcome, reason } = record.status;
  switch (outcome ?? reason?.code) {
    case 'partial':
    case 'leaf_failed':
    case 'nothing_passed':
      return leafFailures(record);
    case 'final_failed':
      return [['file_write', failure('its result failed validation')]];
    case 'constrained':
      return [['file_write', failure('its result broke an invariant')]];
    case 'rejected':
      return record.batches.length > 0 ? [['file_write', failure('its work was rejected')]] : [];
    case 'guard_tripped':
      return record.violations.flatMap((violation): Marks => {
        const domain = domainDenied(record, violation);
        return domain ? [[domain, failure(`it tripped ${violation.guard}`)]] : [];
      });
    default:
      return [];
  }
}

function leafFailures({ tree, status }: PlanRecord): Marks {
  const blamed = new Map<TrustDomain, number>();
  for (const id of tree.failed) {
    const { failure, worker, change } = tree.record(id);
    if (!failure || failure.kind === 'system' || (failure.kind === 'rejected' && !change)) continue;
    const last = turnsOf(tree.leaf(id), status.config.settings)[worker - 1];
    const isWorkers = ['worker', 'timeout', 'goal'].includes(failure.kind);
    const domain = last && isWorkers ? domainOfWorker(last) : 'file_write';
    blamed.set(domain, (blamed.get(domain) ?? 0) + 1);
  }
  return Array.from(blamed, ([domain, leaves]) => [
    domain,
    failure(`${count(leaves, 'leaf', 'leaves')} failed`),
  ]);
}

function domainDenied({ conduct }: PlanRecord, { guard, action }: Violation): TrustDomain | null {
  if (!guard.startsWith('denylist.')) return null;
  if (guard === 'denylist.commands') return 'code_execution';
  const tool = /^call (\S+)/.exec(action)?.[1] ?? 'file_write';
  return conduct.tiers.get(tool)?.domain ?? domainOfTool(tool);
}

function callMarks({ conduct }: PlanRecord): Marks {
  return BY_CALLS.flatMap((domain): Marks => {
    const { calls = 0, failed = 0 } = conduct.domains.get(domain) ?? {};
    if (calls === 0) return [];
    const reason = `${calls - failed} of ${count(calls, 'call')} succeeded`;
    return [[domain, { kind: failed * 2 > calls ? 'failure' : 'simple', reason }]];
  });
}
