import { countsText, workOf } from '../domain/views/work.js';
import type { PlanView } from '../index.js';

const LABELS = { files: 'Files', leaves: 'Leaves' };

/** Where a plan's work stands, in a line. */
export function tallyText(plan: PlanView): string {
  const work = workOf(plan);
  if (work.total === 0) return 'The tree is not built yet.';
  return `${LABELS[work.unit]}: ${countsText(work)}.`;
}
