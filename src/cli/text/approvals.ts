import type { Approval, PlanView } from '../../index.js';
import { indent, oneLine, printable, type Paint } from './paint.js';

const MAX_LISTED = 20;

export function pendingText(
  { pending_approvals: pending, pending_approvals_total: total }: PlanView,
  paint: Paint,
): string {
  const lines = pending
    .slice(0, MAX_LISTED)
    .map(({ id, summary }) => `  ${id}  ${oneLine(summary)}`);
  const rest = total > lines.length ? [`  and ${total - lines.length} more`] : [];
  return total > 0 ? [paint('yellow', 'It asks to:'), ...lines, ...rest].join('\n') : '';
}

export function reviewText(
  { id, summary, command, arguments: given, patch }: Approval & { patch: string | null },
  paint: Paint,
): string {
  const colour = (line: string): string =>
    line.startsWith('+') ? paint('green', line) : line.startsWith('-') ? paint('red', line) : line;
  return [
    paint('bold', `Approval ${id}: ${oneLine(summary)}`),
    ...(command ? [indent(printable(command), '  $ ')] : []),
    ...(given ? [indent(printable(given))] : []),
    ...(patch ? printable(patch).trimEnd().split('\n').map(colour) : []),
  ].join('\n');
}
