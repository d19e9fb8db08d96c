import { expect, test } from 'vitest';

import { EDIT, NOTE, numbered, Project, until } from '../support/project.js';

/** A shell with a child, a grandchild, and one that ignores SIGTERM. */
const FAMILY = `echo $$ >> "$SCRATCH/pids"
  sleep 300 & echo $! >> "$SCRATCH/pids"
  sh -c 'sleep 300 & echo $! >> "$SCRATCH/pids"'
  (trap '' TERM; sleep 300 & echo $! >> "$SCRATCH/pids")`;

test('a time-out ends the whole process group', async () => {
  const project = new Project(numbered(1));
  const plan = await project.run(`${FAMILY}; wait`, '--set', 'execution.subplan_timeout_seconds=3');
  expect(plan).toMatchObject({
    code: 1,
    failures: [{ error: expect.stringContaining('timed out after 3 s') }],
  });
  expect(project.notes('pids')).toHaveLength(4);
  await until(() => project.survivors.length === 0);
});

test('so does a kill of the host', async () => {
  const project = new Project(numbered(2));
  const { child } = await project.running(2, `${FAMILY}; ${NOTE}; wait`);
  await until(() => project.survivors.length === 8);
  child.kill('SIGKILL');
  await until(() => project.survivors.length === 0);
});

test('input is closed, and a step ends with its command even if children hold its output', async () => {
  const project = new Project(numbered(1));
  const plan = await project.run(
    `cat; read line; ${FAMILY}; echo to stdout > /dev/stdout && ${EDIT}`,
  );
  expect(plan.code).toBe(0);
  await until(() => project.survivors.length === 0);
});

test('a command that kills its own group has failed', async () => {
  const plan = await new Project(numbered(1)).run('kill -9 0');
  expect(plan.failures[0].error).toBe('the worker failed with exit code 137');
});

test('a gigabyte of output keeps memory flat, and its start and end are kept', async () => {
  const project = new Project(numbered(1));
  project.write({
    '../peak.cjs':
      "process.on('exit', () => console.error('peak', process.resourceUsage().maxRSS))",
  });
  const flood = 'echo the start; head -c 1000000000 /dev/zero; echo the end';
  const plan = await project.run(flood, {
    env: { NODE_OPTIONS: `--require ${project.scratch}/peak.cjs` },
  });
  expect(Number(/peak (\d+)/.exec(plan.stderr)[1])).toBeLessThan(400 * 1024);
  const { output } = (await project.json('plan', 'logs', plan.id)).find(
    ({ type }) => type === 'WORKER_RAN',
  );
  expect(output.replace(/\0+/g, '…')).toMatch(
    /^the start\n…\n\[\d{9} bytes left out\]\n…the end\n$/,
  );
});
