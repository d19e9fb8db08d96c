import { sum } from '../../domain/collections.js';
import { numberText } from '../../domain/views/amounts.js';
import { causesOf, type CauseReport, type FailureReport } from '../../domain/views/causes.js';
import type { PlanReport } from '../../domain/views/report.js';
import { indent, oneLine, printable, type Paint } from './paint.js';

/** Up to this many failures, each one's output is worth its room. */
const FEW_FAILURES = 3;

/** A paragraph for each cause, the most frequent first. */
export function failureTexts(plan: PlanReport, paint: Paint): string[] {
  const causes = causesOf(plan);
  const rest = plan.leaves.failed - sum(causes, ({ leaves }) => leaves);
  return [
    ...causes.map((cause) => causeText(plan, cause, paint)),
    ...(rest > 0 ? [`And ${numberText(rest)} more: agents plan tree ${plan.id}`] : []),
  ];
}

function causeText(plan: PlanReport, cause: CauseReport, paint: Paint): string {
  const { id, summary, leaves, titles, example } = cause;
  if (leaves === 1) return failureText(plan, example, paint);
  const alike = plan.failures.filter(({ title }) => titles.includes(title));
  const isFew = plan.leaves.failed <= FEW_FAILURES && alike.length === leaves;
  const unnamed = leaves > titles.length ? ` and ${numberText(leaves - titles.length)} more` : '';
  return [
    paint('bold', `${numberText(leaves)} leaves failed alike: ${oneLine(summary)}`),
    ...(isFew ? alike : [example]).map((failure) => failureText(plan, failure, paint)),
    ...(isFew ? [] : [`Likewise: ${oneLine(titles.slice(1).join(', '))}${unnamed}`]),
    `Retry these: agents plan retry ${plan.id} ${id}`,
    `Or correct them: agents plan correct ${plan.id} ${id} --command '…' or --guidance '…'`,
  ].join('\n');
}

function failureText({ id }: PlanReport, failure: FailureReport, paint: Paint): string {
  const { subplan_id, title, error, output, by_hand } = failure;
  return [
    `${paint('red', `Failed: ${oneLine(title)}`)}\n${indent(printable(error))}`,
    ...(output ? [indent(printable(output), paint('dim', '  | '))] : []),
    paint('dim', `  In full: agents plan logs ${id} ${subplan_id}`),
    ...(by_hand ? [`  To go on by hand: agents plan take ${id} ${subplan_id}`] : []),
  ].join('\n');
}
