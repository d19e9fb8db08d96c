import type { PlanView } from '../index.js';

/** Where a plan's files stand, in a line. */
export function tallyText({ files }: PlanView): string {
  const parts = (['changed', 'unchanged', 'failed', 'cancelled', 'pending'] as const)
    .filter((column) => files[column] > 0)
    .map((column) => `${files[column]} ${column}`);
  return files.total === 0 ? 'The tree is not built yet.' : `Files: ${parts.join(', ')}.`;
}
