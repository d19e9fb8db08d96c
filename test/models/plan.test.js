import { expect, test } from 'vitest';

import { endings } from '#dist/domain/endings.js';
import { reasons } from '#dist/domain/reasons.js';
import { planMachine } from '#dist/machines/plan.js';

import {
  CHANGE,
  configOf,
  fact,
  FAILURE,
  fold,
  leaf,
  merged,
  recordOf,
  strategy,
} from '../support/records.js';
import { lifecycleOf, testMachine } from './model.js';

const BROKEN = new Error('broken');
const LANDING = { ref: 'refs/heads/main', from: 'base', to: 'result' };
const STRATEGY = strategy([leaf('a')]);
const FAILED = [
  fact('ATTEMPT_FAILED', { failure: FAILURE, change: null }, 'a'),
  fact('SUBPLAN_FAILED', {}, 'a'),
];
const SUBMITTED = [
  fact('ATTEMPT_STARTED', { epoch: 1, worker: 0, base: 'base' }, 'a'),
  fact('CHANGE_SUBMITTED', { change: CHANGE }, 'a'),
];
const MERGED = [...SUBMITTED, merged('head', 'a')];
const APPROVAL = { id: 'approval', subplan_id: 'a', kind: 'leaf' };
const ANSWER = { type: 'ANSWER', answer: { approvals: ['approval'], approved: true } };
const VIOLATION = { guard: 'guard', subplan_id: 'a', remedy: '' };
const RUN = { type: 'RUN', strategyOnly: false };
const CORRECTION = {
  id: 'correction',
  by: 'user',
  mode: 'revert',
  subplan: 'a',
  guidance: null,
  workers: null,
};
const CRITICAL = { layer: 3, stage: 'change', severity: 'critical', message: 'it is broken' };
const WITH_STRATEGIST = { workers: [{ model: 'local' }], automation: { default_profile: 'auto' } };
const STOPS = [{ type: 'SUSPEND', reason: reasons.suspended('plan') }, { type: 'CANCEL' }];

const world =
  (config, ...facts) =>
  () => {
    const record = recordOf(config, ...facts);
    return {
      input: { id: 'plan', status: record.status, readRecord: () => record },
      record,
      children: 0,
      runs: 0,
      faults: [],
    };
  };

/** A world with one more thing that may happen. Each multiplies the states, so no world has them all. */
const withTrait = (trait, makeWorld) => () => ({ ...makeWorld(), trait });

function events(snapshot, { record, children, runs, trait }) {
  const rested = (status, isHalted) => ({
    type: 'RESTED',
    rests: [{ path: ['a'], record: { status, isHalted } }],
  });
  if (snapshot.matches('CREATE')) return [RUN, { ...RUN, strategyOnly: true }, ...STOPS];
  if (!snapshot.matches('ACTIVE')) return runs === 0 ? [RUN, ...STOPS] : STOPS;
  const always = [
    ...STOPS,
    { type: 'RELEASE' },
    ...(record.approvals.pending.has('a') ? [ANSWER] : []),
    ...(trait === 'corrected' ? [{ type: 'CORRECT', correction: CORRECTION }] : []),
  ];
  if (!snapshot.matches('ACTIVE.execute.running'))
    return children ? [...always, rested('queued')] : always;
  if (snapshot.context.isDrained) return always;
  const { status } = record.tree.record('a');
  const working = [
    { type: 'SUBMITTED', path: ['a'] },
    { type: 'ENTRY_READY', leafIds: ['a'] },
    { type: 'JUDGED', leafId: 'a' },
    rested('changed'),
    rested('failed'),
    rested(undefined, true),
  ];
  const idle = { failed: [{ type: 'REOPEN', leaves: ['a'] }], changed: [] }[status] ?? [
    { type: 'LEAVES_READY', leafIds: ['a'] },
  ];
  const broken = { type: 'QUEUE_BROKEN', reason: { code: 'system_failed' } };
  const ready = { type: 'APPLY_READY', request: 'request' };
  return [...always, ready, { type: 'MERGE_NEEDED' }, broken, ...(children ? working : idle)];
}

function happen(event, state) {
  state.runs += Number(event.type === 'RUN');
  state.isCancelled ||= event.type === 'CANCEL';
  if (event.type === 'ENTRY_READY') fold(state.record, ...SUBMITTED);
  const hasFailed =
    event.rests?.[0].record.status === 'failed' || (event.src === 'strategize' && event.error);
  if (hasFailed && state.trait === 'critical' && state.record.corrections.history.length === 0)
    fold(state.record, fact('INVARIANT_VIOLATED', CRITICAL));
  if (event.type === 'RESTED')
    fold(
      state.record,
      ...({ changed: MERGED, failed: FAILED }[event.rests[0].record.status] ?? []),
    );
  if (event.rests?.[0].record.isHalted) fold(state.record, fact('GUARD_TRIGGERED', VIOLATION, 'a'));
  if (event.src?.startsWith('clear')) state.cleared = event.output && event.src;
  if (event.src?.startsWith('clear') && event.output === false)
    fold(state.record, fact('APPROVAL_REQUESTED', { id: 'own', subplan_id: null }));
  if (event.src === 'checkInvariants' && event.output?.length === 0)
    state.checked = state.record.head;
  if (event.src === 'validateResult' && event.output === null) state.validated = state.record.head;
}

function journal(next, state) {
  const { record, validated, children, faults, isCancelled } = state;
  if (next.type === 'EXECUTE_STARTED' && state.cleared !== 'clearExecution')
    faults.push('it ran uncleared');
  if (next.type === 'APPLY_INTENDED') {
    if (state.cleared !== 'clearApply') faults.push('it applied uncleared');
    if (record.approvals.pending.size > 0) faults.push('it applied with a question open');
    if (validated !== record.head) faults.push('a head was applied that was not validated');
    if (record.status.config.hold && record.batches.length > 0)
      faults.push('a held plan was applied');
    if (state.checked !== record.head) faults.push('a head was applied without its invariants');
    if (record.status.correction) faults.push('it applied work that is being corrected');
    if (isCancelled) faults.push('a cancelled plan was applied');
  }
  if (/^PLAN_(SUSPENDED|ERRORED|TERMINATED)/.test(next.type) && children > 0)
    faults.push('it rested with live children');
  if (next.type === 'CORRECTION_APPLIED' && children > 0)
    faults.push('it was corrected under live children');
  fold(record, next);
}

test('a plan stays true to its journal, and applies only a validated head that nobody held back', () =>
  testMachine({
    machine: planMachine,
    worlds: [
      world(configOf({}, true)),
      world(
        configOf({ execution: { fail_fast: false } }),
        ...STRATEGY,
        endings.errored(reasons.leafFailed('plan')),
      ),
      world(configOf(), ...STRATEGY, endings.suspended(reasons.suspended('plan'))),
      world(configOf(), ...STRATEGY, fact('PLAN_ACTIVATED'), ...FAILED),
      world(configOf({ workers: [{ model: 'local' }] }), ...STRATEGY, ...MERGED),
      world(configOf(), endings.cancelled()),
      world(configOf(), ...STRATEGY, fact('APPROVAL_REQUESTED', APPROVAL)),
      withTrait('corrected', world(configOf(), ...STRATEGY)),
      withTrait('critical', world(configOf(WITH_STRATEGIST))),
      world(configOf(), ...STRATEGY, fact('CORRECTION_REQUESTED', CORRECTION)),
      world(configOf(), ...STRATEGY, ...SUBMITTED, fact('CHANGE_DEFERRED', {}, 'a')),
      () => {
        const spent = world(configOf())();
        spent.record.metrics.activeMs = Infinity;
        return spent;
      },
    ],
    actions: {
      journal,
      spawnChild: (_, state) => (state.children += 1),
      stopChild: (_, state) => (state.children -= 1),
      tellChild() {},
    },
    effects: {
      strategize: () => [STRATEGY, BROKEN],
      findNewBase: () => [null, 'moved', BROKEN],
      clearExecution: () => [true, false, BROKEN],
      checkInvariants: () => [[], ['it is broken'], BROKEN],
      clearApply: () => [true, false, BROKEN],
      prepareExecution: () => [null, FAILURE, BROKEN],
      scheduler: ({ context }, { children }) => (children || context.isDrained ? [] : [undefined]),
      mergeQueue: () => [],
      applyReady: () => [undefined, BROKEN],
      reconsider: () => [true, false, BROKEN],
      validateResult: () => [null, { validation: 'final', failure: FAILURE }, BROKEN],
      prepareApply: () => [
        { kind: 'ready', landing: LANDING },
        { kind: 'moved', base: 'moved' },
        { kind: 'empty' },
        BROKEN,
      ],
      land: () => [
        { kind: 'landed', kept: [] },
        { kind: 'missed' },
        { kind: 'blocked', obstacle: 'work' },
        BROKEN,
      ],
      settle: () => [undefined],
    },
    events,
    happen,
    key: (
      { context: { status, ending, live, strategyOnly, wasErrored, isDrained } },
      { record, runs },
    ) => [
      [
        status.next,
        status.config.hold,
        status.landing,
        ending?.data.reason?.code,
        ending?.data.outcome,
      ],
      [
        live,
        strategyOnly,
        wasErrored,
        isDrained,
        runs,
        record.tree.files,
        record.approvals.pending.size,
        record.corrections.history.length,
        record.findings.critical,
        status.correction,
      ],
    ],
    check(snapshot, { record, faults, isCancelled }) {
      const { state, outcome } = record.status;
      expect(faults).toEqual([]);
      expect(snapshot.context.status).toEqual(record.status);
      if (['CREATE', 'ACTIVE'].includes(lifecycleOf(snapshot))) return;
      expect(lifecycleOf(snapshot)).toBe(state);
      expect(outcome === 'applied' || outcome === 'partial').toBe(
        record.applied.resultCommit !== null,
      );
      if (isCancelled && !record.status.landing)
        expect(['cancelled', 'unchanged', 'constrained']).toContain(outcome);
    },
  }));
