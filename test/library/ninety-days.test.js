import { expect, test } from 'vitest';

import { Calendar, editing, trustOf } from '../support/habits.js';
import { Project } from '../support/project.js';

const CHORES = 'abcdefghijkl';

test('in 90 days the questions get fewer, a weekly request comes to run unasked, and an undo ends both', async () => {
  const names = ['weekly', ...CHORES];
  const project = new Project(Object.fromEntries(names.map((name) => [name, name])));
  const calendar = new Calendar();
  const runtime = project.newRuntime({ now: calendar.now });
  const { plans, triggers } = runtime;

  const diary = {};
  const note = (words) => (diary[calendar.day] ??= []).push(words);
  async function seeThrough(plan) {
    const asked = [];
    while (plan.reason_code === 'awaiting_approval') {
      asked.push(...plan.pending_approvals.map(({ kind }) => kind));
      await plans.approve(plan.id, { all: true });
      plan = await plans.resume(plan.id);
    }
    expect(plan.outcome).toBe('applied');
    if (plan.profile.name === 'adaptive')
      note(asked.length > 0 ? `asked: ${asked.join(', ')}` : 'no questions');
    return plan;
  }
  /** It has a second step and a validation, so it is complex. */
  async function request(file, profile) {
    const more = { steps: { after: `echo done >> ${file}.log` }, validations: [{ run: 'true' }] };
    return seeThrough(await plans.run(file, { profile, ...editing(file, undefined, more) }));
  }

  let lastChore;
  const unasked = [];
  for (; calendar.day < 90; calendar.day++) {
    const { day } = calendar;
    if (day <= 14 && day % 7 === 0) await request('weekly', 'adaptive');
    if (day >= 30 && day < 42) lastChore = await request(CHORES[day - 30], 'auto');
    if (day === 50) await plans.undo(lastChore.id);
    for (const { kind, trigger, plan } of await triggers.poll()) {
      note(kind);
      if (kind === 'fired') unasked.push(plan);
      else if (day < 60) await seeThrough((await triggers.confirm(trigger.id)).plan);
      else if (day < 75) await triggers.dismiss(trigger.id);
    }
    if ([29, 34, 43, 50].includes(day)) note((await trustOf(runtime, 'level')).file_write);
  }

  const [ASKS_FIRST, FREE] = ['asked: strategy, apply', 'no questions'];
  expect(diary).toEqual({
    ...{ 0: [ASKS_FIRST], 7: [ASKS_FIRST], 14: [ASKS_FIRST] },
    ...{ 21: ['suggested', ASKS_FIRST], 28: ['suggested', ASKS_FIRST], 29: ['SUGGEST'] },
    ...{ 34: ['DIRECT'], 35: ['suggested', FREE], 42: ['suggested', FREE] },
    ...{ 43: ['AUTONOMOUS'], 49: ['fired'] },
    ...{ 50: ['SUGGEST'], 56: ['suggested', ASKS_FIRST] },
    ...{ 63: ['suggested'], 70: ['suggested'], 77: ['suggested'], 84: ['suggested'] },
  });

  const [trigger, ...others] = await triggers.list();
  expect(trigger).toMatchObject({
    pattern: { kind: 'rhythm', every_hours: 168 },
    ...{ confidence: 0.7, activations: 6, suppressed_count: 2, is_due: true },
    last_fired: '2020-03-02T00:00:00.000Z',
  });
  expect(others).toEqual([]);
  expect(unasked.map(({ outcome, branch }) => [outcome, branch])).toEqual([
    ['applied', `agents-trigger/${trigger.id}-5`],
  ]);
  expect(
    project.git('branch', '--format=%(refname:short)', '--contains', unasked[0].result_commit),
  ).toBe(unasked[0].branch);
  expect(await trustOf(runtime)).toMatchObject({ search_docs: 25, send_message: 25 });
}, 300_000);
