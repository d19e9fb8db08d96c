import { must } from './collections.js';
import type { PlanRecord } from './records/plan.js';
import { validationName } from './settings/schema.js';
import { count } from './wording.js';
import type { Leaf } from './work.js';

const message = ({ id }: PlanRecord, ...paragraphs: string[]): string =>
  [...paragraphs, `Agents-Plan: ${id}`].join('\n\n');

const subject = ({ goal }: PlanRecord): string => must(goal.split('\n')[0]).trimEnd();

function checkedBy({ status }: PlanRecord): string {
  const names = status.config.settings.validations
    .filter(({ required }) => required)
    .map(validationName);
  return names.length > 0 ? `Validated by: ${names.join('; ')}` : 'Not validated.';
}

/** What the commits on the user's branch say. */
export const commitMessages = {
  plan(record: PlanRecord): string {
    const { changed, failed, queued, submitted } = record.tree.files;
    const left = failed + queued + submitted;
    const summary = `${count(changed, 'file')} done${left > 0 ? `, ${left} left as they were` : ''}.`;
    return message(record, record.goal, `${summary}\n${checkedBy(record)}`);
  },

  leaf: (record: PlanRecord, { title }: Leaf): string =>
    message(record, `${subject(record)}: ${title}`),

  undo: (record: PlanRecord): string =>
    message(record, `Revert "${subject(record)}"`, `This takes back ${must(record.resultCommit)}.`),
};
