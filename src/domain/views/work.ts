import { count } from '../wording.js';
import type { Counts, PlanReport } from './report.js';

export interface Work extends Counts {
  unit: 'files' | 'leaves';
  /** The total with its unit. */
  amount: string;
}

/**
 * What a plan's progress is counted in, for people. `files` counts inputs, which says little of
 * tasks: they may share theirs, only read them, or have none. Nor does a failed step have any.
 */
export function workOf({ files, leaves, from_task_list }: PlanReport): Work {
  const byFile = !from_task_list && files.total > 0 && (files.failed > 0 || leaves.failed === 0);
  return byFile
    ? { ...files, unit: 'files', amount: count(files.total, 'file') }
    : { ...leaves, unit: 'leaves', amount: count(leaves.total, 'leaf', 'leaves') };
}

export function countsText(counts: Counts): string {
  const columns = ['changed', 'unchanged', 'failed', 'cancelled', 'pending'] as const;
  const used = columns.filter((column) => counts[column] > 0);
  return used.map((column) => `${counts[column]} ${column}`).join(', ');
}
