import { expect, test } from 'vitest';

import { attemptMachine } from '#dist/machines/attempt.js';

import { CHANGE, FAILURE } from '../support/records.js';
import { testMachine } from './model.js';

const BROKEN = new Error('broken');
const WORKS = [
  { result: null, durationMs: 2000 },
  { result: { kind: 'failed', failure: FAILURE }, durationMs: 1 },
  { result: { kind: 'waiting' }, durationMs: 1 },
  BROKEN,
];
const world =
  (checks, goal = null, kind = 'command', hasInvariants = false) =>
  () => ({
    input: { epoch: 3, worker: { kind }, checks, goal, hasInvariants, timeoutSeconds: 5 },
    past: [],
    told: [],
  });

test('an attempt ends once, after its release, and with a change only if every step passed', () =>
  testMachine({
    machine: attemptMachine,
    worlds: [
      world([]),
      world([{ run: 'check' }]),
      world([], { run: 'goal' }),
      world([], null, 'model'),
      world([], { run: 'goal' }, 'model'),
      world([], null, 'command', true),
      world([{ run: 'check' }], null, 'command', true),
    ],
    actions: { tellLeaf: (event, { told }) => told.push(event) },
    effects: {
      takeWorkspace: () => [false, true, BROKEN],
      probeGoal: () => [...[true, false].map((isMet) => ({ isMet, durationMs: 500 })), BROKEN],
      runWorker: () => WORKS,
      briefAgent: () => [{}, BROKEN],
      agent: () => [{}],
      debriefAgent: () => WORKS,
      captureChange: () => [
        { kind: 'changed', change: CHANGE },
        { kind: 'unchanged' },
        { kind: 'halted' },
        BROKEN,
      ],
      prepareChecks: () => [undefined, BROKEN],
      runChecks: () => [null, FAILURE, BROKEN],
      inspectChange: () => [{ kind: 'changed', change: CHANGE }, { kind: 'failed' }, BROKEN],
      release: () => [[]],
    },
    events: (snapshot) => (snapshot.matches('running') ? [{ type: 'STOP' }] : []),
    happen: (event, { past }) => past.push(event),
    key: (_, { past }) => past,
    check(snapshot, { input, past, told, timers }) {
      const isOnTheClock = ['probing', 'working', 'validating'].some((running) =>
        snapshot.matches({ running }),
      );
      // A goal that the work so far has met is not one that was met before it.
      if (past[0]?.output === true) expect(past.map(({ src }) => src)).not.toContain('probeGoal');
      expect(timers).toBe(Number(isOnTheClock));
      if (snapshot.matches('running.validating')) {
        expect(snapshot.context.timeLeftMs).toBe(input.goal && !past[0].output ? 2500 : 3000);
      }
      expect(told).toHaveLength(Number(past.at(-1)?.src === 'release'));
      if (told.length === 0) return;

      const last = past.at(-2);
      const captured = past.find(({ src }) => src === 'captureChange')?.output?.kind;
      const isChecked = input.goal || (input.checks.length > 0 && captured === 'changed');
      const isInspected = input.hasInvariants && captured === 'changed';
      const checked = isInspected ? past.at(-3) : last;
      const passed =
        (!isInspected || (last.src === 'inspectChange' && last.output?.kind === 'changed')) &&
        (isChecked
          ? checked.src === 'runChecks' && checked.output === null
          : checked.src === 'captureChange');
      const kinds = {
        stopped: last.type === 'STOP',
        changed: passed && captured === 'changed',
        unchanged: (passed && captured === 'unchanged') || last.output?.isMet,
        halted: last.output?.kind === 'halted',
        waiting: last.output?.result?.kind === 'waiting',
        failed: true,
      };
      if (last.output?.isMet) expect(past.map(({ src }) => src)).not.toContain('runWorker');
      expect(told[0]).toMatchObject({
        epoch: 3,
        result: { kind: Object.keys(kinds).find((kind) => kinds[kind]) },
      });
      if (last.type.includes('after')) expect(told[0].result.failure.kind).toBe('timeout');
    },
  }));
