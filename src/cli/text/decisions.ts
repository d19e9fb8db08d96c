import { groupBy } from '../../domain/collections.js';
import type { LeafName } from '../../domain/correction/preview.js';
import type { CorrectionReport } from '../../domain/views/corrections.js';
import { clip, count } from '../../domain/wording.js';
import type { CorrectionPreview, Decision, Explanation } from '../../index.js';
import { findingTable } from './findings.js';
import { indent, oneLine, printable, type Paint } from './paint.js';
import { outline } from './tree.js';

const MAX_LINE_CHARS = 100;
const MAX_LISTED_KEPT = 20;

export function decisionsText(decisions: readonly Decision[], paint: Paint): string {
  const children = groupBy(decisions, ({ parent }) => parent);
  const trees = (children.get(null) ?? []).map((root) =>
    outline(
      root,
      ({ id }) => children.get(id) ?? [],
      (decision) => lineOf(decision, paint),
    ),
  );
  return trees.join('\n') || 'No decisions yet: the tree is not built.';
}

function lineOf(
  { id, choice, confidence, outcome, superseded_by }: Decision,
  paint: Paint,
): string {
  const brief = (text: string): string => clip(oneLine(text), MAX_LINE_CHARS);
  return [
    paint('dim', id),
    brief(choice),
    confidence !== null && confidence < 1 && paint('cyan', `confidence ${confidence}`),
    outcome && paint(outcome.startsWith('failed') ? 'red' : 'green', outcome.replace(/:.*/s, '')),
    superseded_by && paint('yellow', 'superseded'),
  ]
    .filter(Boolean)
    .join('  ');
}

function detailsOf(plan: string, decision: Decision, paint: Paint): string {
  const { id, question, choice, reason, by, alternatives, outcome, change, superseded_by } =
    decision;
  const { confidence, calibrated_confidence: calibrated } = decision;
  const sureness = `${confidence ?? 'not stated'}${calibrated === null ? '' : `, and ${calibrated} by earlier outcomes`}`;
  const lines = [
    `Choice: ${choice}`,
    `Reason: ${reason}`,
    alternatives.length > 0 && `Instead of: ${alternatives.join('; ')}`,
    `By: ${by}. Confidence: ${sureness}.`,
    outcome && `Outcome: ${outcome}`,
    change && `Its change: agents plan diff ${plan} ${id}`,
    superseded_by && `Superseded by: ${superseded_by}`,
  ];
  return `${paint('bold', `${id}: ${oneLine(question)}`)}\n${indent(printable(lines.filter(Boolean).join('\n')))}`;
}

export function correctionLine({
  id,
  mode,
  by,
  title,
  guidance,
  follow_up,
}: CorrectionReport): string {
  const where = follow_up ? `, in plan ${follow_up}` : '';
  const why = guidance ? `: ${clip(guidance, MAX_LINE_CHARS)}` : '.';
  return oneLine(`Correction ${id} (${mode}, by ${by}) of ${title ?? 'the plan'}${where}${why}`);
}

export function explanationText(explanation: Explanation, paint: Paint): string {
  const {
    plan_id: plan,
    decision,
    ancestors,
    related,
    findings,
    tiers,
    corrections,
    leaves,
    note,
  } = explanation;
  const steps = ancestors.map((one) => `${lineOf(one, paint)}\n${indent(oneLine(one.reason))}`);
  const isCorrectable = leaves > 0 && !['resource', 'invariant_enforced'].includes(decision.kind);
  return [
    note && printable(note),
    steps.length > 0 && `It follows from:\n${indent(steps.join('\n'))}`,
    ...[...related, decision].map((one) => detailsOf(plan, one, paint)),
    tiers.length > 0 &&
      `Tiers:\n${indent(tiers.map(({ subject, tier, reason }) => oneLine(`${subject}: ${tier}. ${reason}`)).join('\n'))}`,
    findings.length > 0 && findingTable(findings),
    corrections.map(correctionLine).join('\n'),
    isCorrectable &&
      `Correct it (${count(leaves, 'leaf', 'leaves')}): agents plan correct ${plan} ${decision.id} --guidance '…' --dry-run`,
  ]
    .filter(Boolean)
    .join('\n\n');
}

export function previewText(preview: CorrectionPreview, paint: Paint): string {
  const { redone, revalidated, kept, pending, warnings, is_follow_up } = preview;
  const section = (heading: string, leaves: readonly LeafName[], most = Infinity): string => {
    const lines = leaves.slice(0, most).map(({ title }) => `  ${oneLine(title)}`);
    const rest = leaves.length > most ? [`  and ${leaves.length - most} more`] : [];
    return [
      paint('bold', `${heading}: ${count(leaves.length, 'leaf', 'leaves')}`),
      ...lines,
      ...rest,
    ].join('\n');
  };
  // What a strategist will choose is not known.
  if (redone.length + revalidated.length + kept.length === 0 && warnings.length > 0)
    return warnings.join('\n');
  return [
    section('Would run', redone),
    section('Would be kept, and validated again', revalidated, MAX_LISTED_KEPT),
    section('Would be kept', kept, MAX_LISTED_KEPT),
    ...(pending > 0
      ? [`The plan would also go on with ${count(pending, 'leaf', 'leaves')} still to run.`]
      : []),
    ...(is_follow_up ? ['The plan has ended, so a follow-up plan would do this.'] : []),
    ...warnings,
  ].join('\n\n');
}
