import { must, sum } from '../collections.js';
import type { PlanRecord } from '../records/plan.js';
import { validationName } from '../settings/schema.js';
import { isExpectedToFail } from '../validations.js';
import { count } from '../wording.js';

const message = ({ id }: PlanRecord, ...paragraphs: string[]): string =>
  [...paragraphs, `Agents-Plan: ${id}`].join('\n\n');

const subject = ({ goal }: PlanRecord): string => must(goal.split('\n')[0]).trimEnd();

function checkedBy({ status, metrics }: PlanRecord, isWhole: boolean): string {
  const names = status.config.settings.validations
    .filter((validation) => validation.required && (isWhole || !isExpectedToFail(validation)))
    .map(validationName)
    .filter((name) => metrics.validations.has(name));
  return names.length > 0 ? `Validated by: ${names.join('; ')}` : 'Not validated.';
}

/** The inputs of tasks say little of what has changed. */
const hasTasks = ({ status }: PlanRecord): boolean =>
  status.config.settings.scope.tasks !== undefined;

function done(record: PlanRecord, leaves: readonly string[]): string {
  const { tree } = record;
  const files = sum(
    leaves.filter((id) => !tree.leaf(id).amends),
    (id) => tree.leaf(id).files.length - must(tree.record(id).change).skipped,
  );
  return files > 0 && !hasTasks(record)
    ? `${count(files, 'file')} done`
    : `${count(leaves.length, 'change')} made`;
}

/** What the commits on the user's branches say. `leaves` are those that a commit holds. */
export const commitMessages = {
  plan(record: PlanRecord, leaves: readonly string[]): string {
    const { failed, queued, submitted } = hasTasks(record)
      ? record.tree.tallyOf(null)
      : record.tree.files;
    const left = failed + queued + submitted;
    const summary = `${done(record, leaves)}${left > 0 ? `, ${left} left` : ''}.`;
    return message(record, record.goal, `${summary}\n${checkedBy(record, true)}`);
  },

  /** One of several: a branch of a split, or a piece that is applied early. */
  part: (record: PlanRecord, title: string, leaves: readonly string[]): string =>
    message(
      record,
      `${subject(record)}: ${title}`,
      `${done(record, leaves)}.\n${checkedBy(record, false)}`,
    ),

  /** A single leaf, a fixup or a merge. */
  step: (record: PlanRecord, title: string): string =>
    message(record, `${subject(record)}: ${title}`),

  undo(record: PlanRecord): string {
    const commits = record.applied.pieces.map(({ commit }) => commit).join(', ');
    return message(record, `Revert "${subject(record)}"`, `This takes back ${commits}.`);
  },
};
