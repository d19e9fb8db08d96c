import { first, sum } from '../collections.js';
import type { PlanOutcome } from '../facts.js';
import type { Approval, Violation } from '../gate/verdicts.js';
import type { Experience } from '../prediction/outlook.js';
import { exitCodes, type ReasonCode } from '../problem.js';
import { anotherCommand, reasons } from '../reasons.js';
import type { AgentMetrics } from '../records/agents.js';
import { openIn, type LifecycleState, type Tally } from '../records/lifecycle.js';
import type { ValidationSummary } from '../records/metrics.js';
import { choicesOf, targetRef, type PlanRecord } from '../records/plan.js';
import type { Phase } from '../records/status.js';
import { totalOf } from '../records/tree.js';
import type { Choice } from '../strategy/proposal.js';
import { isJudged } from '../validations.js';
import { branchName } from '../wording.js';
import type { Branch } from '../work.js';
import { causeReportOf, failureReportOf, type CauseReport, type FailureReport } from './causes.js';
import { correctionReportOf, type CorrectionReport } from './corrections.js';
import { preventionReportOf, type PreventionReport } from './prevention.js';
import { capsOf, timeLeftSeconds, wallSecondsOf, type CapReport } from './progress.js';

/** The report is rewritten with every batch of facts, so its size is bounded. The tree has all. */
const MAX_REPORTED_FAILURES = 25;
const MAX_REPORTED_CAUSES = 10;
const MAX_REPORTED_APPROVALS = 100;
const MAX_REPORTED_CORRECTIONS = 25;

export type Counts = Record<
  'total' | 'changed' | 'unchanged' | 'failed' | 'cancelled' | 'pending',
  number
>;

/** What `plan show` prints. */
export interface PlanReport extends PreventionReport {
  id: string;
  goal: string;
  session_id: string;
  repository: string | null;
  branch: string | null;
  /** The user who made it through a server. */
  owner: string | null;
  created_at: string;
  state_changed_at: string;
  /** That of the last event which this report covers. */
  seq: number;
  state: LifecycleState;
  phase: Phase | null;
  outcome: PlanOutcome | null;
  reason: string | null;
  reason_code: ReasonCode | null;
  next_step: string | null;
  profile: { name: string; source: string };
  base_commit: string | null;
  result_commit: string | null;
  undo_commit: string | null;
  follows: string | null;
  follow_up: string | null;
  /** The last commit of each Apply so far. */
  applied_commits: string[];
  /** The new branches of `apply.split`. */
  branches: Branch[];
  /** Whether `scope.tasks` gave its leaves. Then `leaves` says more of its progress than `files`. */
  from_task_list: boolean;
  /** The leaves' inputs. */
  files: Counts;
  leaves: Counts & { running: number; unmerged: number };
  /** The leaves that the output of a failed `final` validation points to. */
  suspects: { subplan_id: string; title: string }[];
  failures: FailureReport[];
  /** The most frequent causes of failure. */
  causes: CauseReport[];
  kept_files: string[];
  /** False when no required validation judges the work. */
  checked: boolean;
  validations: ValidationSummary[];
  execution_metrics: {
    subplans_total: number;
    max_depth: number;
    peak_parallel: number;
    worker_runs: number;
    validation_runs: number;
    tool_calls: number;
    file_writes: number;
    llm_tokens: number;
    llm_cost_usd: number;
    wall_time_seconds: number;
  };
  caps: CapReport[];
  /** An estimate, while leaves run. */
  time_left_seconds: number | null;
  /** What the strategist chose, with its reasons. */
  strategy: Choice[];
  /** Null until an agent has called a model. */
  agent_metrics: AgentMetrics | null;
  guard_violations: Violation[];
  pending_approvals: Approval[];
  pending_approvals_total: number;
  /** The last of its correction attempts. */
  corrections: CorrectionReport[];
}

/** What is cached beside a plan's facts. */
export type PlanSummary = PlanReport & { experience?: Experience; seat?: string };

export function reportOf(record: PlanRecord): PlanReport {
  const { status, tree, metrics, applied, agents } = record;
  const leaves = tree.tallyOf(null);
  const validations = [...metrics.validations.values()];
  return {
    id: record.id,
    goal: record.goal,
    session_id: record.sessionId,
    repository: record.repository,
    branch: record.origin && branchName(targetRef(record)),
    owner: record.owner ?? null,
    created_at: new Date(record.createdMs).toISOString(),
    state_changed_at: new Date(record.stateChangedMs).toISOString(),
    seq: record.seq,
    state: status.state,
    phase: status.phase,
    outcome: status.outcome,
    reason: waitEnded(record) ?? status.reason?.message ?? null,
    reason_code: status.reason?.code ?? null,
    next_step: nextStep(record),
    profile: { name: status.config.profile.name, source: status.config.profile.source },
    base_commit: applied.pieces[0]?.base ?? record.origin?.base ?? null,
    result_commit: applied.resultCommit,
    undo_commit: applied.undo?.complete ? applied.undo.landing.to : null,
    follows: record.follows?.plan_id ?? null,
    follow_up: record.followUpId,
    applied_commits: applied.pieces.map(({ commit }) => commit),
    branches: applied.branches,
    from_task_list: status.config.settings.scope.tasks !== undefined,
    files: countsOf(tree.files),
    leaves: { ...countsOf(leaves), running: leaves.running, unmerged: leaves.submitted },
    suspects: record.suspects
      .slice(0, MAX_REPORTED_FAILURES)
      .map((id) => ({ subplan_id: id, title: tree.leaf(id).title })),
    failures: first(tree.failed, MAX_REPORTED_FAILURES).map((id) => failureReportOf(tree, id)),
    causes: first(tree.causes.all, MAX_REPORTED_CAUSES).map((cause) => causeReportOf(tree, cause)),
    kept_files: applied.kept,
    checked: applied.resultCommit
      ? validations.some(({ required }) => required)
      : isJudged(status.config.settings),
    validations,
    execution_metrics: {
      subplans_total: tree.subplans.size,
      max_depth: tree.depth,
      peak_parallel: metrics.peakParallel,
      worker_runs: metrics.workerRuns,
      validation_runs: sum(validations, ({ runs }) => runs),
      ...record.spending.total,
      wall_time_seconds: wallSecondsOf(record),
    },
    caps: capsOf(record),
    time_left_seconds: timeLeftSeconds(record),
    strategy: choicesOf(record),
    agent_metrics: agents.metrics.model_calls > 0 ? structuredClone(agents.metrics) : null,
    guard_violations: [...record.violations],
    pending_approvals: first(record.approvals.pending.values(), MAX_REPORTED_APPROVALS),
    pending_approvals_total: record.approvals.pending.size,
    corrections: record.corrections.history
      .slice(-MAX_REPORTED_CORRECTIONS)
      .map(correctionReportOf),
    ...preventionReportOf(record.findings, status),
  };
}

function countsOf(tally: Tally): Counts {
  const { changed, unchanged, failed, cancelled } = tally;
  return { total: totalOf(tally), changed, unchanged, failed, cancelled, pending: openIn(tally) };
}

/** What to say of a plan that waited for a person, and has since got all that it waited for. */
function waitEnded({ status, approvals, corrections }: PlanRecord): string | null {
  const code = status.reason?.code;
  if (code === 'awaiting_approval' && approvals.pending.size === 0) return 'It has its answers.';
  return code === 'taken_over' && corrections.taken.size === 0 ? 'It has its leaves back.' : null;
}

function nextStep(record: PlanRecord): string | null {
  const { id, status, origin, tree, followUpId, applied } = record;
  const { undo, pieces, branches } = applied;
  if (status.reason?.code === 'bad_input' || status.reason?.code === 'system_failed') {
    // Only `execute` takes the options that the tree is built from.
    const verb = origin ? 'resume' : 'execute';
    return `${status.reason.hint}\nThen go on, with new options if need be: agents plan ${verb} ${id}`;
  }
  if (status.reason?.code === 'worker_blocked')
    return `${status.reason.hint}\nFinished work is kept. Then go on: agents plan resume ${id}`;
  if (waitEnded(record)) return `Go on: agents plan resume ${id}`;
  if (record.corrections.taken.size > 0 && status.outcome === null)
    return reasons.takenOver(
      id,
      [...record.corrections.taken.keys()].map((one) => tree.leaf(one)),
    ).hint;
  const isOpen = status.outcome === null || (status.outcome === 'constrained' && !followUpId);
  if (status.reason && isOpen) return status.reason.hint;
  if (status.state === 'CREATE') return `Run it: agents plan execute ${id}`;
  if (undo) return undo.complete ? null : `Finish taking it back: agents plan undo ${id}`;
  if (followUpId) return `See the follow-up plan: agents plan show ${followUpId}`;
  const lines = [
    status.outcome === 'partial' &&
      `Try the rest again, with ${anotherCommand(tree.failed)}: agents plan retry ${id}`,
    branches.length > 0 && 'Review the branches, and merge them in that order.',
    status.outcome !== null && pieces.length > 0 && `Take it back: agents plan undo ${id}`,
  ];
  return lines.filter(Boolean).join('\n') || null;
}

/** Whether it goes on without anyone's doing. One whose server has stopped does so with the next. */
export function isUnderWay({
  state,
  reason_code,
}: Pick<PlanReport, 'state' | 'reason_code'>): boolean {
  return state === 'ACTIVE' || reason_code === 'drained';
}

const EXIT_PARTIAL = 3;

/** The exit code of a command that ran the plan until it came to rest. */
export function exitCodeOf({ reason_code, outcome, leaves }: PlanReport): number {
  const isWhole = leaves.changed + leaves.unchanged === leaves.total;
  if (outcome === 'partial' || (reason_code === 'ready_to_apply' && !isWhole)) return EXIT_PARTIAL;
  return reason_code === null ? 0 : exitCodes[reason_code];
}
