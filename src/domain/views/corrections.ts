import type { PastCorrection } from '../records/corrections.js';
import { workerName } from '../settings/workers.js';

/** One entry of the history of correction attempts. */
export interface CorrectionReport extends Pick<
  PastCorrection,
  'id' | 'by' | 'mode' | 'decision' | 'title' | 'guidance' | 'superseded'
> {
  time: string;
  subplan_id: string | null;
  workers: string[];
  follow_up: string | null;
}

export function correctionReportOf(past: PastCorrection): CorrectionReport {
  const { id, by, mode, decision, subplan, title, guidance, superseded } = past;
  return {
    id,
    time: new Date(past.timeMs).toISOString(),
    by,
    mode,
    decision,
    subplan_id: past.leaves ? null : subplan,
    title,
    guidance,
    workers: past.workers?.map(workerName) ?? [],
    superseded,
    follow_up: past.follow_up ?? null,
  };
}
