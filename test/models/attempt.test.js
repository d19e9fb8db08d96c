import { expect, test } from 'vitest';

import { attemptMachine } from '#dist/machines/attempt.js';

import { CHANGE, FAILURE } from '../support/records.js';
import { testMachine } from './model.js';

const BROKEN = new Error('broken');
const world =
  (checks, goal = null) =>
  () => ({
    input: { epoch: 3, checks, goal, timeoutSeconds: 5 },
    past: [],
    told: [],
  });

test('an attempt ends once, after its release, and with a change only if every step passed', () =>
  testMachine({
    machine: attemptMachine,
    worlds: [world([]), world([{ run: 'check' }]), world([], { run: 'goal' })],
    actions: { tellLeaf: (event, { told }) => told.push(event) },
    effects: {
      takeWorkspace: () => [undefined, BROKEN],
      probeGoal: () => [...[true, false].map((isMet) => ({ isMet, durationMs: 500 })), BROKEN],
      runWorker: () => [
        { failure: null, durationMs: 2000 },
        { failure: FAILURE, durationMs: 1 },
        BROKEN,
      ],
      captureChange: () => [
        { kind: 'changed', change: CHANGE },
        { kind: 'unchanged' },
        { kind: 'halted' },
        BROKEN,
      ],
      prepareChecks: () => [undefined, BROKEN],
      runChecks: () => [null, FAILURE, BROKEN],
      release: () => [[]],
    },
    events: (snapshot) => (snapshot.matches('running') ? [{ type: 'STOP' }] : []),
    happen: (event, { past }) => past.push(event),
    key: (_, { past }) => past,
    check(snapshot, { input, past, told, timers }) {
      const isOnTheClock = ['probing', 'working', 'validating'].some((running) =>
        snapshot.matches({ running }),
      );
      expect(timers).toBe(Number(isOnTheClock));
      if (snapshot.matches('running.validating')) {
        expect(snapshot.context.timeLeftMs).toBe(input.goal ? 2500 : 3000);
      }
      expect(told).toHaveLength(Number(past.at(-1)?.src === 'release'));
      if (told.length === 0) return;

      const last = past.at(-2);
      const captured = past.find(({ src }) => src === 'captureChange')?.output?.kind;
      const isChecked = input.goal || (input.checks.length > 0 && captured === 'changed');
      const passed = isChecked
        ? last.src === 'runChecks' && last.output === null
        : last.src === 'captureChange';
      const kinds = {
        stopped: last.type === 'STOP',
        changed: passed && captured === 'changed',
        unchanged: (passed && captured === 'unchanged') || last.output?.isMet,
        halted: last.output?.kind === 'halted',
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
