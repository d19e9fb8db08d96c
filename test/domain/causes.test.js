import { expect, test } from 'vitest';

import { Causes } from '#dist/domain/records/causes.js';
import { foldPlan } from '#dist/domain/records/plan.js';
import { capText, durationText } from '#dist/domain/views/amounts.js';
import { reportOf } from '#dist/domain/views/report.js';

import { CHANGE, configOf, fact, fold, leaf, recordOf, strategy } from '../support/records.js';

/** The summaries of failures that are each given as the leaf's file, its excerpt, and more. */
function summariesOf(...failures) {
  const causes = new Causes();
  for (const [file, excerpt, more] of failures) {
    const failure = { kind: 'validation', message: '`tests` failed with exit code 1', excerpt };
    causes.add(leaf(file), { ...failure, ...more });
  }
  return causes.all.map(({ summary, leaves }) => [leaves.size, summary]);
}

test.each([
  [
    "src/a.ts(3,9): error TS2304: Cannot find name 'foo'.",
    "lib/b.ts(41,12): error TS2304: Cannot find name 'other'.",
    'error TS2304: Cannot find name ….',
  ],
  [
    'src/a.c:4:5: error: ‘x’ undeclared (first use in this function)',
    'b.c:19:1: error: ‘count’ undeclared (first use in this function)',
    'error: … undeclared (first use in this function)',
  ],
  [
    'error[E0425]: cannot find value `a` in this scope\n --> src/a.rs:2:5',
    'error[E0425]: cannot find value `total` in this scope\n --> src/b.rs:7:1',
    'error[E0425]: cannot find value … in this scope',
  ],
  [
    '  1 failing\n  1) adds:\n     ReferenceError: add is not defined',
    '  12 failing\n  1) joins:\n     ReferenceError: join is not defined',
    'ReferenceError: … is not defined',
  ],
  [
    '  raise KeyError(key)\nKeyError: 17',
    '  raise KeyError(name)\nKeyError: 0x7f3a\n[sandbox] The network is off.',
    'KeyError: …',
  ],
  ['starting\ngave up after 1.5s', 'gave up after 300ms', 'gave up after …'],
])('one error in two places is one cause: %s', (one, other, error) => {
  const exit = { message: '`tests` failed with exit code 12' };
  expect(summariesOf(['src/a.js', one], ['lib/b.js', other, exit])).toEqual([
    [2, `\`tests\` failed: ${error}`],
  ]);
});

test('other codes, validations and rules are other causes, and the most frequent comes first', () => {
  const outside = (path) => ({ kind: 'scope', message: `it wrote outside: ${path}. To allow` });
  const broken = (name) => ({ kind: 'invariant', message: `"${name}" is broken: a.js:3 has it` });
  expect(
    summariesOf(
      ['a.ts', "error TS2304: Cannot find 'a'"],
      ['b.ts', "error TS2305: Cannot find 'a'"],
      ['c.ts', "error TS2305: Cannot find 'a'", { message: '`lint` failed' }],
      ['d.ts', '', outside('x.lock')],
      ['e.ts', '', outside('y.lock, z')],
      ['f.ts', '', broken('no-eval')],
      ['g.ts', '', broken('no-any')],
    ),
  ).toEqual([
    [2, 'it wrote outside'],
    [1, '`tests` failed: error TS2304: Cannot find …'],
    [1, '`tests` failed: error TS2305: Cannot find …'],
    [1, '`lint` failed: error TS2305: Cannot find …'],
    [1, '"no-eval" is broken'],
    [1, '"no-any" is broken'],
  ]);
});

test('a failure without output is told by its message', () => {
  const refused = (id) => ({ kind: 'worker', message: `the model refused: status 400 (${id})` });
  expect(
    summariesOf(
      ['a.js', '', refused('req_011CTx8aBcDeFgHi')],
      ['b.js', '', refused('req_9zYxWvUtSrQp0nMl')],
    ),
  ).toEqual([[2, 'the model refused: status …']]);
});

test('the number of causes has a bound, and no failure is dropped', () => {
  const failures = Array.from({ length: 500 }, (_, n) => [`f${n}.js`, `Error: kind${n}`]);
  const summaries = summariesOf(...failures);
  expect(summaries).toHaveLength(201);
  expect(summaries[0]).toEqual([300, 'other failures of the kind "validation"']);
});

const started = (id) => fact('ATTEMPT_STARTED', { epoch: 1, worker: 0, base: 'base' }, id);
const failed = (id, excerpt) => [
  fact('ATTEMPT_FAILED', { failure: { kind: 'worker', message: 'no', excerpt }, change: null }, id),
  fact('SUBPLAN_FAILED', { title: id, error: 'no' }, id),
];

test("a report's causes follow retries, and keep their ids", () => {
  const record = recordOf(configOf(), ...strategy(['a', 'b', 'c'].map((id) => leaf(id))));
  fold(record, ...failed('a', 'Error: x'), ...failed('b', 'Error: y'), ...failed('c', 'Error: y'));
  const [many, one] = reportOf(record).causes;
  expect(many).toMatchObject({ leaves: 2, titles: ['b', 'c'], example: { output: 'Error: y' } });

  fold(record, fact('SUBPLANS_REOPENED', { leaves: ['a', 'b'] }));
  expect(reportOf(record).causes).toMatchObject([{ id: many.id, leaves: 1, titles: ['c'] }]);
  fold(record, ...failed('b', 'Error: x'));
  expect(reportOf(record).causes[1]).toMatchObject({ id: one.id, titles: ['b'] });
});

test('the time left is the rest at the pace so far', () => {
  const ids = ['a', 'b', 'c', 'd', 'e'];
  const record = recordOf(
    configOf(),
    fact('PLAN_ACTIVATED'),
    ...strategy(ids.map((id) => leaf(id))),
  );
  const at = (seconds, next) => {
    foldPlan(record, { seq: record.seq + 1, timeMs: seconds * 1000, fact: next });
    return reportOf(record).time_left_seconds;
  };
  expect(at(20, started('a'))).toBe(null);
  expect(at(30, fact('CHANGE_SUBMITTED', { change: CHANGE }, 'a'))).toBe(40);
  expect(reportOf(record).caps.slice(0, 2).map(capText)).toEqual(['30 s of 1 h', '1 of 1,000']);
  expect(at(31, fact('PLAN_SUSPENDED', { reason: { code: 'suspended' } }))).toBe(null);
});

test('durations round to two units', () => {
  expect([0.04, 1.26, 9.96, 59.6, 185, 3599.7, 7800].map(durationText)).toEqual([
    ...['0 s', '1.3 s', '10 s', '1 min', '3 min 5 s', '1 h', '2 h 10 min'],
  ]);
});
