import { stripVTControlCharacters, styleText } from 'node:util';

import fc from 'fast-check';
import stringWidth from 'string-width';
import { expect, test } from 'vitest';

import { treeText } from '#dist/cli/text/tree.js';
import { fold, rowsOf } from '#dist/cli/tree/fold.js';
import { frameText } from '#dist/cli/tree/frame.js';
import { treeMermaid } from '#dist/cli/tree/mermaid.js';
import { treeSvg } from '#dist/cli/tree/svg.js';
import { sumOf } from '#dist/cli/tree/tally.js';

import { CONTROLS, group, HOSTILE, leaf, planOf } from './trees.js';

const plain = (_, text) => text;
const coloured = (colour, text) => styleText(colour, text, { validateStream: false });
const wordsOf = (svg) =>
  svg.replace(/<[^>]*>/g, '').replace(/&#(\d+);/g, (_, code) => String.fromCodePoint(code));

const REPORT = {
  ...{ id: '3f2a', state: 'ACTIVE', phase: 'execute', host_pid: 1, time_left_seconds: 185 },
  pending_approvals_total: 0,
  caps: [
    { label: 'cost', unit: 'usd', spent: 8.5, limit: 10 },
    { label: 'tool calls', unit: 'count', spent: 0, limit: 10 },
  ],
};

const titles = fc.constantFrom('src/a.js', '页面/'.repeat(30), '👩‍👩‍👧 é\tx'.repeat(20), ...HOSTILE);
const standings = fc.constantFrom('failed', 'halted', 'running', 'queued', 'changed');
const { plan: plans } = fc.letrec((tie) => ({
  plan: fc.array(tie('node'), { maxLength: 6 }).map((nodes) => group('Goal', nodes, 'plan')),
  node: fc.oneof(
    { maxDepth: 3 },
    fc.tuple(titles, standings, fc.option(titles)).map((parts) => leaf(...parts)),
    fc.array(tie('node'), { minLength: 1, maxLength: 5 }).map((nodes) => group('dir/', nodes)),
  ),
}));

test('a fold keeps to its rows, counts each leaf once, and hides nothing that fits', () => {
  fc.assert(
    fc.property(plans, fc.integer({ min: 1, max: 40 }), (plan, most) => {
      const [rows, all] = [rowsOf(fold(plan, most)), rowsOf(fold(plan, Infinity))];
      expect(rows.length).toBeLessThanOrEqual(most);
      if (all.length <= most) expect(rows).toHaveLength(all.length);
      for (const { tally, children } of rows.filter((row) => row.children.length > 0))
        expect(sumOf(children.map((child) => child.tally))).toEqual(tally);
    }),
    { seed: 1, numRuns: 150 },
  );
});

test('a frame fits any window, and nothing in it is a control but its colours', () => {
  const sizes = fc.record({
    rows: fc.integer({ min: 2, max: 24 }),
    columns: fc.integer({ min: 5, max: 100 }),
  });
  fc.assert(
    fc.property(plans, sizes, (tree, size) => {
      const frame = frameText({ tree, plan: REPORT }, size, coloured);
      const lines = frame.split('\n');
      expect(lines.length).toBeLessThan(size.rows);
      expect(Math.max(...lines.map((line) => stringWidth(line)))).toBeLessThanOrEqual(size.columns);
      expect(frame.replaceAll('\u001b', 'ESC').replace(/ESC\[\d+m/g, '')).not.toMatch(/ESC|\t/);
      expect(stripVTControlCharacters(frame)).not.toMatch(CONTROLS);
    }),
    { seed: 1, numRuns: 60 },
  );
});

test('a frame folds finished groups, and shows progress, spend, time left and what waits', () => {
  const tree = planOf([
    group('done/', [leaf('done/a', 'changed'), leaf('done/b', 'changed')]),
    group('busy/', [leaf('busy/a', 'running'), leaf('busy/b', 'failed', 'it broke\nbadly')]),
  ]);
  const frame = (plan) => frameText({ tree, plan }, { rows: 30, columns: 100 }, plain).split('\n');
  expect(frame({ ...REPORT, pending_approvals_total: 2 })).toEqual([
    'The goal  e5f6a7b8  ACTIVE',
    '├─ done/  e5f6a7b8  2 changed',
    '└─ busy/  e5f6a7b8  1 failed, 1 running',
    '   ├─ busy/a  a1b2c3d4  running',
    '   └─ busy/b  a1b2c3d4  failed  it broke',
    '[###############.....]   3 of 4 done   about 3 min 5 s left   1 failed, 1 running, 2 changed',
    '2 approvals waiting: agents plan review 3f2a',
    'cost $8.50 of $10.00',
  ]);
  const orphaned = frame({ ...REPORT, host_pid: null, next_step: 'Its process has ended.' });
  expect(orphaned).toContain('Its process has ended.');
  expect(orphaned.join()).not.toContain('left');
});

test('text, Mermaid and SVG tell the same of 50,000 leaves, in 50 rows', () => {
  const standingAt = (n) =>
    n === 49_000 ? 'halted' : n === 777 ? 'running' : n % 250 === 0 ? 'failed' : 'changed';
  const plan = planOf(Array.from({ length: 50_000 }, (_, n) => leaf(`f${n}.js`, standingAt(n))));
  const rows = rowsOf(fold(plan, 50));
  const forms = [treeText(plan, plain, 50), treeMermaid(plan), wordsOf(treeSvg(rows[0]))];
  expect(rows.length).toBeLessThanOrEqual(50);
  for (const form of forms) {
    for (const { title } of rows) expect(form).toContain(title);
    expect(form).toMatch(/f49000\.js[^]{0,20}halted/);
    expect(form).toMatch(/f777\.js[^]{0,20}running/);
    expect(form).toContain('15 failed, 1 halted, 4,080 changed');
  }
});

test('a drawing shows hostile names as text', () => {
  const plan = planOf(
    HOSTILE.map((text) => leaf(text, 'failed', text)),
    HOSTILE[1],
  );
  plan.error = HOSTILE[0];
  const svg = treeSvg(fold(plan, 50));
  const tags = new Set([...svg.matchAll(/<\/?(\w*)/g)].map(([, name]) => name));
  expect([...tags].sort()).toEqual(['path', 'rect', 'svg', 'text', 'title', 'tspan']);
  expect(wordsOf(svg)).toContain(HOSTILE[0]);
  expect(svg.isWellFormed() && !svg.includes('\uFFFF')).toBe(true);

  const mermaid = treeMermaid(plan);
  const labels = [...mermaid.matchAll(/^ {2}n\d+[[(]"(.*)"[\])]:::\w+$/gm)].map(([, text]) => text);
  expect(labels).toHaveLength(HOSTILE.length + 1);
  for (const label of labels)
    expect(label.replace(/#\d+;|<br>/g, '_')).toMatch(/^(?!.*(www\.|direction ))[\w ,./-]+$/);
  expect(mermaid).not.toContain('#36;#36;');
  expect(svg + mermaid + treeText(plan, plain)).not.toMatch(CONTROLS);
});

test("a drawing of many long names stays within Mermaid's limits", () => {
  const plan = planOf(Array.from({ length: 600 }, () => leaf('<>'.repeat(30), 'failed')));
  const mermaid = treeMermaid(plan, 1000);
  expect(mermaid.length).toBeLessThanOrEqual(50_000);
  expect(mermaid).toContain('600 failed');
});

test('the tree of an earlier server, which has no standings, is counted by its states', () => {
  const leaves = ['changed', 'failed'].map((one) => ({ ...leaf('f', one), standing: undefined }));
  expect(fold(planOf(leaves), 1).tally).toEqual({ changed: 1, failed: 1 });
});
