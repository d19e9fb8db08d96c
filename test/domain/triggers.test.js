import fc from 'fast-check';
import { describe, expect, test } from 'vitest';

import { areSimilar, likenessOf } from '#dist/domain/triggers/likeness.js';
import { dueFromMs, patternText, touchedBy } from '#dist/domain/triggers/patterns.js';
import {
  confirmed,
  dismissed,
  fired,
  lacksOf,
  lacksOfCheckout,
  withRequest,
  withTrigger,
  withUndone,
} from '#dist/domain/triggers/rules.js';
import { eachDomain, LEVELS } from '#dist/domain/trust/levels.js';

import { configOf } from '../support/records.js';

const [HOUR, DAY] = [3_600_000, 86_400_000];
const RUNS = { seed: 11, numRuns: 200 };
const EMPTY = { user: 'ada', places: {}, requests: [], triggers: [] };

let plans = 0;

function ask(
  book,
  at_ms,
  { topic = 'format', files = [], settings = {}, ref = 'refs/heads/main' } = {},
) {
  const request = {
    ...{ plan_id: `p${plans++}`, at_ms, tip: 'tip', touched: touchedBy(files), is_spent: false },
    likeness: { action: null, recipe: topic, words: [topic] },
    domains: ['file_write', 'code_execution'],
  };
  const action = { goal: `${topic} ${at_ms}`, settings, apply: true };
  return withRequest(book, { request, action, ref }, at_ms);
}

const askedOn = (days, from = EMPTY) => days.reduce((book, day) => ask(book, day * DAY), from);
const at = (day) => ({ nowMs: day * DAY, head: 'head' });

test('three similar requests within 14 days make one trigger, at 0.5', () => {
  const request = fc.tuple(fc.constantFrom('a', 'b', 'c'), fc.nat(6));
  const property = fc.property(fc.array(request, { maxLength: 20 }), (requests) => {
    let [book, today] = [EMPTY, 0];
    const [days, expected] = [{ a: [], b: [], c: [] }, new Set()];
    for (const [topic, gap] of requests) {
      days[topic].push((today += gap));
      if (today - days[topic].at(-3) <= 14) expected.add(topic);
      book = ask(book, today * DAY, { topic });
      const found = book.triggers.map(({ likeness, confidence }) => [likeness.recipe, confidence]);
      expect(found.sort()).toEqual([...expected].sort().map((one) => [one, 0.5]));
    }
  });
  fc.assert(property, RUNS);
});

test('a plan that is heard of twice is one request, and an undone one is none', () => {
  const book = askedOn([0, 1]);
  const [request] = book.requests;
  expect(withRequest(book, { request }, DAY)).toBe(book);
  expect(askedOn([2], withUndone(book, request.plan_id)).triggers).toEqual([]);
});

test('a book holds at most 100 requests and 20 triggers', () => {
  let book = EMPTY;
  for (let n = 0; n < 150; n++) book = ask(book, n, { topic: `t${Math.floor(n / 3)}` });
  expect([book.requests.length, book.triggers.length]).toEqual([100, 20]);
  expect(book.triggers.at(-1).likeness.recipe).toBe('t49');
});

test.each([
  [['Bump to 1.2', 'model'], ['bump to 1.3!', 'model'], true],
  [['Update the changelog for March', 'model'], ['Update the changelog for April', 'model'], true],
  [['Update the changelog', 'model'], ['Port the parser', 'model'], false],
  [['Tidy', 'run'], ['Something else', 'run'], true],
  [['Tidy', 'run'], ['Something else', 'run', 'other'], false],
  [['1', 'model'], ['2', 'model'], false],
])('%j and %j are similar: %s', (one, other, expected) => {
  const of = ([goal, key, name = 'x']) =>
    likenessOf(goal, configOf({ workers: [{ [key]: name }] }));
  expect(areSimilar(of(one), of(other))).toBe(expected);
});

describe('the pattern', () => {
  test('is the rhythm of requests that come an hour early or late, and is due one beat on', () => {
    const jitter = fc.array(fc.integer({ min: -HOUR, max: HOUR }), { minLength: 3, maxLength: 3 });
    const property = fc.property(fc.integer({ min: 1, max: 7 }), jitter, (days, offsets) => {
      const times = offsets.map((offset, n) => n * days * DAY + offset);
      const [trigger] = times.reduce((book, time) => ask(book, time), EMPTY).triggers;
      expect(trigger.pattern).toEqual({ kind: 'rhythm', every_hours: days * 24 });
      expect(dueFromMs(trigger)).toBe(times[2] + days * DAY);
    });
    fc.assert(property, RUNS);
  });

  test.each([
    [[0, 0.25, 0.5], [[], []], 'every 6 hours'],
    [[0, 1, 2], [['a'], ['a']], 'every day'],
    [[0, 1, 5], [['api/v1/a.proto', 'README'], ['api/v1/b.proto']], 'after commits to api/v1/'],
    [
      [0, 0.001, 0.002],
      [
        ['go.mod', 'x/a'],
        ['go.mod', 'y/a'],
      ],
      'after commits to go.mod',
    ],
    [[0, 1, 5], [['a'], ['b']], 'at no regular time'],
  ])('of requests on the days %j, after commits to %j, is "%s"', (days, commits, text) => {
    const book = days.reduce(
      (one, day, n) => ask(one, day * DAY, { files: commits[n - 1] }),
      EMPTY,
    );
    expect(patternText(book.triggers[0].pattern)).toBe(text);
  });

  test('shows later, if it did not at first', () => {
    const [{ pattern }] = askedOn([0, 3, 4, 5, 6]).triggers;
    expect(pattern).toEqual({ kind: 'rhythm', every_hours: 24 });
  });

  test('keeps its beat through a late run, and makes up for no missed one', () => {
    const [trigger] = askedOn([0, 7, 14]).triggers;
    const dueAfter = (day) => dueFromMs(fired(trigger, at(day))) / DAY;
    expect([21, 23, 60, 16].map(dueAfter)).toEqual([28, 28, 63, 23]);
  });
});

describe('confidence', () => {
  const DEEDS = {
    confirm: [10, (trigger) => confirmed(trigger, at(3), true)],
    dismiss: [-15, (trigger) => dismissed(trigger, at(3))],
    fire: [0, (trigger) => fired(trigger, at(3))],
  };
  const deeds = fc.array(fc.constantFrom('confirm', 'confirm', 'dismiss', 'fire'), {
    size: 'medium',
  });
  const levels = fc.record(
    eachDomain(() => fc.constantFrom(...LEVELS, 'AUTONOMOUS', 'AUTONOMOUS')),
  );

  test('moves only by answers, deletes below 0.3, and runs unasked above 0.8 with all its trust', () => {
    const seen = new Set();
    const property = fc.property(deeds, levels, (names, trust) => {
      let [book, hundredths] = [askedOn([0, 1, 2]), 50];
      const isTrusted = trust.file_write === 'AUTONOMOUS' && trust.code_execution === 'AUTONOMOUS';
      for (const [n, name] of names.entries()) {
        book = withTrigger(book, DEEDS[name][1](book.triggers[0]));
        hundredths = Math.min(100, hundredths + DEEDS[name][0]);
        seen.add(hundredths);
        if (hundredths < 30) return void expect(book.triggers).toEqual([]);
        const dismissals = names.slice(0, n + 1).filter((one) => one === 'dismiss').length;
        expect(book.triggers).toMatchObject([
          {
            confidence: hundredths / 100,
            suppressed_count: dismissals,
            activations: n + 1 - dismissals,
          },
        ]);
        expect(lacksOf(book.triggers[0], trust).length === 0).toBe(isTrusted && hundredths > 80);
      }
    });
    fc.assert(property, RUNS);
    expect([...seen]).toEqual(expect.arrayContaining([25, 30, 80, 85, 100]));
  });

  test('of a deleted trigger comes back only with three new requests', () => {
    const book = askedOn([0, 1, 2]);
    const gone = withTrigger(book, { ...book.triggers[0], confidence: 0.2 });
    expect(
      [
        [3, 4],
        [3, 4, 5],
      ].map((days) => askedOn(days, gone).triggers.length),
    ).toEqual([0, 1]);
  });

  test('outlasts the same request by hand, and not a changed one', () => {
    const start = askedOn([0, 1, 2]);
    const book = withTrigger(start, { ...start.triggers[0], confidence: 0.9 });
    const settings = { workers: [{ run: 'other' }] };
    expect(ask(book, 3 * DAY).triggers).toMatchObject([{ confidence: 0.9, since_ms: 3 * DAY }]);
    expect(ask(book, 3 * DAY, { settings }).triggers).toMatchObject([
      { confidence: 0.5, action: { settings } },
    ]);
  });

  test('falls once for an undone plan', () => {
    const book = askedOn([0, 1, 2]);
    const undone = withUndone(book, book.requests[2].plan_id);
    expect(undone.triggers).toMatchObject([{ confidence: 0.35 }]);
    expect(withUndone(undone, book.requests[2].plan_id)).toBe(undone);
  });
});

test('what was confirmed on one branch vouches for no other, nor for a detached checkout', () => {
  const book = askedOn([0, 1, 2]);
  const armed = { ...book, triggers: [{ ...book.triggers[0], confidence: 0.9 }] };
  const [same, other, detached] = ['refs/heads/main', 'refs/heads/pull', 'HEAD'].map(
    (ref) => ask(armed, 3 * DAY, { ref }).triggers[0],
  );
  expect([same.confidence, other.confidence]).toEqual([0.9, 0.5]);
  expect(lacksOfCheckout(detached, 'HEAD')).toEqual(['a request from a branch']);
});
