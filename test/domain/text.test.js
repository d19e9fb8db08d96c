import { expect, test } from 'vitest';

import { excerptOf, namedIn } from '#dist/domain/output.js';
import { fillingsOf } from '#dist/domain/placeholders.js';
import { matchGlobs } from '#dist/domain/scope.js';

const lines = (amount, text) => Array.from({ length: amount }, (_, n) => `${text} ${n}\n`).join('');

test('an excerpt starts at the first error that is no passing test, or else shows the end', () => {
  const output = `${lines(30, '✓ throws an Error')}\u001b[31mTypeError: no\u001b[0m\n${lines(30, '  at')}`;
  expect(excerptOf(output).split('\n').slice(1, 4)).toEqual([
    '✓ throws an Error 29',
    'TypeError: no',
    '  at 0',
  ]);
  expect(excerptOf(lines(30, 'line'))).toMatch(/^line 18\n[^]*line 29$/);
});

test.each([
  ['ran a.js; /tmp/src/c.js:3 called by ./b.js.', 'ran a.js', ['src/c.js', 'b.js']],
  ['ran a.js', 'ran a.js', []],
  ['data.js and b.json', '', []],
  ['error in c.js', '', ['src/c.js']],
  ['error in lib/c.js', '', []],
  ['at x y.js, x y.js', 'x y.js', ['x y.js']],
])(
  'the failure "%s" points to the files that it names more often than "%s"',
  (output, passing, named) => {
    expect(
      namedIn(output, passing, ['a.js', 'b.js', 'src/c.js', 'x y.js'], (path) => [path]),
    ).toEqual(named);
  },
);

test.each([
  ['lib', 'lib/a/b.js', true],
  ['./lib/', 'lib/.hidden', true],
  ['.', 'a/b', true],
  ['app/[id].js', 'app/[id].js', true],
  ['lib/**/*.js', 'lib/a.js', true],
  ['*.js', 'lib/a.js', false],
  ['lib', 'library.js', false],
])('the glob %s on %s: %s', (glob, path, matches) => {
  expect(matchGlobs([glob])(path)).toBe(matches);
});

test('long lists of files and outputs are split over runs, in step', () => {
  const files = Array.from({ length: 3501 }, (_, n) => `${n}.js`);
  const outputs = files.map((file) => `${file}x`);
  const runs = fillingsOf('check {files} {outputs}', {
    subjects: files.map((file) => ({ file })),
    outputs,
  });
  expect(runs.flatMap((run) => run.files)).toEqual(files);
  for (const run of runs) {
    expect(run.outputs).toEqual(run.files.map((file) => `${file}x`));
    expect(run.files.length).toBeLessThanOrEqual(500);
  }
});
