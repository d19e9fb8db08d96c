import { existsSync } from 'node:fs';
import { getPriority } from 'node:os';

import { describe, expect, inject, onTestFinished, test } from 'vitest';

import { NO_SANDBOX } from '../support/decoys.js';
import { EDIT, GATE, NOTE, numbered, Project, until } from '../support/project.js';

/** It leaves the command's process group and its output, and ignores SIGTERM. */
const DAEMON = `setsid sh -c 'trap "" TERM; echo $$ >> "$SCRATCH/pids"; exec sleep 300' >/dev/null 2>&1 &
  until [ -s "$SCRATCH/pids" ]; do sleep 0.02; done; ${NOTE}; ${GATE}`;

const endings = {
  'its end': { end: (project) => project.open() },
  'a cancel': { end: (project, { id }) => project.agents('plan', 'cancel', id) },
  'a time-out': { args: ['--set', 'execution.subplan_timeout_seconds=4'], end() {} },
  'a kill of the host': { end: (_, { child }) => child.kill('SIGKILL') },
};

const kinds = {
  worker: [DAEMON],
  validation: [EDIT, '--validate', DAEMON],
};

async function afterEnding(kind, ending, ...more) {
  const project = new Project(numbered(1));
  onTestFinished(() => project.survivors.forEach((pid) => process.kill(pid, 'SIGKILL')));
  const { args = [], end } = endings[ending];
  const host = await project.running(1, ...kinds[kind], ...args, ...more);
  await until(() => project.survivors.length === 1);
  await end(project, host);
  await host.done;
  return project;
}

describe.skipIf(inject('missing').includes('sandbox'))('in the sandbox', () => {
  test.each([...Object.keys(endings).map((one) => ['worker', one]), ['validation', 'a cancel']])(
    'the daemon of a %s does not outlive %s',
    async (kind, ending) => {
      const project = await afterEnding(kind, ending);
      await until(() => project.survivors.length === 0);
    },
  );

  test.each(Object.keys(endings))('that of a later worker does not outlive %s', async (ending) => {
    const project = new Project(numbered(3));
    onTestFinished(() => project.survivors.forEach((pid) => process.kill(pid, 'SIGKILL')));
    const { args = [], end } = endings[ending];
    const worker = `case {file} in f2*) ${DAEMON};; esac; ${EDIT}`;
    const host = await project.running(1, worker, '--parallel', '1', ...args);
    await until(() => project.survivors.length === 1);
    await end(project, host);
    await host.done;
    await until(() => project.survivors.length === 0);
  });

  test.each(Object.keys(kinds))('without it, that of a %s outlives a cancel', async (kind) => {
    expect((await afterEnding(kind, 'a cancel', ...NO_SANDBOX)).survivors).toHaveLength(1);
  });

  test('a child gets its time to tidy up, also once its shell is gone', async () => {
    const project = new Project(numbered(1));
    const child = `trap 'sleep 0.3; echo tidied >> "$SCRATCH/last"; exit' TERM; ${NOTE}; sleep 300 & wait`;
    const { id, done } = await project.running(1, `(${child}) & wait`);
    await project.agents('plan', 'cancel', id);
    await done;
    expect(project.notes('last')).toEqual(['tidied']);
  });

  test('exit codes come through, and so does death by a signal', async () => {
    const worker = 'case {file} in f0*) exit 42;; *) kill -USR1 $$;; esac';
    const { failures } = await new Project(numbered(2)).run(worker, '--keep-going');
    expect(failures.map(({ error }) => /\d+$/.exec(error)[0]).sort()).toEqual(['138', '42']);
  });

  test('workers are nicer than validations', async () => {
    const project = new Project(numbered(1));
    // Linux lets other users than root set a session's niceness only ten times a second.
    const hasSessions = existsSync('/proc/self/autogroup') && process.getuid() === 0;
    const session = hasSessions ? 'cut -d" " -f3 /proc/self/autogroup' : ':';
    const note = (who) => `{ nice; ${session}; } > "$SCRATCH/${who}"`;
    await project.run(`${note('worker')}; ${EDIT}`, '--validate', note('validation'));
    const both = (more) => [Math.min(19, getPriority() + more), ...(hasSessions ? [more] : [])];
    expect(project.notes('worker').map(Number)).toEqual(both(10));
    expect(project.notes('validation').map(Number)).toEqual(both(0));
  });
});
