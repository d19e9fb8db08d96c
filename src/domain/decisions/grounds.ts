import { unique } from '../collections.js';
import { choicesOf, type PlanRecord } from '../records/plan.js';
import { reconcile, ruleOf } from '../settings/invariants.js';
import { valueAt } from '../settings/keys.js';
import { levelsOf } from '../settings/plan-config.js';
import { workerName } from '../settings/workers.js';
import type { Choice } from '../strategy/proposal.js';
import { turnsOf } from '../turns.js';
import { branchName, count, listSome, shortCommit } from '../wording.js';
import type { Leaf, Split, Subplan } from '../work.js';
import type { Resolution } from './decision.js';

// The words of each decision: what was asked, what was chosen, and why.

function proposed(record: PlanRecord, question: Choice['question']): Choice[] {
  return choicesOf(record).filter((choice) => choice.question === question);
}

const byStrategist = ({ question: _, ...choice }: Choice) => ({
  ...choice,
  by: 'strategist' as const,
});

/** The narrowest level that states one of these settings. */
function sourceOf(
  { status }: PlanRecord,
  ...keys: string[]
): Pick<Resolution, 'by' | 'reason'> | null {
  for (const { source, layer } of levelsOf(status.config).toReversed()) {
    const key = keys.find((one) => valueAt(layer, one) !== undefined);
    if (key && source !== 'strategy')
      return { by: 'user', reason: `The ${source} level sets ${key}.` };
  }
  return null;
}

const byRule = (reason: string): Pick<Resolution, 'by' | 'reason'> => ({ by: 'rule', reason });

export function resourceOf({ repository, origin }: PlanRecord): Resolution {
  const at = origin ? `, on ${branchName(origin.ref)} at ${shortCommit(origin.base)}` : '';
  const reason = 'The plan was made for it. Work starts from its last commit.';
  return {
    kind: 'resource',
    question: 'Which repository?',
    choice: `${repository}${at}`,
    reason,
    by: 'user',
  };
}

export function scopeOf(record: PlanRecord): Resolution {
  const asked = { kind: 'scope', question: 'Which files are worked on?' } as const;
  const [own] = proposed(record, 'scope');
  const { follows, status } = record;
  if (follows) {
    const choice = listSome([...follows.files, ...follows.tasks]) || 'its steps';
    return { ...asked, choice, ...byRule(`It takes up work of plan ${follows.plan_id}.`) };
  }
  if (own) return { ...asked, ...byStrategist(own) };
  const { include, exclude, select, tasks } = status.config.settings.scope;
  const terms = [
    tasks ? `the tasks of ${tasks}` : listSome(include) || 'all files',
    select && `as far as \`${select}\` prints them`,
    exclude.length > 0 && `without ${listSome(exclude)}`,
  ];
  const why =
    sourceOf(record, 'scope.include', 'scope.select', 'scope.tasks') ??
    byRule('No scope is given.');
  return { ...asked, choice: terms.filter(Boolean).join(', '), ...why };
}

/** What else holds for the whole scope. */
export function termsOf(record: PlanRecord): Resolution[] {
  const { config } = record.status;
  const invariants = reconcile(levelsOf(config)).map(({ invariant, scope, others }): Resolution => {
    const rank = invariant.non_overridable
      ? ', and it is non_overridable'
      : ', and no narrower one does';
    return {
      kind: 'invariant_enforced',
      question: `Which rule holds as "${invariant.name}"?`,
      choice: `${invariant.name}: ${ruleOf(invariant)}`,
      alternatives: others.map((other) => `${ruleOf(other.invariant)} (${other.scope})`),
      reason: `The ${scope} scope states it${rank}.`,
      by: 'user',
    };
  });
  const others = (
    question: Choice['question'],
    asked: Pick<Resolution, 'kind' | 'question'>,
  ): Resolution[] =>
    proposed(record, question).map((choice) => ({ ...asked, ...byStrategist(choice) }));
  return [
    ...invariants,
    ...others('area', { kind: 'scope', question: 'Which files of this area are worked on?' }),
    ...others('validations', { kind: 'approach', question: 'What validates the work?' }),
  ];
}

export function splitOf(record: PlanRecord): Resolution {
  const asked = { kind: 'split', question: 'How is the work split?' } as const;
  const [own] = proposed(record, 'split');
  if (own) return { ...asked, ...byStrategist(own) };
  const { leaves } = record.tree;
  const { tasks, files_per_leaf } = record.status.config.settings.scope;
  const ways = {
    whole: 'one leaf for all',
    each: 'a leaf for each file',
    some: 'several files in a leaf',
  };
  const way = leaves.some(({ unbounded }) => unbounded)
    ? ways.whole
    : files_per_leaf > 1
      ? ways.some
      : ways.each;
  const rule =
    way === ways.whole
      ? 'No files are named, and no command takes any.'
      : 'A small leaf costs least when it fails.';
  return {
    ...asked,
    choice: `${tasks ? 'a leaf for each task' : way}: ${count(leaves.length, 'leaf', 'leaves')}`,
    alternatives: tasks ? [] : Object.values(ways).filter((other) => other !== way),
    ...(sourceOf(record, 'scope.tasks', 'scope.one_leaf', 'scope.files_per_leaf') ?? byRule(rule)),
  };
}

export function orderOf(record: PlanRecord): Resolution {
  const { order, tasks } = record.status.config.settings.scope;
  const ways = { none: 'all at once', dependencies: 'each file after those that it imports' };
  const [own] = proposed(record, 'split');
  const rule =
    order === 'none'
      ? 'The first worker is a command, which needs no other file to be done.'
      : 'A model does better once it can read what became of those files.';
  const why =
    sourceOf(record, 'scope.tasks', 'scope.order') ?? (own ? byStrategist(own) : byRule(rule));
  const alternatives = tasks ? [] : [ways[order === 'none' ? 'dependencies' : 'none']];
  return {
    ...why,
    kind: 'order',
    question: 'In which order?',
    choice: tasks ? 'as the task list says' : ways[order],
    alternatives,
  };
}

export function groupOf(
  { tree, status }: PlanRecord,
  { id, title }: Subplan,
  split?: Split,
): Resolution {
  const most = status.config.settings.execution.max_children;
  const leaves = tree.leavesUnder(id);
  const rule = leaves.every(({ amends }) => amends)
    ? 'A correction has added them.'
    : `They share a folder or a name, and a group has up to ${most} children.`;
  return {
    kind: 'split',
    subplan_id: id,
    question: 'Which leaves make a group?',
    choice: `${title}: ${count(leaves.length, 'leaf', 'leaves')}`,
    ...(split
      ? {
          by: 'agent',
          reason: split.reason,
          confidence: split.confidence ?? null,
          alternatives: ['one leaf'],
        }
      : byRule(rule)),
  };
}

export function needsOf(
  { tree }: PlanRecord,
  { id, title, needs, risky, task, amends }: Leaf,
): Resolution[] {
  if (needs.length === 0 && !risky) return [];
  const terms = [
    needs.length > 0 &&
      `after ${listSome(
        needs.map((need) => tree.titleOf(need)),
        5,
      )}`,
    risky && 'while no other risky leaf runs',
  ];
  const cause = amends
    ? 'It builds on their work.'
    : task
      ? 'Its task says so.'
      : 'It imports their files.';
  const reason = [needs.length > 0 && cause, risky && 'Much else rests on its files.']
    .filter(Boolean)
    .join(' ');
  const choice = `${title} ${terms.filter(Boolean).join(', ')}`;
  return [
    {
      kind: 'order',
      subplan_id: id,
      question: `When does ${title} run?`,
      choice,
      alternatives: ['at once'],
      ...byRule(reason),
    },
  ];
}

/** `why` is given where this is not the leaf's first attempt. */
export function workerOf(
  { tree, status, corrections }: PlanRecord,
  leaf: Leaf,
  why?: string,
): Resolution & { name: string } {
  const names = turnsOf(leaf, status.config.settings).map(workerName);
  const isByHand = leaf.by_hand !== undefined || corrections.taken.has(leaf.id);
  const name = isByHand ? 'a person' : (names[tree.record(leaf.id).worker] ?? 'no worker yet');
  const isCorrected = isByHand || Boolean(leaf.workers ?? leaf.guidance ?? leaf.start);
  const told = leaf.guidance?.at(-1);
  const first = isCorrected
    ? {
        by: 'user' as const,
        reason: told ? `A correction says: ${told}` : 'A correction has chosen it.',
      }
    : byRule(
        leaf.step
          ? `It is the command of steps.${leaf.step}.`
          : 'It is the first in the list of workers.',
      );
  return {
    name,
    kind: 'worker',
    subplan_id: leaf.id,
    question: `What does the work of ${leaf.title}?`,
    choice: `${leaf.title}: ${name}`,
    alternatives: isByHand ? [] : unique(names).filter((other) => other !== name),
    ...(why === undefined ? first : byRule(why)),
  };
}
