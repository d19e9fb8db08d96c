import { expect, test } from 'vitest';

import { correctionApplied } from '#dist/domain/correction/impact.js';
import { obstacleTo } from '#dist/domain/correction/obstacles.js';
import { reasons } from '#dist/domain/reasons.js';
import { reportOf } from '#dist/domain/views/report.js';

import { CHANGE, configOf, fact, fold, leaf, recordOf, strategy } from '../support/records.js';

const planOfOne = () => recordOf(configOf(), ...strategy([leaf('a')]));
const correction = (mode, subplan) => ({
  ...{ id: mode, by: 'user', decision: null, guidance: null, workers: null },
  ...{ mode, subplan, change: CHANGE },
});
const correct = (record, ...how) => fold(record, correctionApplied(record, correction(...how)));

test('a correction of the whole plan is refused if another has just set its tree aside', () => {
  const record = planOfOne();
  expect(obstacleTo(record, correction('revert', null))).toBe(null);
  correct(record, 'restrategize', null);
  for (const mode of ['revert', 'append'])
    expect(obstacleTo(record, correction(mode, null))).toMatchObject({
      code: 'wrong_state',
      hint: 'Go on first: agents plan resume plan',
    });
  expect(obstacleTo(record, correction('restrategize', null))).toBe(null);
});

test('a hand-back that is killed before the plan goes on leaves it asking for a resume', () => {
  const record = correct(planOfOne(), 'take', 'a');
  fold(record, fact('PLAN_SUSPENDED', { reason: reasons.takenOver('plan', [leaf('a')]) }));
  expect(reportOf(record).next_step).toContain('hand-back');
  expect(reportOf(correct(record, 'hand_back', 'a'))).toMatchObject({
    reason: 'It has its leaves back.',
    next_step: 'Go on: agents plan resume plan',
  });
});

test('a correction of a leaf is refused if a new base has just given a tree without it', () => {
  const record = recordOf(
    configOf(),
    ...strategy([leaf('a')]),
    fact('STRATEGIZE_STARTED', {}),
    ...strategy([leaf('b')]),
  );
  expect(obstacleTo(record, correction('take', 'a'))).toMatchObject({
    code: 'wrong_state',
    message: 'The tree has been built anew, without a.',
  });
});

test('a fix that lies in the group of its leaf goes with that leaf, and is no target itself', () => {
  const group = { id: 'g', parent: null, title: 'g', kind: 'group' };
  const [own, fix] = [leaf('a'), { ...leaf('fix'), amends: 'a', needs: ['a'] }];
  const inGroup = [own, fix].map((one) => ({ ...one, parent: 'g' }));
  const record = recordOf(configOf(), ...strategy([group, ...inGroup]));
  const { added } = correctionApplied(record, correction('append', 'g')).data;
  expect(added.filter(({ amends }) => amends)).toMatchObject([{ needs: ['a', 'fix'] }]);
  expect(correct(record, 'revert', 'g').tree.leaves.map(({ id }) => id)).toEqual(['a']);
});

test('a leaf that was merged on its second chance has a worker again on a new base', () => {
  const failure = { kind: 'validation', message: 'it fails' };
  const record = recordOf(
    configOf({ workers: [{ run: 'edit' }] }),
    ...strategy([leaf('a')]),
    fact('ATTEMPT_STARTED', { epoch: 1, worker: 0, base: 'base' }, 'a'),
    fact('CHANGE_SUBMITTED', { change: CHANGE }, 'a'),
    fact('CHANGE_REJECTED', { failure, by: 'merge' }, 'a'),
    fact('SUBPLAN_FAILED', {}, 'a'),
    fact('CHANGES_MERGED', { leaves: ['a'], head: 'head', green: [] }),
  );
  expect(record.tree.record('a')).toMatchObject({ status: 'changed', worker: 1 });
  fold(record, fact('PLAN_REBASED', { base: 'new', anew: false }));
  expect(record.tree.record('a')).toMatchObject({ status: 'submitted', worker: 0 });
});
