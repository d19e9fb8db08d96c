import { causesOf } from '../../domain/views/causes.js';
import type { PlanReport, PlanSummary } from '../../domain/views/report.js';
import type { ReadingContext } from '../context.js';
import { findPlan, visible } from '../lookup.js';

export interface PlanView extends PlanReport {
  /** The process that runs the plan. An ACTIVE plan without one was killed, and waits for a resume. */
  host_pid: number | null;
  /** On a cluster: the machine that `repository` is on, and after a `#`, which home there. */
  seat?: string;
}

export async function show(context: ReadingContext, id: string): Promise<PlanView> {
  return withHost(context, await findPlan(context, id));
}

export async function list(context: ReadingContext): Promise<PlanView[]> {
  const reports = await visible(context, 'plan');
  return Promise.all(reports.map((report) => withHost(context, report)));
}

/** What a report that an earlier release cached does not have. */
const LATER_FIELDS: Partial<PlanReport> = {
  owner: null,
  seq: 0,
  from_task_list: false,
  strategy: [],
  agent_metrics: null,
  corrections: [],
  caps: [],
  time_left_seconds: null,
  invariants: [],
  findings: [],
  prevention_metrics: ([1, 2, 3, 4] as const).map((layer) => ({
    layer,
    findings: 0,
    false_positives: 0,
    false_positive_rate: null,
  })),
};

export async function withHost(
  { services }: ReadingContext,
  { experience: _, ...cached }: PlanSummary,
): Promise<PlanView> {
  const later: Partial<PlanReport> = {
    ...LATER_FIELDS,
    state_changed_at: cached.created_at,
    causes: causesOf(cached),
  };
  const report = { ...later, ...cached };
  if (report.state !== 'ACTIVE') return { ...report, host_pid: null };
  const host = await services.journal.holder(report.id);
  const next_step = host
    ? `Follow it: agents plan tree ${report.id} --watch`
    : `Its process has ended. Go on: agents plan resume ${report.id}`;
  return { ...report, next_step, host_pid: host?.pid ?? null };
}
