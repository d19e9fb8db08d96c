import * as fs from 'node:fs';
import { join } from 'node:path';

import { expect, test, vi } from 'vitest';

import { evaluate } from '../../bench/evaluation/program.js';
import { reportOf, textOf } from '../../bench/evaluation/report.js';
import { repairOf } from '../../bench/evaluation/tasks.js';
import { startRepository } from '../../examples/case.js';
import { Project } from '../support/project.js';
import { addModel, call, calls, DONE, leafOf, turnOf, write } from '../support/scripted.js';

const MODEL = 'my/model-4.1';
const FILES = ['good.js', 'lazy.js'];
const OLD = 'var one = 1;\n';
const NEW = 'const one = 1;\n';

function makePackage(folder) {
  fs.mkdirSync(folder);
  const manifest = { scripts: { test: '! grep broken *.js' } };
  fs.writeFileSync(join(folder, 'package.json'), JSON.stringify(manifest));
  for (const file of FILES) fs.writeFileSync(join(folder, file), OLD);
  startRepository(folder, 'Start');
}

/** Evaluates a scripted model on a package of two files, which the codemod breaks. */
async function evaluation(script, args, spoil = () => {}) {
  const project = new Project(null);
  const table = { name: MODEL, provider: 'anthropic', max_output_tokens: 1000 };
  const server = await addModel(project, script, table);
  spoil(project.env);
  const fetch = vi.fn(makePackage);
  const task = repairOf('tiny', { failing: FILES, command: 'echo broken >> {file}' });
  const said = { stdout: '', stderr: '' };
  const code = await evaluate(['--model', MODEL, ...args], {
    tasks: [
      { ...task, fetch },
      { ...task, name: 'other', fetch },
    ],
    cwd: project.root,
    env: project.env,
    print: (text) => (said.stdout += text),
    progress: (text) => (said.stderr += text),
  });
  return { code, ...said, server, fetch };
}

test('a file that is only touched fails, until reflection has it done', async () => {
  const script = (request) => {
    const file = leafOf(request);
    if (request.last.text.includes('you are its reviewer'))
      return { text: `VERDICT: ${file === 'lazy.js' ? 'revise' : 'keep'}` };
    if (request.last.text.includes('<critique>')) return calls(write(file, NEW));
    return turnOf(request) > 0 ? DONE : calls(write(file, file === 'lazy.js' ? `${OLD}\n` : NEW));
  };
  const { code, stdout, server } = await evaluation(script, ['--task', 'tiny', '--format', 'json']);
  const { runs, reflection, cost_usd } = JSON.parse(stdout);

  expect(code).toBe(0);
  expect(runs).toMatchObject([
    { reflection: false, cap_usd: 10, stopped: null, passed: 1, act: 2, observe: 2, drafts: 0 },
    { reflection: true, cap_usd: 10, stopped: null, passed: 2, drafts: 2, drafts_changed: 1 },
  ]);
  expect(runs[0].files[1]).toEqual({ file: 'lazy.js', fault: expect.stringContaining('var') });
  expect(reflection).toMatchObject({ off: { pass_rate: 0.5 }, on: { pass_rate: 1 } });
  expect(runs[0].tokens + runs[1].tokens).toBe(server.billed.tokens);
  expect(cost_usd).toBeCloseTo((server.billed.input + 5 * server.billed.output) / 1e6, 5);
});

test('a model that never ends is held to the cap, which is said first', async () => {
  const script = ({ maxOutputTokens }) => ({
    calls: [call('file_list', {})],
    usage: { output: maxOutputTokens },
  });
  const args = ['--task', 'tiny', '--reflection', 'on', '--max-usd', '0.03'];
  const { code, stdout, stderr, server } = await evaluation(script, args);

  expect(code).toBe(1);
  expect(stderr).toMatch(/^This evaluation spends at most \$0.03 /);
  expect(stdout.match(/^tiny \(stopped\) +\w+ +0\/2/gm)).toHaveLength(1);
  const usd = (server.billed.input + 5 * server.billed.output) / 1e6;
  expect(usd).toBeGreaterThan(0.015);
  expect(usd).toBeLessThanOrEqual(0.03);
});

test.each([
  ['a missing key', [], (env) => delete env.SCRIPTED_API_KEY, 'SCRIPTED_API_KEY is not set'],
  ['a bad key', [], (env) => (env.SCRIPTED_API_KEY = 'wrong-key-1234'), 'SCRIPTED_API_KEY'],
  ['an unknown task', ['--task', 'huge'], undefined, 'tiny, other'],
  ['a cap that is no number', ['--max-usd', 'lots'], undefined, 'from 0.01 up'],
])('%s is refused before anything is fetched', async (_, args, spoil, cause) => {
  const { code, stdout, stderr, fetch } = await evaluation(() => DONE, args, spoil);
  expect([code, stdout, fetch.mock.calls]).toEqual([2, '', []]);
  expect(stderr).toContain(cause);
});

test('the table adds up, and reflection is compared only where both runs came to their end', () => {
  const run = (task, reflection, passed, more) => ({
    ...{ task, reflection, passed, total: 4, stopped: null, files: [] },
    ...{ tokens: 1000 * passed, cost_usd: passed / 4, plan: 4, act: 9, observe: 8 },
    ...{ drafts: reflection ? 4 : 0, drafts_changed: Number(reflection), ...more },
  });
  const runs = [
    run('a', false, 3, { files: [{ file: 'x.js', fault: 'No change was applied.' }] }),
    run('a', true, 4),
    run('b', false, 4),
    run('b', true, 1, { stopped: 'A guard tripped.' }),
  ];
  expect(textOf(reportOf({ model: 'NAME', maxUsd: 5, checkUsd: 0.01, runs }))).toBe(`\
a, reflection off:
  x.js: No change was applied.
b, reflection on, stopped: A guard tripped.

task         reflection  passed  rate  tokens   cost  plan  act  observe  drafts changed
a            off            3/4   75%   3,000  $0.75     4    9        8               -
a            on             4/4  100%   4,000  $1.00     4    9        8             1/4
b            off            4/4  100%   4,000  $1.00     4    9        8               -
b (stopped)  on             1/4   25%   1,000  $0.25     4    9        8             1/4
all          off            7/8   88%   7,000  $1.75     8   18       16               -
all          on             5/8   63%   5,000  $1.25     8   18       16             2/8

On a, reflection changed 1 of 4 drafts.
Without it 75% passed for $0.75, and with it 100% for $1.00.

NAME cost $3.01 in all, under a cap of $5.00.
`);
});
