import { writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { describe, expect, test } from 'vitest';

import { EDIT, NOTE, Project } from '../support/project.js';

const CONFIG = '.cleveragents/config.toml';
const RUN = ['run', 'Goal', '--command', EDIT];

function expectOneMessage({ code, stdout, stderr }, pattern, exitCode = 2) {
  expect(stderr).toMatch(pattern);
  expect(stderr.match(/^error: /gm)).toHaveLength(1);
  expect(stderr).not.toMatch(/^\s+at |node:internal/m);
  expect({ code, stdout }).toEqual({ code: exitCode, stdout: '' });
}

test.each([
  [[...RUN, '--files', 'src/**'], /No file of commit \w+ matches "src\/\*\*"/],
  [[...RUN, '--exclude', '*'], /excluded or protected/],
  [[...RUN, '--files', '!a'], /--exclude/],
  [[...RUN, '--branch', 'a b'], /cannot be the name of a branch/],
  [[...RUN, '--parallel', 'many'], /whole number from 1/],
  [[...RUN, '--parallel', '5000'], /Bad value for "execution.max_parallel_subplans"/],
  [[...RUN, '--set', 'execution.failfast=false'], /nearest valid key is "execution.fail_fast"/],
  [[...RUN, '--set', 'workers.run=x'], /one entry of a list/],
  [[...RUN, '--set', 'scope.write=[a, b]'], /Bad list/],
  [[...RUN, '--set', 'nonsense'], /KEY=VALUE/],
  [[...RUN, '--profile', 'manul'], /no profile "manul"/],
  [[...RUN, '--action', 'missing'], /no action "missing"/],
  [[...RUN, '--resource', 'missing'], /no resource "missing"/],
  [[...RUN, '--fils', 'x'], /Did you mean --files/],
  [['run', ' ', '--command', EDIT], /The goal has to be text/],
  [['run', 'Goal'], /names no worker.*\n.*--command/],
  [['plan', 'show', 'nope'], /no plan "nope"\.\n.*agents plan list/],
  [['session', 'show', 'nope'], /no session "nope"/],
  [['action', 'create', '../escape'], /cannot be the name of an action/],
  [['resource', 'add', 'x', 'missing'], /does not exist/],
  [['config', 'set', 'execution.fail_fast', 'maybe'], /Bad value/],
  [['events', 'subscribe', '--plan', 'x', '--timeout', 'soon'], /number of seconds/],
  [[...RUN, '--files', 'f0.txt', 'f1.txt'], /too many arguments.*\nPut quotes around/],
  [['plan', 'show'], /argument 'id'\nList the plans: agents plan list/],
  [[...RUN, '--files', '*.js'], /`\*\*` crosses folders/],
  [['plan'], /A command is missing/],
])('agents %j gets one clear message, and stores nothing', async (args, pattern) => {
  const project = new Project();
  expectOneMessage(await project.agents(...args), pattern);
  expect(await project.runtime.plans.list()).toEqual([]);
  expect(project.git('status', '--porcelain')).toBe('');
});

test('not a git repository, and no commit yet', async () => {
  const project = new Project(null);
  expectOneMessage(
    await project.agents(...RUN, { cwd: project.scratch }),
    /is not a git repository\.\n.*git init/,
  );
  expectOneMessage(await project.agents(...RUN), /has no commit yet\.\n.*git commit/);
});

test.each([
  [['--command', 'no-such-tool {file}'], /Command not found: no-such-tool/],
  [
    ['--command', NOTE, '--validate', 'A=1 ./missing.sh | cat'],
    /Command not found: \.\/missing\.sh/,
  ],
  [['--command', 'if true {file}'], /The shell cannot read/],
  [['--command', "cat <<'END'\n{file}\nEND"], /here-document/],
])('a command that cannot start is refused before any leaf runs: %j', async (args, pattern) => {
  const project = new Project();
  expectOneMessage(await project.agents('run', 'Goal', ...args), pattern);
  const [plan] = await project.runtime.plans.list();
  expect(plan.execution_metrics.worker_runs).toBe(0);
  expect(
    (await project.json('plan', 'resume', plan.id, '--command', EDIT, '--validate', 'true')).code,
  ).toBe(0);
});

test.each([
  ['[execution\n', /Bad TOML in .*config\.toml, line 1/],
  [
    '[execution]\nmax_paralel_subplans = 2',
    /Unknown key "execution.max_paralel_subplans" in .*config\.toml\.\n.*"execution.max_parallel_subplans"/,
  ],
  ['fail_fast = false', /nearest valid key is "execution.fail_fast"/],
  ['[[validations]]\nrun = "a"\n[[validations]]\nrun = ""', /"validations.run" in .*\(entry 2\)/],
  [Buffer.from('\uFEFF[scope]', 'utf16le'), /Cannot read .*\n.*UTF-8/],
  ['#'.repeat(2 ** 20 + 1), /over the limit of 1 MiB/],
])('bad config %# is named', async (content, pattern) => {
  expectOneMessage(await new Project({ [CONFIG]: content }).agents(...RUN), pattern);
});

test('an unknown subplan, and a prefix of two plans', async () => {
  const project = new Project();
  const plans = await Promise.all(
    Array.from({ length: 17 }, () => project.runtime.plans.create('Goal')),
  );
  const shared = plans
    .map(({ id }) => id[0])
    .find((digit, index, all) => all.indexOf(digit) < index);
  expectOneMessage(await project.agents('plan', 'show', shared), /could mean more than one plan/);
  expectOneMessage(await project.agents('plan', 'logs', plans[0].id, 'nope'), /no subplan "nope"/);
  expect((await project.json('plan', 'logs', plans[0].id, 'nope')).error.code).toBe('not_found');
});

describe('doctor', () => {
  const statuses = (findings) =>
    Object.fromEntries(findings.map(({ name, status }) => [name, status]));

  test('passes on a sound machine, and only warns outside a repository', async () => {
    const project = new Project();
    expect(statuses(await project.json('doctor'))).toMatchObject({
      git: 'ok',
      journal: 'ok',
      config: 'ok',
      repository: 'ok',
    });
    const outside = await project.agents('doctor', { cwd: project.scratch });
    expect(outside).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/warning repository: .*\n +Go to a checkout/),
    });
  });

  test('names what is broken', async () => {
    const project = new Project({ [CONFIG]: 'nonsense' });
    project.write({ '../home/journal.db': 'not a database, and it must stay as it is' });
    writeFileSync(join(project.scratch, 'git'), '#!/bin/sh\necho git version 2.9.5\n', {
      mode: 0o755,
    });
    const findings = await project.json('doctor');
    expect([findings.code, statuses(findings)]).toMatchObject([
      1,
      { journal: 'failed', config: 'failed' },
    ]);
    expect((await project.json('doctor', { env: { PATH: project.scratch } }))[0].detail).toContain(
      'too old',
    );
    expectOneMessage(
      await project.agents(...RUN, { env: { PATH: '/nowhere' } }),
      /Could not run git/,
      1,
    );
    expectOneMessage(await project.agents('plan', 'list'), /The journal .* is damaged/, 1);
    expect(project.read('../home/journal.db')).toContain('must stay');
  });
});
