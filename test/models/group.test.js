import { expect, test } from 'vitest';

import { groupState } from '#dist/domain/records/lifecycle.js';
import { emptyTally } from '#dist/domain/records/tree.js';
import { groupMachine } from '#dist/machines/group.js';

import { lifecycleOf, testMachine } from './model.js';

/** Two leaves lie under the child `sub`, and one is a child itself. */
const PATHS = { x: ['sub', 'x'], y: ['sub', 'y'], z: ['z'] };

function events(snapshot, { leaves }) {
  const pathsWhere = (status) =>
    Object.values(PATHS).filter((path) => leaves[path.at(-1)] === status);
  const eachAndAll = (paths) => [
    ...paths.map((path) => [path]),
    ...(paths.length > 1 ? [paths] : []),
  ];
  const rested = (paths, status) => ({
    type: 'RESTED',
    rests: paths.map((path) => ({ path, record: { status } })),
  });
  return [
    ...eachAndAll(pathsWhere('queued')).map((paths) => ({ type: 'ADMIT', paths })),
    ...pathsWhere('running').flatMap((path) => [
      { type: 'SUBMITTED', path },
      { type: 'VERDICT', path },
    ]),
    ...eachAndAll(pathsWhere('running')).flatMap((paths) =>
      ['queued', 'changed', 'failed'].map((status) => rested(paths, status)),
    ),
    ...(snapshot.matches('ACTIVE') ? [{ type: 'STOP' }] : []),
  ];
}

const pathsIn = ({ path, paths, rests }) =>
  paths ?? rests?.map((rest) => rest.path) ?? (path && [path]);

test('a group keeps alive exactly the children with work in hand, and rests as its leaves say', () =>
  testMachine({
    machine: groupMachine,
    worlds: [
      () => ({
        input: { id: 'g', openLeaves: 3, failedLeaves: 0 },
        leaves: { x: 'queued', y: 'queued', z: 'queued' },
        children: [],
      }),
    ],
    actions: {
      spawnChild: ({ id }, { children }) => children.push(id),
      stopChild: ({ id }, { children }) => children.splice(children.indexOf(id), 1),
      tellChild: ({ id }, state) => state.told.push(id),
      tellParent: (event, state) => (state.passedUp = pathsIn(event)),
    },
    effects: {},
    events,
    happen(event, state) {
      Object.assign(state, { last: event, told: [], passedUp: undefined });
      for (const path of event.paths ?? []) state.leaves[path.at(-1)] = 'running';
      for (const { path, record } of event.rests ?? []) state.leaves[path.at(-1)] = record.status;
    },
    key: (_, { leaves }) => leaves,
    check(snapshot, { leaves, children, last, told, passedUp }) {
      const busy = Object.keys(leaves).filter((id) => leaves[id] === 'running');
      expect(children.toSorted()).toEqual([...new Set(busy.map((id) => PATHS[id][0]))]);
      if (!last) return;
      const isUpward = ['SUBMITTED', 'RESTED'].includes(last.type);
      expect(passedUp).toEqual(isUpward ? pathsIn(last).map((path) => ['g', ...path]) : undefined);
      expect(told.toSorted()).toEqual(
        isUpward ? [] : [...new Set(pathsIn(last)?.map(([id]) => id) ?? children)].sort(),
      );
      const tally = emptyTally();
      for (const status of Object.values(leaves)) tally[status] += 1;
      expect(lifecycleOf(snapshot)).toBe(groupState(tally).replace('CREATE', 'SUSPENDED'));
    },
  }));
