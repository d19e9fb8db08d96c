import { readdirSync, readFileSync } from 'node:fs';

import { describe, expect, test } from 'vitest';
import { setup, StateMachine } from 'xstate';

import { machines } from '#dist/machines/index.js';

import { testMachine } from './model.js';

const SOURCES = new URL('../../src/', import.meta.url);

test('every machine has a file of its own, a place in the list of machines, and a model', async () => {
  const files = readdirSync(SOURCES, { recursive: true })
    .filter((path) => path.endsWith('.ts'))
    .flatMap((path) =>
      [...readFileSync(new URL(path, SOURCES), 'utf8').matchAll(/\bcreateMachine\b/g)].map(
        () => path,
      ),
    );
  expect(files).toHaveLength(Object.keys(machines).length);
  for (const path of files) {
    const [, name] = /^machines\/([\w-]+)\.ts$/.exec(path) ?? expect.fail(`${path} has a machine`);
    const exported = Object.entries(await import(`#dist/machines/${name}.js`));
    const [variable, machine] = exported.find(([, value]) => value instanceof StateMachine);
    const model = readFileSync(new URL(`${name}.test.js`, import.meta.url), 'utf8');
    expect(Object.values(machines)).toContain(machine);
    expect(model).toContain(`machine: ${variable},`);
    expect(model).toMatch(/^test\(.*\n +testMachine\(/m);
  }
});

describe('a model', () => {
  const is = (params) => ({ type: 'is', params });
  const OPEN = { guard: is('brass'), target: 'open' };

  /** The model only ever tries the brass key. */
  const testDoor = (more) =>
    testMachine({
      machine: setup({ guards: { is: ({ event }, key) => event.key === key } }).createMachine({
        id: 'door',
        initial: 'shut',
        states: { shut: { on: { UNLOCK: OPEN } }, open: {}, ...more },
      }),
      worlds: [() => ({})],
      actions: {},
      effects: {},
      events: () => [{ type: 'UNLOCK', key: 'brass' }],
      key: () => null,
      check() {},
    });

  test('passes if it reaches all of its machine', () => testDoor({}));

  test.each([
    ['a state', { ajar: {} }, ['door.ajar']],
    ['an event', { open: { on: { SLAM: 'shut' } } }, ['door.open: SLAM #1 → door.shut']],
    [
      'a step that needs no event',
      { open: { always: { guard: is('wind'), target: 'shut' } } },
      ['door.open: always #1 [is] → door.shut'],
    ],
    [
      'a transition that differs from another only in a parameter',
      { shut: { on: { UNLOCK: [OPEN, { ...OPEN, guard: is('iron') }] } } },
      ['door.shut: UNLOCK #2 [is] → door.open'],
    ],
  ])('fails if it misses %s', (_, more, missed) =>
    expect(testDoor(more)).rejects.toMatchObject({ actual: missed }),
  );
});
