import type { FactOf, PlanFact } from '../facts.js';

export interface ValidationSummary {
  name: string;
  required: boolean;
  runs: number;
  failures: number;
  /** How often it passed only on a retry. */
  flaky: number;
}

/** What a plan has spent and seen so far. */
export interface Metrics {
  activeMs: number;
  /** What `activeMs` was at the first attempt. */
  workBeganMs: number | null;
  /** How long the last validation of a merge took. */
  mergeCheckMs: number;
  peakParallel: number;
  workerRuns: number;
  workerMs: number;
  /** Changes that the merge queue accepted and rejected: the rate by which it sizes batches. */
  accepted: number;
  rejected: number;
  validations: Map<string, ValidationSummary>;
}

export function newMetrics(): Metrics {
  return {
    activeMs: 0,
    workBeganMs: null,
    mergeCheckMs: 0,
    peakParallel: 0,
    workerRuns: 0,
    workerMs: 0,
    accepted: 0,
    rejected: 0,
    validations: new Map(),
  };
}

export function countFact(metrics: Metrics, { type, data }: PlanFact): void {
  if (type === 'ATTEMPT_STARTED') metrics.workBeganMs ??= metrics.activeMs;
  if (type === 'WORKER_RAN') {
    metrics.workerRuns += 1;
    metrics.workerMs += data.duration_ms;
  }
  if (type === 'CHANGES_MERGED') metrics.accepted += data.leaves.length;
  if (type === 'CHANGE_REJECTED' && data.by === 'merge') metrics.rejected += 1;
  if (type === 'VALIDATION_RAN') countValidation(metrics, data);
}

function countValidation(metrics: Metrics, run: FactOf<'VALIDATION_RAN'>['data']): void {
  const { name, required } = run;
  if (run.stage === 'merge') metrics.mergeCheckMs = run.duration_ms;
  const { runs = 0, failures = 0, flaky = 0 } = metrics.validations.get(name) ?? {};
  metrics.validations.set(name, {
    name,
    required,
    runs: runs + 1,
    failures: failures + Number(run.exit_code !== 0 && run.exit_code !== null),
    flaky: flaky + Number(run.exit_code === 0 && run.retry > 0),
  });
}
