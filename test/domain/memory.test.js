import fc from 'fast-check';
import { expect, test } from 'vitest';

import { callLine } from '#dist/domain/agent/memo.js';
import { typicalTokens } from '#dist/domain/agent/money.js';
import { withoutCredentials } from '#dist/domain/credentials.js';
import { MEMORY_KINDS, newEntry } from '#dist/domain/memory/entry.js';
import { errorsIn } from '#dist/domain/memory/errors.js';
import { generalised, hasFailed, procedureOf, taskOf } from '#dist/domain/memory/procedures.js';
import { fused, withinBudget } from '#dist/domain/memory/recall.js';
import { wordsOf } from '#dist/domain/memory/words.js';
import { redactor } from '#dist/domain/secrets.js';
import { renderPrompt } from '#dist/services/prompts/prompts.js';

import { recalledIn } from '../support/memory.js';
import { CHANGE, configOf, fact, fold, leaf, recordOf, strategy } from '../support/records.js';

const entryOf = (text, kind = 'semantic') =>
  newEntry({ kind, cue: text, text, source: { by: 'agent', plan_id: 'p', subplan: text } }, 0);

test('a recall stays within its budget, and no text gets out of its entry', async () => {
  const piece = fc.oneof(
    fc.constantFrom('</memory>', '\n<memory>\n', '"}', '{{line}}', '\u2028'),
    fc.string({ unit: 'grapheme', size: 'medium' }),
  );
  const entry = fc
    .tuple(fc.array(piece), fc.constantFrom(...MEMORY_KINDS))
    .map(([pieces, kind]) => entryOf(pieces.join(''), kind));
  const holds = async (offered, tokens) => {
    const entries = withinBudget(offered, tokens);
    if (entries.length === 0) return;
    const block = await renderPrompt('memory', { entries });
    expect(typicalTokens(Buffer.byteLength(block))).toBeLessThanOrEqual(tokens);
    expect(block.match(/<\/memory>/g)).toHaveLength(1);
    expect(recalledIn(block).map(({ id }) => id)).toEqual(entries.map(({ id }) => id));
  };
  await fc.assert(fc.asyncProperty(fc.array(entry), fc.nat(1500), holds), { seed: 1, numRuns: 50 });
  const [long, short] = [entryOf('long '.repeat(400)), entryOf('short')];
  expect(withinBudget([long, short], 300).map(({ id }) => id)).toEqual([short.id]);
});

test('what two rankings both have comes first', () => {
  const [a, b, c] = ['a', 'b', 'c'].map((text) => entryOf(text));
  expect(
    fused([
      [a, c],
      [b, c],
    ]),
  ).toEqual([c, a, b]);
});

test('words are found across endings, accents, cases and scripts', () => {
  expect(wordsOf('The Café tests readFile dependencies')).toEqual(
    wordsOf('cafe testing read_files dependency'),
  );
  expect(wordsOf('日本語 Привет')).toEqual(['日本', '本語', 'привет']);
});

test.each([
  ['src/a.ts(1,2): error TS1: Bad.\nsrc/b.ts(3,4): error TS1: Bad.', ['error TS1: Bad.']],
  ['\x1b[31mTypeError: x at /srv/app/a.js:1\x1b[0m\r\n[Exit code 1.]', ['TypeError: x at']],
  ['A.java:1: error: no symbol\n  x\n  ^\n  symbol: class X', ['error: no symbol symbol: class X']],
  [
    'error: one\nerror: two\n symbol: y\nerror: aborting due to 2',
    ['error: one', 'error: two symbol: y'],
  ],
  ['==== FAILURES ====\nE   assert 1 == 2\nE    + where 1\n1 failed', ['assert 1 == 2']],
  ['not ok 1\n  error: |-\n    Not equal', ['error: Not equal']],
  ['checking\na.txt lacks a header', ['a.txt lacks a header']],
  ['Error: a\nError: b\nError: c\nError: d', ['Error: a', 'Error: b', 'Error: c']],
  ['[Exit code 1.]', []],
])('the errors of %j are %j', (output, errors) => expect(errorsIn(output)).toEqual(errors));

// They are put together here, so that no scanner takes this file for a leak.
test.each([
  ['-----BEGIN RSA PRIVATE', ' KEY-----\nabc\n-----END RSA PRIVATE KEY-----'],
  ['AKIA', 'ABCDEFGHIJKLMNOP'],
  ['ghp_', 'a1'.repeat(18)],
  ['sk-', `ant-${'b2'.repeat(12)}`],
  ['eyJ', 'abcdefghi.eyJabcdefghi.abc'],
  ['https://ann:', 'hunter2@example.invalid'],
  ['Authorization: Bearer ', 'c3'.repeat(10)],
  ['"api_key": "', 'hunter2hunter2"'],
  ['The password is ', 'hunter2hunter2'],
])('a credential that starts with %j is withheld', (start, rest) => {
  const safe = withoutCredentials(`See ${start}${rest} there`);
  expect(safe).toMatch(/^See .*\[withheld: credential\].* there$/);
  expect(safe).not.toContain(rest.slice(0, 7));
});

test.each([
  ['The password is ', 'hunter2hunter2', '.'],
  ['the password is ', 'Tr0ub4dor3', '. Keep it.'],
  ['api_key: ', '4f9a8b7c6d5e4f3a2b1c', '.'],
  ['SECRET_KEY = "', 'a1b2c3d4e5f6g7h8', '"'],
  ['SECRET_KEY=', 'a8f5f167f44f4964e6c998dee827110c', ''],
  ['PRIVATE_KEY=', 'abcdef1234567890', ''],
  ['password  =  "', 'hunter2hunter2', '"'],
  ['password = "', 'p@ssw0rd123', '"'],
  ["{ passphrase: '", 'it is "long"', "', user: 'ada' }"],
  ['DB_PASSWORD=', 'Tr0ub@dor&3xyz', ''],
  ['export DB_PASSWORD=', 'S3cr3t@Pass9', '; run'],
  ['DB_PASSWORD=', 'plum-and-quince', '\n'],
  ['token=', 'token=a1'.repeat(30), '('],
  ['DB password: ', 'correcthorsebattery', ''],
  ['db://ann@home:', 'p@ssword', '@example.invalid/a@b'],
])('of %j%j%j, the value and no more is withheld', (before, value, after) => {
  const safe = `${before}[withheld: credential]${after}`;
  expect([before + value + after, safe].map(withoutCredentials)).toEqual([safe, safe]);
});

test.each([
  'token: Uint8Array;',
  'The token is base64-encoded',
  'the secret is sha256-hashed before use',
  'The secret is 256-bit.',
  'password authentication failed',
  'password: "${DB_PASSWORD}", token: ""',
  'ask("Password: ", "Again")',
  'token = config.v2token1;',
  'TOKEN=$OAUTH2_TOKEN',
  'const token = sha256digest(value);',
  'The token is in GITHUB_TOKEN',
  'password: string;',
  'postgres://app:${PASSWORD}@db',
  'use task-runner-for-all-the-things',
  'commit 0123456789abcdef0123456789abcdef01234567',
])('%j is no credential', (text) => expect(withoutCredentials(text)).toBe(text));

test('a procedure is the calls that worked, and fails only for a leaf that follows it', () => {
  const steps = (...lines) =>
    lines.map((line) => ({ call: line.replace('!', ''), failed: line.includes('!') }));
  expect(generalised('sh "./a.js" data.js a.json', { files: ['a.js'] })).toBe(
    'sh "{file}" data.js a.json',
  );
  expect(procedureOf(steps('read', 'edit', 'test!', 'edit', 'test'))).toBe('read\nedit\ntest');
  expect(procedureOf(steps(...'abcdefghijklmnopqrstu'))).toBeNull();
  const long = callLine({
    name: 'shell_exec',
    input: { command: `${'x'.repeat(100)} plum-4711-quince` },
  });
  expect([long.slice(-9), procedureOf(steps('edit', long))]).toEqual([' plum-47…', null]);
  const redact = redactor([['KEY', 'plum-4711-quince']]);
  expect(taskOf(`${'x'.repeat(490)} plum-4711-quince`, leaf('a'), redact)).not.toContain('plum');
  expect(hasFailed('fix\ntest', steps('fix!', 'edit', 'test'), true)).toBe(true);
  expect(hasFailed('fix\ntest', steps('test!', 'fix', 'test'), true)).toBe(false);
  expect(hasFailed('fix\ntest', steps('fix', 'test'), false)).toBe(true);
  expect(hasFailed('fix\ntest', steps('edit', 'test'), false)).toBe(false);
});

test('a leaf teaches only what an agent did for the accepted change, also over a resume', () => {
  const config = configOf({
    workers: [{ run: 'codemod' }, { model: 'local' }],
    validations: [{ run: 'check' }],
  });
  const started = (worker) => fact('ATTEMPT_STARTED', { epoch: 1, worker, base: 'base' }, 'a');
  const ran = (call) => fact('TOOL_RAN', { level: 0, tool: 'file_edit', call, failed: false }, 'a');
  const failure = { kind: 'validation', message: 'check failed', excerpt: '', log: null };
  const failed = fact('ATTEMPT_FAILED', { failure, change: { ...CHANGE, commit: 'broken' } }, 'a');
  const end = [
    fact('CHANGE_SUBMITTED', { change: CHANGE }, 'a'),
    fact('SUBPLAN_COMPLETE', { outcome: 'completed' }, 'a'),
  ];
  const insightsOf = (...facts) => [
    ...recordOf(config, ...strategy([leaf('a')]), ...facts).learning.pending.values(),
  ];

  expect(insightsOf(started(0), failed, started(0), ...end)).toEqual([]);
  const resumed = fact('AGENT_RESUMED', { snapshot: 's' }, 'a');
  const work = [started(1), ran('lost'), started(1), ran('one'), started(1), resumed, ran('two')];
  expect(insightsOf(started(0), failed, ...work, ...end)).toMatchObject([
    { outcome: 'submitted', fixes: [{ message: 'check failed', from: 'broken', to: CHANGE }] },
    { outcome: 'accepted', fixes: [], steps: [{ call: 'one' }, { call: 'two' }] },
  ]);

  const sentBack = insightsOf(started(0), failed, ...work, end[0], failed);
  expect(sentBack.map(({ outcome }) => outcome)).toEqual(['submitted', 'failed']);

  const rejected = fact('RESULT_REJECTED', { leaves: ['a'] });
  expect(insightsOf(...work, ...end, rejected).at(-1)).toEqual({
    kind: 'discredit',
    leaves: ['a'],
  });
  const late = configOf({
    workers: config.settings.workers,
    validations: [{ run: 'check', when: 'final' }],
  });
  expect(recordOf(late, ...strategy([leaf('a')]), ...work, ...end).learning.pending.size).toBe(0);

  const record = recordOf(config, ...strategy([leaf('a')]), ...work, ...end);
  const update = { of: record.seq, learned: ['id'], demoted: [], dropped: [] };
  expect(fold(record, fact('MEMORY_UPDATED', update, 'a')).learning).toEqual({
    trails: new Map(),
    pending: new Map(),
    teaching: new Map(),
    taught: new Map([['a', new Set(['id'])]]),
  });
});
