import { spendText } from '../../domain/agent/money.js';
import { groupBy, sum } from '../../domain/collections.js';
import { capText, durationText, numberText } from '../../domain/views/amounts.js';
import { causesOf, type CauseReport } from '../../domain/views/causes.js';
import { headlineOf, verdictOf } from '../../domain/views/headline.js';
import type { Standing } from '../../domain/views/standings.js';
import { countsText, workOf } from '../../domain/views/work.js';
import { clipMiddle, count, listSome, shortCommit } from '../../domain/wording.js';
import type { PlanView, TreeNode } from '../../index.js';
import { fold } from '../tree/fold.js';
import { amountOf, standingOf } from '../tree/tally.js';
import { block, code, message, prose } from './literal.js';

/** GitHub takes 65,536 characters. These, with ten lists, come to 50,000 bytes, and all else is clipped. */
const BYTES = { changes: 12_000, causes: 18_000, list: 2000 };
const MAX_OPEN_CHANGES = 15;
const MAX_LISTED_CHANGES = 200;
const MAX_PARTS = 24;
const MAX_OUTPUT_CHARACTERS = 1200;
const MAX_GOAL_CHARACTERS = 4000;
const TITLE_CHARACTERS = 120;

const WHY_LEFT: Partial<Record<Standing, string>> = {
  halted: 'Halted',
  asking: 'Waiting for approval',
  running: 'With a worker',
  merging: 'Waiting to be merged',
  paused: 'Paused',
  queued: 'Not started',
  cancelled: 'Cancelled',
};

type Leaves = Map<Standing, TreeNode[]>;

/** A plan for its reviewers, as the text of a pull request. */
export function reportMarkdown(plan: PlanView, tree: TreeNode): string {
  const leaves = groupBy(leavesOf(tree), standingOf);
  const blocks = [
    ...opening(plan),
    ...['### What changed', ...changed(plan, tree, leaves)],
    ...['### What is left', ...left(plan, leaves)],
    ...['### What was validated', ...validated(plan)],
    ...['### What it cost', ...cost(plan)],
  ];
  return `${blocks.filter(Boolean).join('\n\n')}\n`;
}

function leavesOf(node: TreeNode): TreeNode[] {
  return node.kind === 'leaf' ? [node] : node.children.flatMap(leavesOf);
}

function opening(plan: PlanView): string[] {
  const { id, goal, base_commit, profile, follows } = plan;
  const [title = ''] = goal.trim().split('\n');
  const isWhole = title === goal.trim() && title.length <= TITLE_CHARACTERS;
  const work = workOf(plan);
  const origin = [
    `Plan ${code(id)}`,
    base_commit && `from commit ${shortCommit(base_commit)}`,
    follows && `following plan ${code(follows)}`,
    `under the profile ${code(profile.name, 60)}`,
  ];
  const [state = '', ...details] = (plan.host_pid ? 'Still running.' : headlineOf(plan)[1]).split(
    '\n',
  );
  return [
    `## ${prose(title, TITLE_CHARACTERS)}`,
    isWhole ? '' : folded('The goal in full', block(clipMiddle(goal, MAX_GOAL_CHARACTERS))),
    `**Status:** ${message(state, 600)}${work.total > 0 ? ` ${work.amount}: ${countsText(work)}.` : ''}`,
    details.length > 0 ? block(clipMiddle(details.join('\n'), MAX_OUTPUT_CHARACTERS)) : '',
    `${origin.filter(Boolean).join(', ')}.`,
  ];
}

function changed(plan: PlanView, tree: TreeNode, leaves: Leaves): string[] {
  const all = leaves.get('changed') ?? [];
  if (all.length === 0) return ['Nothing.'];
  const isOut = plan.result_commit !== null || plan.applied_commits.length > 0;
  const lines = all.slice(0, MAX_LISTED_CHANGES).map(({ title, outputs = [] }) => {
    const written = outputs.length > 0 ? ` → ${code(listSome(outputs, 3))}` : '';
    return `${code(title)}${written}`;
  });
  const listed = list(lines, BYTES.changes, all.length);
  return [
    isOut ? '' : 'None of this has been applied.',
    ...(all.length <= MAX_OPEN_CHANGES
      ? [listed]
      : [partsList(tree), folded(`${numberText(all.length)} changed leaves`, listed)]),
    ...titled('Branches, in the order to merge them', plan.branches, ({ name }) => code(name)),
    ...titled('Corrections', plan.corrections, ({ title, mode, guidance }) =>
      [`${code(title ?? 'the plan')} (${mode})`, guidance && prose(guidance)]
        .filter(Boolean)
        .join(': '),
    ),
  ];
}

/** The highest level of the tree that tells its parts apart. */
function partsList(tree: TreeNode): string {
  const top = tree.children.length === 1 ? tree.children[0] : undefined;
  if (top) return partsList(top);
  if (tree.children.every(({ kind }) => kind === 'leaf')) return '';
  const lines = tree.children.flatMap((part) => {
    const { tally } = fold(part, 1);
    const share = `${numberText(tally.changed ?? 0)} of ${numberText(amountOf(tally))} changed`;
    return tally.changed ? [`${code(part.title)}: ${share}`] : [];
  });
  return list(lines.slice(0, MAX_PARTS), BYTES.list, lines.length);
}

function left(plan: PlanView, leaves: Leaves): string[] {
  const causes = causesOf(plan);
  const shown = within(causes.map(causeBlocks), BYTES.causes);
  const rest = plan.leaves.failed - sum(causes.slice(0, shown.length), (cause) => cause.leaves);
  const waiting = Object.entries(WHY_LEFT).flatMap(([standing, why]) =>
    [...groupBy(leaves.get(standing as Standing) ?? [], ({ error }) => error)].map(
      ([error, some]) =>
        `${why}${error ? ` (${message(error, 160)})` : ''}: ${named(
          some.slice(0, 3).map(({ title }) => title),
          some.length,
        )}`,
    ),
  );
  const blocks = [
    ...shown,
    rest > 0 ? `${numberText(rest)} more failed for other causes.` : '',
    list(waiting, BYTES.list),
    ...titled(
      'Guards that tripped',
      plan.guard_violations,
      ({ guard, limit, observed }) =>
        `${code(guard)}: ${code(String(observed))} against ${code(String(limit))}`,
    ),
    ...titled('Suspects of the failed final validation', plan.suspects, ({ title }) => code(title)),
    ...titled('Approvals', plan.pending_approvals, ({ summary }) => `To ${message(summary)}`),
    ...titled('Edited during Apply, so they lack the change', plan.kept_files, (path) =>
      code(path),
    ),
  ].filter(Boolean);
  if (blocks.length > 0) return blocks;
  return [plan.leaves.total === 0 && plan.outcome === null ? 'All of it.' : 'No leaf is left.'];
}

function causeBlocks({ summary, leaves, titles, example }: CauseReport): string {
  const output = [example.error, example.output].filter(Boolean).join('\n\n');
  return [
    `**${numberText(leaves)} failed:** ${message(summary)}`,
    `In ${named(titles, leaves)}.`,
    folded(
      leaves > 1 ? 'The output of the first' : 'Its output',
      block(clipMiddle(output, MAX_OUTPUT_CHARACTERS)),
    ),
  ].join('\n\n');
}

function validated(plan: PlanView): string[] {
  const { checked, validations, invariants } = plan;
  const runs = validations.map(({ name, required, runs, failures, flaky }) =>
    [
      `${code(name)} ran ${count(runs, 'time')}`,
      failures > 0 ? `failed ${count(failures, 'time')}` : 'never failed',
      flaky > 0 && `passed ${count(flaky, 'time')} only on a retry`,
      !required && 'is not required',
    ]
      .filter(Boolean)
      .join(', '),
  );
  const wasRed = validations.some(({ required, failures }) => required && failures > 0);
  return [
    checked ? verdictOf(plan)[1] : '**Nothing was checked:** no required validation ran.',
    list(runs, BYTES.list),
    wasRed
      ? 'The runs include those on the baseline, and those that searched for a bad change.'
      : '',
    ...titled(
      'Invariants',
      invariants,
      (one) => `${code(one.name)}: ${one.status}${one.message ? ` (${message(one.message)})` : ''}`,
    ),
  ];
}

function cost({ execution_metrics: used, agent_metrics: agents, caps = [] }: PlanView): string[] {
  const runs = `${count(used.worker_runs, 'run')} of workers and ${used.validation_runs} of validations`;
  const calls = agents ? `${count(agents.model_calls, 'call')} of models` : 'Models';
  const models = used.llm_tokens > 0 ? ` ${calls} took ${spendText(used)}.` : '';
  const rows = caps
    .filter(({ spent }) => spent > 0)
    .map((cap) => `| ${cap.label} | ${capText(cap)} |`);
  return [
    `It took ${durationText(used.wall_time_seconds)}, with ${runs}.${models}`,
    rows.length > 0 ? ['| cap | used |', '| --- | --- |', ...rows].join('\n') : '',
  ];
}

function named(titles: readonly string[], total: number): string {
  const rest = total > titles.length ? ` and ${numberText(total - titles.length)} more` : '';
  return titles.map((title) => code(title, TITLE_CHARACTERS)).join(', ') + rest;
}

function titled<T>(title: string, items: readonly T[], textOf: (item: T) => string): string[] {
  return items.length > 0 ? [`${title}:`, list(items.map(textOf), BYTES.list)] : [];
}

function list(items: readonly string[], bytes: number, total = items.length): string {
  const lines = within(
    items.map((item) => `- ${item}`),
    bytes,
  );
  const rest = total > lines.length ? [`- and ${numberText(total - lines.length)} more`] : [];
  return [...lines, ...rest].join('\n');
}

/** The first of `texts` that fit, with their line ends. */
function within(texts: readonly string[], bytes: number): string[] {
  let room = bytes;
  return texts.filter((text) => (room -= Buffer.byteLength(text) + 2) >= 0);
}

function folded(summary: string, body: string): string {
  return `<details><summary>${summary}</summary>\n\n${body}\n\n</details>`;
}
