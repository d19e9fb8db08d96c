import { expect, test } from 'vitest';

import { collect, numbered, Project } from '../support/project.js';

const WORKER = `case {file} in
  *f[01].txt) test -e "$SCRATCH/gate" || { echo "Error: cannot parse {file}"; exit 1; };;
  *f[23].txt) echo "Error: no such rule"; exit 1;;
esac; echo edited >> {file}`;

test.each([
  ['that waits', false],
  ['that has ended', true],
])('a cause is retried and corrected as one, in a plan %s', async (_, apply) => {
  const project = new Project(numbered(5));
  const { plans } = project.runtime;
  const settings = {
    scope: { include: ['*.txt'] },
    workers: [{ run: WORKER }],
    execution: { fail_fast: false },
  };
  const plan = await plans.run('Edit', { settings, apply });
  const causeOf = (words) => plan.causes.find(({ summary }) => summary.endsWith(words));
  const [parsing, rule] = [causeOf('Error: cannot parse …'), causeOf('Error: no such rule')];
  expect(plan.causes.map(({ leaves }) => leaves)).toEqual([2, 2]);
  const logged = await collect(plans.logs(plan.id, rule.id));
  expect(new Set(logged.map(({ title }) => title))).toEqual(new Set(['f2.txt', 'f3.txt']));

  project.open();
  await plans.retry(plan.id, { subplans: [parsing.id] });
  const wish = { settings: { workers: [{ run: 'echo corrected >> {file}' }] } };
  const { redone } = await plans.previewCorrection(plan.id, rule.id, wish);
  expect(redone.map(({ title }) => title).sort()).toEqual(['f2.txt', 'f3.txt']);
  await plans.correct(plan.id, rule.id, wish);
  if (!apply) {
    await expect(plans.retry(plan.id, { subplans: [rule.id] })).rejects.toThrow('now fails by');
    await plans.apply(plan.id);
  }

  expect([0, 1, 2, 3, 4].map((n) => project.read(`f${n}.txt`).slice(2, -1))).toEqual([
    ...['edited', 'edited', 'corrected', 'corrected', 'edited'],
  ]);
  expect((await plans.show(plan.id)).corrections).toMatchObject([
    { decision: rule.id, title: `2 leaves of ${rule.id}` },
  ]);
});
