import { expect, test } from 'vitest';

import { reportMarkdown } from '#dist/cli/markdown/report.js';
import { reportText } from '#dist/cli/text/report.js';

import { EDIT, GATE, numbered, Project, until } from '../support/project.js';
import { CONTROLS, HOSTILE, leaf, planOf } from './trees.js';

/** What is left to be read as Markdown, by CommonMark's rules for fences and code spans. */
const outsideCode = (markdown) =>
  markdown
    .replace(/^(`{3,})text\n[^]*?\n {0,3}\1`*$/gm, '')
    .replace(/(?<!`)(`+)(?!`).*?(?<!`)\1(?!`)/g, '')
    .replace(/^<details><summary>[\w ,]+<\/summary>$|^<\/details>$/gm, '')
    .replace(/^#{2,3} |^\*\*[\w ,]+:\*\*|^\| .* \|$/gm, '');
const ACTIVE = /[<>@#*[\]|~&$`\\]|:\w+:|:\/\/|www\.|GH-/;

test('a real plan is reported by cause, as text and as Markdown, and drawn', async () => {
  const name = '<b>@octocat | `x` \u001b[2J.txt';
  const project = new Project({ ...numbered(7, 'a/'), ...numbered(12, 'b/'), [name]: '' });
  const worker = `case {file} in a/*) echo "TypeError: no size in" {file}; exit 1;; *octocat*) printf '\\033[31m\\140\\140\\140\\n</details>\\n'; exit 2;; esac; ${EDIT}`;
  const { id, causes } = await project.json(
    ...['run', 'Tell @octocat', '--command', worker, '--validate', 'true', '--keep-going'],
  );
  const print = async (...args) => (await project.agents('plan', ...args)).stdout;

  const text = await print('show', id);
  expect(text).toMatch(/^7 leaves failed alike: .*TypeError: no size in …\nFailed: a\/f\d/);
  expect(text.match(/^Failed: /gm)).toHaveLength(2);
  expect(text).toContain(`and 2 more\nRetry these: agents plan retry ${id} ${causes[0].id}\n`);

  const markdown = await print('show', id, '--format', 'markdown');
  expect(markdown).toMatch(/^## Tell `@octocat`\n\n.*Partly applied.* 12 changed, 8 failed\./);
  expect(markdown).toMatch(/changed\n\n- `b\/f0.txt`[^]*left\n\n\*\*7 failed:\*\* .*TypeError/);
  expect(markdown).toMatch(
    /validated\n\nThe result passes all required validations\.\n\n- `true` ran [^]*cost[^]*\| file writes \| 12 of 1,000 \|/,
  );
  expect(outsideCode(markdown)).not.toMatch(ACTIVE);

  const drawings = [
    await print('tree', id, '--format', 'mermaid'),
    (await print('tree', id, '--format', 'svg')).replace(/<[^>]*>/g, ''),
    await print('tree', id, '--watch'),
  ];
  for (const drawing of drawings) expect(drawing).toContain('8 failed, 12 changed');
  expect([text, markdown, ...drawings].join('')).not.toMatch(CONTROLS);
  expect((await print('tree', id, '--rows', '3')).trimEnd().split('\n').length).toBeLessThan(4);

  for (const [args, complaint] of [
    [['show', id, '--format', 'svg'], 'It is for: agents plan tree ID --format svg'],
    [['undo', id, '--format', 'markdown'], 'no format "markdown"'],
    [['tree', id, '--format', 'svg', '--watch'], '--watch cannot redraw svg'],
    [['tree', id, '--format', 'json', '--rows', '5'], 'JSON is never folded'],
  ]) {
    const stderr = expect.stringContaining(complaint);
    expect(await project.agents('plan', ...args)).toMatchObject({ code: 2, stderr });
  }

  // A server of an earlier release sends none of these.
  const earlier = await project.runtime.plans.show(id);
  for (const field of ['causes', 'caps', 'time_left_seconds']) delete earlier[field];
  expect(reportText(earlier, (_, words) => words).match(/^Failed: /gm)).toHaveLength(8);
});

test('piped, a watch prints plain lines, and a halted leaf is not a failed one', async () => {
  const project = new Project();
  const worker = `[ {file} != f0.txt ] || exit 1; ${GATE}; ${EDIT}; echo x > {file}.new`;
  const { id } = await project.runtime.plans.create('Goal', {
    settings: {
      workers: [{ kind: 'command', run: worker }],
      scope: { write: ['*.new'] },
      execution: { fail_fast: false, max_parallel_subplans: 3 },
      guards: { denylist: { file_patterns: ['f2.txt.new'] } },
    },
  });
  const watch = project.start('plan', 'tree', id, '--watch');
  await until(() => watch.result.stdout.includes('agents plan execute'));
  const run = project.runtime.plans.execute(id);
  await until(() => /^1 of 3 done/m.test(watch.result.stdout));
  project.open();
  const [plan, { stdout, code }] = await Promise.all([run, watch.done]);
  expect(code).toBe(0);
  expect(stdout.match(/^failed: f0.txt {2}the worker failed/gm)).toHaveLength(1);
  expect(stdout).toMatch(/─ f2\.txt {2}\w+ {2}halted[^]*\n\d of 3 done; 1 failed, 1 halted/);
  expect(stdout).not.toMatch(CONTROLS);
  expect(reportMarkdown(plan, await project.runtime.plans.tree(id))).toMatch(
    /\*\*1 failed:[^]*\n- Halted .*`f2.txt`[^]*Guards that tripped:\n\n- `denylist.file_patterns`/,
  );
});

test('a watch redraws at once for a window that is resized', async () => {
  const project = new Project(numbered(1));
  const { id } = await project.runtime.plans.create('A long goal. '.repeat(9));
  project.write({
    '../terminal.cjs': `Object.assign(process.stdout, { isTTY: true, rows: 9, columns: 200 });
      process.on('SIGUSR2', () => Object.assign(process.stdout, { columns: 30 }).emit('resize'));`,
  });
  const env = { NODE_OPTIONS: `--require ${project.scratch}/terminal.cjs`, NO_COLOR: '1' };
  const watch = project.start('plan', 'tree', id, '--watch', { env });
  await until(() => watch.result.stdout.includes('A long goal. '.repeat(8)));
  watch.child.kill('SIGUSR2');
  const afterClearing = () => watch.result.stdout.split('\u001b[H\u001b[J')[1] ?? '';
  await until(() => afterClearing().includes('No leaves'));
  await project.runtime.plans.cancel(id);
  expect(await watch.done).toMatchObject({ code: 0 });
  expect(afterClearing()).toMatch(/A long goal\. A long…[^\n]{0,10}\n/);
});

/** A report in which every text is `text`, and every list has `amount` items. */
function reportFullOf(text, amount) {
  const many = (item) => Array.from({ length: amount }, () => item);
  const counts = { total: 9, changed: 1, unchanged: 0, failed: amount * 9, cancelled: 0 };
  const standings = ['changed', 'queued', 'halted'];
  const leaves = many(0).flatMap((_, n) =>
    standings.map((one) => ({ ...leaf(text, one, n + text), outputs: [text] })),
  );
  const example = { title: text, error: text, output: text };
  const plan = {
    ...{ id: '3f2a', goal: text, state: 'ERRORED', reason: text, profile: { name: text } },
    ...{ files: counts, leaves: counts, checked: false, applied_commits: [], result_commit: null },
    branches: many({ name: text }),
    corrections: many({ title: text, mode: 'revert', guidance: text }),
    causes: many({ summary: text, leaves: 9, titles: Array(5).fill(text), example }),
    guard_violations: many({ guard: text, limit: text, observed: text }),
    suspects: many({ title: text }),
    pending_approvals: many({ summary: text }),
    kept_files: many(text),
    validations: many({ name: text, required: true, runs: 2, failures: 1, flaky: 1 }),
    invariants: many({ name: text, status: 'violated', message: text }),
    execution_metrics: { worker_runs: 1, validation_runs: 1, wall_time_seconds: 1, llm_tokens: 0 },
  };
  return reportMarkdown(plan, planOf(leaves));
}

test.each(HOSTILE)('in every field of the Markdown, %j stays text', (text) => {
  const markdown = reportFullOf(text, 20);
  expect(outsideCode(markdown)).not.toMatch(ACTIVE);
  expect(markdown).not.toMatch(CONTROLS);
});

test.each(['页', '`', '@ a ', 'x'])(
  'the Markdown fits GitHub, however much %j it is given',
  (unit) => {
    for (const length of [30, 5000]) {
      const markdown = reportFullOf(unit.repeat(length), 100);
      expect(Buffer.byteLength(markdown)).toBeLessThan(65_536);
      expect(markdown).toContain('### What it cost');
    }
  },
);
