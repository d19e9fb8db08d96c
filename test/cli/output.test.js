import { expect, test } from 'vitest';

import { buildProgram } from '#dist/cli/program.js';

import { AGENTS, EDIT, GATE, numbered, Project, until } from '../support/project.js';

const ESCAPE = '\u001b';
const commandsOf = (command) => [command, ...command.commands.flatMap(commandsOf)];

/** Runs the command as if its output went to a terminal of a few rows. */
function onTerminal(project, env = {}) {
  project.write({
    '../terminal.cjs':
      'for (const s of [process.stdout, process.stderr]) Object.assign(s, { isTTY: true, rows: 6, columns: 200 });',
  });
  return { env: { NODE_OPTIONS: `--require ${project.scratch}/terminal.cjs`, ...env } };
}

test('every command has help with an example, and offers --format', () => {
  for (const command of commandsOf(buildProgram())) {
    let help = '';
    command.configureOutput({ writeOut: (text) => (help += text) }).outputHelp();
    expect(help).toMatch(/--format[^]*Example:\n {2}(eval "\$\()?agents /);
  }
});

test('--help and --version exit 0', async () => {
  const project = new Project();
  expect(await project.agents('plan', 'retry', '--help')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('Usage:'),
  });
  expect(await project.agents('--version')).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/^\d+\.\d+\.\d+\n$/),
  });
});

test.each([true, false])('a long run shows live progress (terminal: %s)', async (isTerminal) => {
  const project = new Project();
  const run = project.start(
    'run',
    'Goal',
    '--command',
    `[ {file} = f0.txt ] || ${GATE}; ${EDIT}`,
    isTerminal ? onTerminal(project) : {},
  );
  await until(() => run.result.stderr.includes('1 changed, 2 pending (2 running'));
  project.open();
  const { stdout, stderr } = await run.done;
  expect([stdout.includes(ESCAPE), stderr.includes(ESCAPE)]).toEqual([isTerminal, isTerminal]);
});

test('a watched tree that is taller than the terminal shows what is at work', async () => {
  const project = new Project(numbered(9));
  const plan = await project.run(`[ {file} != f4.txt ] || ${GATE}; ${EDIT}`, '--detach');
  await until(async () => (await project.runtime.plans.show(plan.id)).files.changed === 8);
  const watch = project.start(
    'plan',
    'tree',
    plan.id,
    '--watch',
    onTerminal(project, { NO_COLOR: '1' }),
  );
  await until(() => watch.result.stdout.includes('f4.txt'));
  expect(watch.result.stdout).not.toMatch(/f0\.txt|\[3\dm/);
  project.open();
  expect((await watch.done).stdout).toMatch(/f0\.txt.*completed/);
});

test('logs tell what happened, and nothing in a name or an output reaches the terminal as a control', async () => {
  const project = new Project({ [`dir/a${ESCAPE}[2J\u0007.txt`]: '', 'dir/b.txt': '' });
  const validation = `if grep -q edited dir/a*; then printf '\\033]0;title\\007it broke\\n'; exit 1; fi`;
  const run = await project.agents(
    'run',
    'Goal',
    '--command',
    `echo working; ${EDIT}`,
    '--validate',
    validation,
    '--keep-going',
  );
  const [{ id, failures }] = await project.runtime.plans.list();
  const [all, one, tree] = [
    await project.agents('plan', 'logs', id),
    await project.agents('plan', 'logs', id, failures[0].subplan_id),
    await project.agents('plan', 'tree', id),
  ];
  expect(one.stdout).toMatch(
    /WORKER_RAN.*exit 0.*\n {2}\| working\n[^]*CHANGE_REJECTED.*\n {2}\| it broke\n/,
  );
  expect(one.stdout).not.toContain('b.txt');
  expect(all.stdout).toMatch(/baseline: [^]*APPLY_COMPLETE[^]*PLAN_TERMINATED {2}partial/);
  expect((await project.agents('plan', 'diff', id, 'dir/')).stdout.match(/^diff .*/gm)).toEqual([
    'diff --git a/dir/b.txt b/dir/b.txt',
  ]);
  expect([run.stdout, run.stderr, all.stdout, tree.stdout].join('')).not.toMatch(/[^\P{Cc}\n]/u);
});

test('--verbose logs to standard error, and leaves standard output to the result', async () => {
  const { stderr, outcome } = await new Project().run(EDIT, '--verbose');
  const logged = stderr
    .split('\n')
    .filter((line) => line.startsWith('{'))
    .map((line) => JSON.parse(line).msg);
  expect([outcome, logged.at(-1)]).toEqual(['applied', 'PLAN_TERMINATED']);
});

test('a reader that leaves early causes no error', async () => {
  const project = new Project();
  const pipeline = ['-c', '"$@" | true', 'sh', process.execPath, AGENTS, 'config', 'show'];
  expect((await project.spawn('sh', pipeline).done).stderr).toBe('');
});
