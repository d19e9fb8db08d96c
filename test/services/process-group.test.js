// Without a sandbox, whose PID namespace would end every process whatever the group does.
import { expect, onTestFinished, test } from 'vitest';

import { localShell } from '#dist/services/shell/local-shell.js';
import { noEnclosure } from '#dist/services/shell/no-enclosure.js';

import { NO_SANDBOX } from '../support/decoys.js';
import { NOTE, numbered, Project, until } from '../support/project.js';

const FAMILY = `sleep 300 & echo $! >> "$SCRATCH/pids"
  (trap '' TERM; sleep 300 & echo $! >> "$SCRATCH/pids")`;

function run({ root: path, env }, line, { variables, ...job } = {}) {
  const place = { path, env, launcher: [], enclosure: noEnclosure, variables };
  return localShell.runLine(line, { place, signal: new AbortController().signal, ...job });
}

test('a stop ends the children too, also one that ignores SIGTERM', async () => {
  const [project, stop] = [new Project(null), new AbortController()];
  const done = run(project, `${FAMILY}; wait`, { signal: stop.signal });
  await until(() => project.survivors.length === 2);
  stop.abort();
  expect((await done).exitCode).toBeNull();
  await until(() => project.survivors.length === 0);
});

test('so does a kill of the host', async () => {
  const project = new Project(numbered(1));
  const { child } = await project.running(1, `${FAMILY}; ${NOTE}; wait`, ...NO_SANDBOX);
  await until(() => project.survivors.length === 2);
  child.kill('SIGKILL');
  await until(() => project.survivors.length === 0);
});

test.runIf(process.platform === 'linux')(
  'input is closed, and a daemon that has left the group and holds the output holds nothing up',
  async () => {
    const project = new Project(null);
    onTestFinished(() => project.survivors.forEach((pid) => process.kill(pid, 'SIGKILL')));
    const daemon = `setsid sh -c 'echo $$ >> "$SCRATCH/pids"; exec sleep 300' &
      until [ -s "$SCRATCH/pids" ]; do sleep 0.02; done`;
    expect(await run(project, `cat; ${daemon}; echo done; exit 7`)).toMatchObject({
      exitCode: 7,
      output: 'done\n',
    });
    await until(() => project.survivors.length === 1);
  },
);

test.each([
  ['its text', `: ${'x'.repeat(2 ** 21)}`, {}],
  ['CLEVERAGENTS_PROMPT', ':', { CLEVERAGENTS_PROMPT: 'x'.repeat(2 ** 21) }],
])('a command fails by name if %s is too long for the system', async (name, line, variables) => {
  expect(await run(new Project(null), line, { variables })).toMatchObject({
    exitCode: 126,
    output: expect.stringContaining(`too long for this system: ${name} has 2048 KiB`),
  });
});
