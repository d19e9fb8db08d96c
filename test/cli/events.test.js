import { expect, test } from 'vitest';

import { EDIT, GATE, NOTE, numbered, Project, until } from '../support/project.js';

const linesOf = ({ stdout }) =>
  stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

test('a subscriber gets the past, then live events and those that others publish, until the plan ends', async () => {
  const project = new Project(numbered(2));
  const { id } = await project.running(
    2,
    `${NOTE}; ${GATE}; [ {file} = f0.txt ] && ${EDIT}`,
    '--keep-going',
  );
  const subscriber = project.start('events', 'subscribe', '--plan', id);
  const publish = (n) =>
    project.agents('events', 'publish', '--plan', id, '--type', 'CUSTOM', '--data', `{"n": ${n}}`);
  await Promise.all([1, 2, 3].map(publish));
  await until(() => subscriber.result.stdout.split('CUSTOM').length === 4);
  project.open();

  const events = linesOf(await subscriber.done);
  const ofType = (type) => events.filter((event) => event.type === type);
  const phases = [
    'PLAN_CREATED',
    ...['STRATEGIZE', 'EXECUTE', 'APPLY'].flatMap((name) => [
      `${name}_STARTED`,
      `${name}_COMPLETE`,
    ]),
  ];
  expect(events.map(({ seq }) => seq)).toEqual(events.map((_, index) => index + 1));
  expect(events.map(({ type }) => type).filter((type) => phases.includes(type))).toEqual(phases);
  expect(['STARTED', 'COMPLETE', 'FAILED'].map((what) => ofType(`SUBPLAN_${what}`).length)).toEqual(
    [2, 1, 1],
  );
  expect(
    ofType('CUSTOM')
      .map(({ data }) => data.n)
      .sort(),
  ).toEqual([1, 2, 3]);
  expect(ofType('SUBPLAN_FAILED')).toEqual([
    {
      ...{
        seq: expect.any(Number),
        time: expect.stringMatching(/^\d{4}-.*Z$/),
        type: 'SUBPLAN_FAILED',
        plan_id: id,
      },
      subplan_id: (await project.leaves(id))['f1.txt'].id,
      data: { title: 'f1.txt', error: 'the worker failed with exit code 1' },
    },
  ]);
});

test('--type, --since and --timeout narrow it, and publishing needs no host', async () => {
  const project = new Project();
  const { id } = await project.json('plan', 'create', 'Goal');
  for (const type of ['A', 'B', 'A'])
    await project.agents('events', 'publish', '--plan', id, '--type', type, '--data', 'null');
  const subscribe = (...args) =>
    project.agents('events', 'subscribe', '--plan', id, '--timeout', '0.1', ...args);
  expect(linesOf(await subscribe('--type', 'A, PLAN_CREATED')).map(({ seq }) => seq)).toEqual([
    1, 2, 4,
  ]);
  expect(linesOf(await subscribe('--since', '3'))).toMatchObject([
    { seq: 4, type: 'A', data: null, subplan_id: null },
  ]);
});

test.each([
  [['--type', 'APPLY_COMPLETE'], 'built-in'],
  [['--type', 'guard_triggered'], 'built-in'],
  [['--type', 'two words'], 'cannot be an event type'],
  [['--type', 'A', '--data', '{nope}'], 'not JSON'],
  [['--type', 'A', '--data', `"${'x'.repeat(70_000)}"`], 'over the limit'],
])('publish refuses bad event %#', async (args, message) => {
  const project = new Project();
  const { id } = await project.runtime.plans.create('Goal');
  expect(await project.json('events', 'publish', '--plan', id, ...args)).toMatchObject({
    code: 2,
    error: { message: expect.stringContaining(message) },
  });
  expect(await project.events(id)).toHaveLength(1);
});
