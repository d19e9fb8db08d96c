import fc from 'fast-check';
import { expect, test } from 'vitest';

import { Agenda } from '#dist/domain/scheduling/agenda.js';
import { decompose } from '#dist/domain/strategy/decompose.js';
import { choosePilot } from '#dist/domain/strategy/pilot.js';

import { configOf, leaf, recordOf, strategy } from '../support/records.js';

const graphOf = (imports) =>
  new Map(Object.entries(imports).map(([path, to]) => [path, new Map(Object.entries(to))]));

function treeFor(sizes, imports = {}, { max_children = 16, ...scope } = {}) {
  const files = Object.entries(sizes).map(([path, bytes]) => ({ path, bytes }));
  const config = configOf({ scope: { include: ['**'], ...scope }, execution: { max_children } });
  return recordOf(config, ...strategy(decompose(files, graphOf(imports), config.settings)));
}

/** Runs every leaf at once as soon as the agenda allows, and returns them in that order. */
function runOrder(record) {
  const agenda = new Agenda(record);
  const order = agenda.admit(Infinity);
  for (const id of order) {
    record.tree.update(id, (old) => ({ ...old, status: 'changed' }));
    agenda.rested(id);
    order.push(...agenda.admit(Infinity));
  }
  return order.map((id) => record.tree.leaf(id));
}

test('any repository gives a narrow tree in which each file has one leaf, and every leaf can run', () => {
  const path = fc.tuple(
    fc.array(fc.constantFrom('a/', 'b/', 'a b/'), { maxLength: 4 }),
    fc.constantFrom('x', 'y', 'z.js', 'Makefile', 'q'),
  );
  const paths = fc.uniqueArray(
    path.map(([folders, name]) => folders.join('') + name),
    { minLength: 1, maxLength: 60, size: 'max' },
  );
  const edges = fc.array(fc.tuple(fc.nat(), fc.nat()), { maxLength: 90, size: 'max' });
  const limits = fc.record({
    max_children: fc.integer({ min: 2, max: 5 }),
    files_per_leaf: fc.integer({ min: 1, max: 3 }),
    max_cycle_files: fc.integer({ min: 1, max: 4 }),
  });
  const property = fc.property(paths, edges, limits, (files, pairs, settings) => {
    const imports = {};
    for (const [from, to] of pairs.map((pair) => pair.map((n) => files[n % files.length]))) {
      if (from !== to) imports[from] = { ...imports[from], [to]: 1 };
    }
    const record = treeFor(
      Object.fromEntries(files.map((file, n) => [file, n ** 3])),
      imports,
      settings,
    );
    const order = runOrder(record);
    expect(order.flatMap((each) => each.files).sort()).toEqual(files.toSorted());
    for (const [index, { needs, files: own }] of order.entries()) {
      expect(order.slice(0, index).map(({ id }) => id)).toEqual(expect.arrayContaining(needs));
      expect(own.length).toBeLessThanOrEqual(
        Math.max(settings.files_per_leaf, settings.max_cycle_files),
      );
    }
    for (const id of [null, ...record.tree.subplans.keys()]) {
      expect(record.tree.childrenOf(id).length).toBeLessThanOrEqual(settings.max_children);
    }
    expect(choosePilot(record.tree.leaves, 3)).toHaveLength(Math.min(3, order.length));
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});

const RING = [
  { a: 0, b: 0, c: 0 },
  { a: { b: 5 }, b: { c: 1 }, c: { a: 3 } },
];

test('a small cycle is one leaf', () => {
  expect(treeFor(...RING).tree.leaves).toMatchObject([{ files: ['a', 'b', 'c'], needs: [] }]);
});

test('a large cycle is cut at its weakest import', () => {
  expect(runOrder(treeFor(...RING, { max_cycle_files: 2 })).map(({ title }) => title)).toEqual([
    'b',
    'a',
    'c',
  ]);
});

test('groups are balanced by weight, not by count', () => {
  const { tree } = treeFor({ a: 90_000, b: 0, c: 0, d: 0, e: 0, f: 0 }, {}, { max_children: 5 });
  expect(tree.childrenOf(null).map(({ id }) => tree.leavesUnder(id).length)).toEqual([1, 5]);
});

test('a chain of 20,000 imports overflows no stack', () => {
  const names = Array.from({ length: 20_000 }, (_, n) => `f${n}`);
  const imports = Object.fromEntries(names.slice(1).map((name, n) => [names[n], { [name]: 1 }]));
  expect(
    runOrder(treeFor(Object.fromEntries(names.map((name) => [name, 0])), imports))[0].title,
  ).toBe('f19999');
});

test('a leaf that many wait for starts before a larger one that nobody needs', () => {
  const leaves = [
    leaf('large', { weight: 5 }),
    leaf('root'),
    leaf('after', { needs: ['root'], weight: 9 }),
  ];
  expect(new Agenda(recordOf(configOf(), ...strategy(leaves))).admit(1)).toEqual(['root']);
});

test('a leaf that keeps being outdated runs with the plan to itself', () => {
  const record = recordOf(configOf(), ...strategy([leaf('a'), leaf('b')]));
  const agenda = new Agenda(record);
  agenda.admit(2);
  record.tree.update('a', (old) => ({ ...old, redos: 2 }));
  agenda.rested('a');
  expect(agenda.admit(2)).toEqual([]);
  record.tree.update('b', (old) => ({ ...old, status: 'changed' }));
  agenda.rested('b');
  expect(agenda.admit(2)).toEqual(['a']);
  expect(JSON.stringify(agenda)).toBe('{"ready":0,"waiting":0,"running":["a"],"unmerged":0}');
});
