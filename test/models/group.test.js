import { expect, test } from 'vitest';

import { emptyTally } from '#dist/domain/records/tree.js';
import { groupState } from '#dist/domain/views/tree.js';
import { groupMachine } from '#dist/machines/group.js';

import { lifecycleOf, testMachine } from './model.js';

/** Two leaves lie under the child `sub`, and one is a child itself. */
const PATHS = { x: ['sub', 'x'], y: ['sub', 'y'], z: ['z'] };

function events(snapshot, { leaves }) {
  const forLeaf = ([id, status]) => {
    const path = PATHS[id];
    if (status === 'queued') return [{ type: 'ADMIT', path }];
    if (status !== 'running') return [];
    const rested = ['queued', 'changed', 'failed'].map((next) => ({
      type: 'RESTED',
      path,
      record: { status: next },
    }));
    return [{ type: 'SUBMITTED', path }, { type: 'VERDICT', path }, ...rested];
  };
  return [
    ...Object.entries(leaves).flatMap(forLeaf),
    ...(snapshot.matches('ACTIVE') ? [{ type: 'STOP' }] : []),
  ];
}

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
      tellParent: ({ path }, state) => (state.passedUp = path),
    },
    effects: {},
    events,
    happen(event, state) {
      Object.assign(state, { last: event, told: [], passedUp: undefined });
      if (event.type === 'ADMIT') state.leaves[event.path.at(-1)] = 'running';
      if (event.type === 'RESTED') state.leaves[event.path.at(-1)] = event.record.status;
    },
    key: (_, { leaves }) => leaves,
    check(snapshot, { leaves, children, last, told, passedUp }) {
      const busy = Object.keys(leaves).filter((id) => leaves[id] === 'running');
      expect(children.toSorted()).toEqual([...new Set(busy.map((id) => PATHS[id][0]))]);
      if (!last) return;
      const isUpward = ['SUBMITTED', 'RESTED'].includes(last.type);
      expect(passedUp).toEqual(isUpward ? ['g', ...last.path] : undefined);
      expect(told.toSorted()).toEqual(
        isUpward ? [] : (last.path?.slice(0, 1) ?? children.toSorted()),
      );
      const tally = emptyTally();
      for (const status of Object.values(leaves)) tally[status] += 1;
      expect(lifecycleOf(snapshot)).toBe(groupState(tally).replace('CREATE', 'SUSPENDED'));
    },
  }));
