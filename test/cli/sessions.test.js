import { expect, test } from 'vitest';

import { EDIT, GATE, NOTE, Project } from '../support/project.js';

const WAITS = `${NOTE}; ${GATE}; ${EDIT}`;
const idOf = async (result) => (await result).stdout.match(/^(\w+)\n$/)[1];

test('a plan that is given no session gets one, which ends with it', async () => {
  const project = new Project();
  const plan = await project.run(EDIT, '--no-apply');
  expect(await project.json('session', 'show')).toMatchObject({
    id: plan.session_id,
    state: 'ACTIVE',
    plans: [{ id: plan.id }],
  });
  await project.agents('plan', 'apply', plan.id);
  expect((await project.agents('session', 'list')).stdout).toBe('No sessions.\n');
  expect(await project.json('session', 'list', '--all')).toMatchObject([
    { id: plan.session_id, state: 'TERMINATED' },
  ]);
  expect((await project.json('session', 'show')).error.message).toBe('No session is open here.');
});

test('suspending a session suspends its plans, and resuming it goes on with those that ran', async () => {
  const project = new Project();
  const session = await idOf(project.agents('session', 'start', '--profile', 'auto'));
  const idle = await idOf(project.agents('plan', 'create', 'Idle', '--command', EDIT));
  const { id, done } = await project.running(3, WAITS);

  const suspended = await project.json('session', 'suspend');
  expect(suspended).toMatchObject({
    id: session,
    state: 'SUSPENDED',
    plans: [
      { id, state: 'SUSPENDED' },
      { id: idle, state: 'SUSPENDED' },
    ],
  });
  expect(await done).toMatchObject({ code: 4, profile: { source: 'session' } });
  expect((await project.json('plan', 'resume', id)).error.hint).toContain(
    `agents session resume ${session}`,
  );
  expect((await project.run(EDIT)).code).toBe(2);

  project.open();
  const { code, stdout } = await project.agents('session', 'resume', session.slice(0, 6));
  expect([code, project.changed().length]).toEqual([0, 3]);
  expect(stdout).toContain('Applied to main');
  expect(await project.json('session', 'show', session)).toMatchObject({
    state: 'ACTIVE',
    plans: [{ outcome: 'applied' }, { state: 'SUSPENDED', phase: null, reason_code: 'suspended' }],
  });
});

test('stopping a session cancels its plans, and no others', async () => {
  const project = new Project();
  const other = await project.run(EDIT, '--no-apply');
  const session = await idOf(project.agents('session', 'start'));
  const { done } = await project.running(3, WAITS, '--session', session);
  expect(await project.json('session', 'stop', session)).toMatchObject({
    code: 0,
    state: 'TERMINATED',
    plans: [{ outcome: 'cancelled' }],
  });
  expect((await done).code).toBe(1);
  expect((await project.json('plan', 'show', other.id)).state).toBe('SUSPENDED');
  expect((await project.json('session', 'stop', session)).code).toBe(0);
  expect((await project.run(EDIT, '--session', session)).error.message).toContain('has stopped');
});

test('a plan moves to the session that executes it', async () => {
  const project = new Project();
  const plan = await project.json('plan', 'create', 'Goal', '--command', EDIT);
  const session = await idOf(project.agents('session', 'start'));
  expect(await project.json('plan', 'execute', plan.id, '--session', session)).toMatchObject({
    code: 0,
    session_id: session,
  });
  expect(await project.json('session', 'list')).toMatchObject([{ id: session, state: 'ACTIVE' }]);
});
