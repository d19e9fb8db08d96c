import { capText, durationText, numberText, NEAR_CAP } from '../../domain/views/amounts.js';
import type { CapReport } from '../../domain/views/progress.js';
import { count } from '../../domain/wording.js';
import type { PlanView, TreeNode } from '../../index.js';
import { oneLine, type Paint } from '../text/paint.js';
import { rowsText } from '../text/tree.js';
import { fitted, widthOf } from '../text/width.js';
import { fittedTitle } from './caption.js';
import { fold } from './fold.js';
import { amountOf, tallyText, type Tally } from './tally.js';

const BAR_CELLS = 20;
const LEAST_TITLE_COLUMNS = 20;
const LEAST_TREE_ROWS = 3;

export interface Sight {
  tree: TreeNode;
  plan: PlanView;
}

/** One screen of `--watch`. It leaves the last row to the cursor. */
export function frameText(
  { tree, plan }: Sight,
  { rows, columns }: Record<'rows' | 'columns', number>,
  paint: Paint,
): string {
  const height = Math.max(1, rows - 1);
  const { tally } = fold(tree, 1);
  const status = [
    ...flowed([barText(tally, columns), ...progressParts(plan, tally, paint)], columns),
    ...noteLines(plan).map((line) => paint('yellow', line)),
    ...flowed(capParts(plan, paint), columns),
  ].slice(0, Math.max(1, height - LEAST_TREE_ROWS));
  const outline = rowsText(
    fold(tree, height - status.length, { closeFinished: true }),
    paint,
    (title, depth, after) =>
      fittedTitle(title, Math.max(LEAST_TITLE_COLUMNS, columns - 3 * depth - 2 - widthOf(after))),
  );
  return [...outline.split('\n'), ...status]
    .slice(-height)
    .map((line) => fitted(line, columns))
    .join('\n');
}

/** The same on one line, for a log. */
export function statusLine(plan: PlanView, tally: Tally, paint: Paint): string {
  return [...progressParts(plan, tally, paint), ...capParts(plan, paint)].join('; ');
}

/** What the tree cannot tell. */
export function noteLines(plan: PlanView): string[] {
  const { id, state, host_pid, next_step, pending_approvals_total: asks } = plan;
  const isStill = state === 'CREATE' || (state === 'ACTIVE' && host_pid === null);
  return [
    ...(isStill ? [oneLine(next_step ?? '')] : []),
    ...(asks > 0 ? [`${count(asks, 'approval')} waiting: agents plan review ${id}`] : []),
  ];
}

export function shareDone(tally: Tally): number {
  return doneOf(tally) / (amountOf(tally) || 1);
}

function doneOf(tally: Tally): number {
  return amountOf(tally, ['changed', 'unchanged', 'failed', 'cancelled']);
}

function barText(tally: Tally, columns: number): string {
  const cells = Math.min(BAR_CELLS, Math.floor(columns / 5));
  return `[${'#'.repeat(cells * shareDone(tally)).padEnd(cells, '.')}]`;
}

function progressParts(plan: PlanView, tally: Tally, paint: Paint): string[] {
  const { host_pid, phase, time_left_seconds: left } = plan;
  if (amountOf(tally) === 0) return [host_pid ? 'Reading the repository' : 'No leaves'];
  return [
    `${numberText(doneOf(tally))} of ${numberText(amountOf(tally))} done`,
    ...(host_pid && typeof left === 'number' ? [`about ${durationText(left)} left`] : []),
    ...(host_pid && phase === 'apply' ? ['applying'] : []),
    tallyText(tally, paint),
  ];
}

/** The caps that the plan draws on. */
function capParts({ caps = [] }: PlanView, paint: Paint): string[] {
  const partOf = (cap: CapReport): string =>
    paint(cap.spent >= NEAR_CAP * cap.limit ? 'yellow' : 'dim', `${cap.label} ${capText(cap)}`);
  return caps.filter(({ spent }) => spent > 0).map(partOf);
}

/** As many parts on a line as fit. */
function flowed(parts: readonly string[], columns: number): string[] {
  const lines: string[] = [];
  for (const part of parts) {
    const longer = `${lines.at(-1)}   ${part}`;
    if (lines.length > 0 && widthOf(longer) <= columns) lines[lines.length - 1] = longer;
    else lines.push(part);
  }
  return lines;
}
