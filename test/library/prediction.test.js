import { expect, onTestFinished, test, vi } from 'vitest';

import { EDIT, numbered, Project } from '../support/project.js';

const DAY_MS = 24 * 3600 * 1000;
const BREAKS = `${EDIT}; [ {file} != f1.txt ] || [ -e "$SCRATCH/gate" ] || echo bad >> {file}`;

function run(project, { goal = 'The goal', command = BREAKS, keepGoing = true } = {}) {
  const settings = {
    scope: { include: ['*.txt'] },
    workers: [{ run: command }],
    validations: [{ run: '! grep -q bad *.txt' }],
    execution: { fail_fast: !keepGoing },
  };
  return project.runtime.plans.run(goal, { settings, apply: false });
}
const warnedOf = ({ findings }) => findings.flatMap(({ rule, paths }) => paths ?? rule);

test('a file that broke is warned of, until it has passed', async () => {
  const project = new Project(numbered(4));
  const first = await run(project);
  expect(warnedOf(first)).toEqual([]);
  expect(
    warnedOf(await run(project, { goal: 'Other work', command: EDIT.replace('edited', 'x') })),
  ).toEqual([]);

  project.open();
  const second = await run(project);
  expect(second.findings).toMatchObject([
    { paths: ['f1.txt'], plans: [first.id], severity: 'low' },
  ]);
  expect(second.files.changed).toBe(4);
  const decisions = await project.runtime.plans.decisions(second.id);
  // Three of four passed, and the stated 1 counts as four more.
  expect(decisions.at(-1).calibrated_confidence).toBeCloseTo(7 / 8, 1);
  expect(warnedOf(await run(project))).toEqual([]);
});

test('evidence ends when a person dismisses its warning, or when it has faded', async () => {
  const [dismissing, waiting] = [0, 1].map(() => new Project(numbered(4)));
  await run(dismissing);
  const { plans } = dismissing.runtime;
  const warned = await run(dismissing, { command: BREAKS });
  await plans.dismiss(warned.id, warned.findings[0].id);
  // It broke again, and that alone still counts.
  expect((await run(dismissing)).findings).toMatchObject([{ plans: [warned.id] }]);

  await run(waiting);
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 61 * DAY_MS, shouldAdvanceTime: true });
  onTestFinished(() => vi.useRealTimers());
  expect(warnedOf(await run(waiting))).toEqual([]);
});

test('a failed plan, a revised strategy and a poor worker are warned of, in their own project alone', async () => {
  const project = new Project(numbered(4));
  const failing = { command: 'false {file}' };
  const { id } = await run(project, failing);
  await project.runtime.plans.correct(id, 'scope-1', {
    settings: { scope: { exclude: ['f0.txt'] } },
  });
  expect(warnedOf(await run(project, failing))).toEqual(
    expect.arrayContaining(['strategy_revision', 'failed_plan', 'worker']),
  );

  const other = new Project(numbered(5));
  other.env.CLEVERAGENTS_HOME = project.home;
  expect(warnedOf(await run(other, failing))).toEqual([]);
});
