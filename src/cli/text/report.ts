import { spendText } from '../../domain/agent/money.js';
import { machineOf } from '../../domain/cluster/seats.js';
import { durationText } from '../../domain/views/amounts.js';
import { choiceText } from '../../domain/views/choices.js';
import { commitsText, headlineOf, type Tone } from '../../domain/views/headline.js';
import { countsText, workOf, type Work } from '../../domain/views/work.js';
import { count, listSome, minuteOf } from '../../domain/wording.js';
import type { PlanView } from '../../index.js';
import { pendingText } from './approvals.js';
import { correctionLine } from './decisions.js';
import { failureTexts } from './failures.js';
import { preventionLines } from './findings.js';
import { oneLine, printable, type Colour, type Paint } from './paint.js';
import { table } from './table.js';

const COLOURS: Record<Tone, Colour> = {
  good: 'green',
  neutral: 'cyan',
  warning: 'yellow',
  bad: 'red',
};

/** What was applied, what is left and why, and what to type next. */
export function reportText(plan: PlanView, paint: Paint): string {
  const [tone, headline] = headlineOf(plan);
  const summary = [
    paint('bold', `Plan ${plan.id}: ${oneLine(plan.goal)}`),
    paint(COLOURS[tone], printable(headline)),
    ...detailLines(plan).map(printable),
    ...(plan.seat ? [oneLine(`Repository: ${plan.repository}, on ${machineOf(plan.seat)}.`)] : []),
    `Profile: ${oneLine(plan.profile.name)}, from the ${plan.profile.source} level.`,
  ];
  const sections = [
    printable(plan.strategy.map(choiceText).join('\n')),
    ...failureTexts(plan, paint),
    summary.join('\n'),
    pendingText(plan, paint),
    printable(plan.next_step ?? ''),
  ];
  return sections.filter(Boolean).join('\n\n');
}

export function planTable(plans: readonly PlanView[]): string {
  const rows = plans.map((plan) => [
    plan.id,
    plan.state,
    plan.undo_commit ? 'undone' : (plan.outcome ?? plan.reason_code ?? plan.phase ?? ''),
    shareText(workOf(plan)),
    minuteOf(plan.created_at),
    plan.goal,
  ]);
  return table(['PLAN', 'STATE', 'STATUS', 'CHANGED', 'CREATED (UTC)', 'GOAL'], rows, 'No plans.');
}

function shareText({ changed, total }: Work): string {
  return `${changed}/${total}`;
}

function appliedLines(plan: PlanView): string[] {
  const { state, outcome, branch, branches, applied_commits, result_commit, reason_code } = plan;
  if (result_commit || plan.undo_commit) {
    return branches.map(
      ({ name, on }) => `  ${name}${on.length > 0 ? `, on ${on.join(' and ')}` : ''}`,
    );
  }
  if (applied_commits.length > 0) return [`Applied so far: ${commitsText(plan)} on ${branch}.`];
  const hasFailed = state === 'ERRORED' && reason_code !== 'checkout_unfinished';
  return hasFailed || outcome === 'cancelled' || outcome === 'constrained'
    ? ['Nothing was applied.']
    : [];
}

function detailLines(plan: PlanView): string[] {
  const { leaves, validations, kept_files, execution_metrics: metrics } = plan;
  const work = workOf(plan);
  const lines = appliedLines(plan);
  if (work.total === 0) return lines;
  lines.push(`${work.amount}: ${countsText(work)}. ${metrics.wall_time_seconds} s.`);
  if (plan.host_pid && plan.time_left_seconds)
    lines.push(`About ${durationText(plan.time_left_seconds)} left.`);
  if (leaves.pending > 0 && leaves.failed > 0 && plan.state !== 'ACTIVE') {
    lines.push(`What the pending leaves wait for: agents plan tree ${plan.id}`);
  }
  for (const { name, required, runs, failures, flaky } of validations) {
    const notes = [
      flaky > 0 && `flaky: ${count(flaky, 'pass', 'passes')} only on a retry`,
      !required && failures > 0 && `failed ${count(failures, 'time')}, and is not required`,
    ];
    lines.push(
      [`Ran \`${oneLine(name)}\` ${count(runs, 'time')}`, ...notes].filter(Boolean).join('; ') +
        '.',
    );
  }
  lines.push(
    ...agentLines(plan),
    ...preventionLines(plan),
    ...plan.corrections.map(correctionLine),
  );
  if (!plan.checked) lines.push('Nothing was checked: no required validation ran.');
  if (kept_files.length > 0) {
    lines.push(
      `You edited or committed these during Apply, so they lack the change: ${listSome(kept_files)}`,
    );
  }
  return lines;
}

function agentLines({ agent_metrics: agents, execution_metrics: used }: PlanView): string[] {
  if (!agents) return [];
  const { total, changed } = agents.reflections;
  const calls = `${count(agents.model_calls, 'call')} of models and ${used.tool_calls} of tools`;
  return [
    `${calls} took ${spendText(used)}.`,
    ...(total > 0 ? [`Reflection changed ${changed} of ${count(total, 'draft')}.`] : []),
  ];
}
