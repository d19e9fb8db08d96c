import * as fs from 'node:fs';
import { join } from 'node:path';

import { describe, expect, inject, test } from 'vitest';

import { complete } from '#dist/cli/completion/complete.js';
import { OUTLINE_FILE } from '#dist/cli/completion/outline.js';
import { outlineOf } from '#dist/cli/completion/outlining.js';
import { buildProgram } from '#dist/cli/program.js';

import { AGENTS, Project, until } from '../support/project.js';

/** Whatever a shell could take for its own. */
const ODD = `odd $(touch ran) \`touch ran\` it's "a:b" \\ *é!`;

async function furnished() {
  const project = new Project({
    [`.cleveragents/actions/${ODD}.toml`]: '',
    '.cleveragents/actions/tidy.toml': '',
    '.cleveragents/actions/two\nlines.toml': '',
    '.cleveragents/profiles/mine.toml': '[profile]',
    'src/tasks.jsonl': '',
  });
  const plan = await project.runtime.plans.create('A \x1b[31mred\tgoal\nin two lines');
  await project.runtime.resources.add('api', '.');
  return { project, plan };
}

/** The words that are offered at the end of `line`, or `files`. */
async function offered(project, line, { cwd = project.root, env } = {}) {
  const place = { cwd, env: { ...project.env, ...env } };
  const [kind, ...lines] = await complete('fish', line.split(' '), place);
  return kind === 'files' ? kind : lines.map((one) => one.split('\t')[0]);
}

test('the outline that was built is that of the commands', () => {
  expect(JSON.parse(fs.readFileSync(OUTLINE_FILE))).toEqual(outlineOf(buildProgram()));
});

test('every command and option is offered', async () => {
  const project = new Project(null);
  const check = async (command, line) => {
    const names = command.commands.map((child) => child.name());
    if (names.length > 0) expect(await offered(project, line)).toEqual(names);
    const flags = [...command.options.map(({ long }) => long), '--format', '--help'];
    expect(await offered(project, `${line}-`)).toEqual(expect.arrayContaining(flags));
    for (const child of command.commands) await check(child, `${line}${child.name()} `);
  };
  await check(buildProgram(), '');
});

test('values are offered where they belong', async () => {
  const { project, plan } = await furnished();
  const expected = {
    '--format json --verbose pl': ['plan'],
    'plan --format j': ['json'],
    'plan list --format=m': ['--format=markdown', '--format=mermaid'],
    'plan correct a b --mode ': ['revert', 'append'],
    'plan show ': [plan.id],
    'plan execute --keep-going --parallel 2 ': [plan.id],
    'plan show -- ': [plan.id],
    'inspect ': [plan.id],
    'events subscribe --plan ': [plan.id],
    'session stop ': [plan.session_id],
    'run Goal --session ': [plan.session_id],
    'run --action ': [ODD, 'tidy'],
    'action show t': ['tidy'],
    'run --profile m': ['manual', 'mine'],
    'resource remove ': ['api'],
    'config set execution.f': ['execution.fail_fast'],
    'run --set execution.f': ['execution.fail_fast='],
    'run --set nats': [],
    'run --tasks ': 'files',
    'plan retry a b c ': 'files',
    'run ': [],
    'run --model ': [],
    'action create ': [],
    'token revoke ': [],
    'nonsense ': [],
    '--server http://127.0.0.1:1 plan show ': [],
    'init ': ['--help', '--version', '--format', '--verbose', '--server'],
  };
  for (const [line, words] of Object.entries(expected)) {
    expect(await offered(project, line), line).toEqual(words);
  }
  expect(await offered(project, 'run --action t', { cwd: project.path('src') })).toEqual(['tidy']);
  expect(await complete('zsh', ['plan', 'show', ''], { cwd: '/', env: project.env })).toEqual([
    'words',
    `${plan.id}:CREATE: A red goal in two lines`,
  ]);
});

test('a Tab creates nothing, reaches no cluster, and shows no error', async () => {
  const project = new Project(null);
  expect(await offered(project, 'plan show ')).toEqual([]);
  expect(fs.readdirSync(project.home)).toEqual(['config.toml']);
  fs.writeFileSync(join(project.home, 'journal.db'), 'damaged'.repeat(100));
  expect(await offered(project, 'plan show ')).toEqual([]);

  const { project: used } = await furnished();
  expect(await offered(used, 'plan show ', { env: { NATS_URL: '127.0.0.1:1' } })).toEqual([]);
});

const SHELLS = {
  bash: ['bash --norc', 'eval "$(agents completion bash)"'],
  zsh: ['zsh -f', 'autoload compinit; compinit -Du; eval "$(agents completion zsh)"'],
  fish: ['fish --no-config', 'agents completion fish | source'],
};

describe.runIf(process.platform === 'linux')('at a terminal', () => {
  test.for(Object.keys(SHELLS))(
    '%s passes on what it completed, as text',
    async (shell, { skip }) => {
      skip(shell !== 'bash' && inject('missing').includes('shells'));
      const { project, plan } = await furnished();
      // This `agents` completes as the real one, and otherwise notes its last argument.
      const { stdout: script } = await project.agents('completion', shell);
      project.write({
        '../script': script,
        '../bin/agents': `#!/bin/sh
        case $1 in
          completion) exec cat "$SCRATCH/script" ;;
          __complete) exec '${process.execPath}' '${AGENTS}' "$@" ;;
        esac
        for last; do :; done; printf '%s\\n' "$last" >> "$SCRATCH/typed"`,
      });
      fs.chmodSync(project.path('../bin/agents'), 0o755);
      const [program, setUp] = SHELLS[shell];
      const env = {
        PATH: `${project.scratch}/bin:${process.env.PATH}`,
        TERM: 'dumb',
        LANG: 'C.UTF-8',
      };
      const { child, done } = project.spawn('script', ['-qec', program, '/dev/null'], { env });
      const lines = [
        [`${setUp}; agents ready`, 'ready'],
        ['agents plan show \t', plan.id],
        ['agents run "A goal" --action od\t', ODD],
        ["agents run --action 'odd $\t", ODD],
        ['agents run --action "od\t', ODD],
        ['agents plan list --format=j\t', '--format=json'],
        ['agents run --set execution.f\tfalse', 'execution.fail_fast=false'],
        ['agents run --tasks src/t\t', 'src/tasks.jsonl'],
      ];
      for (const [at, [line]] of lines.entries()) {
        child.stdin.write(`${line}\n`);
        await until(() => project.notes('typed').length > at);
      }
      child.stdin.write('exit\n');
      await done;
      expect(project.notes('typed')).toEqual(lines.map(([, last]) => last));
      expect(project.has('ran')).toBe(false);
    },
  );
});
