import { expect, test } from 'vitest';

import { attemptMachine } from '#dist/machines/attempt.js';

import { CHANGE, FAILURE } from '../support/records.js';
import { testMachine } from './model.js';

const BROKEN = new Error('broken');
const world = (checks) => () => ({
  input: { epoch: 3, checks, timeoutSeconds: 5 },
  past: [],
  told: [],
});

test('an attempt ends once, after its release, and with a change only if every step passed', () =>
  testMachine({
    machine: attemptMachine,
    worlds: [world([]), world([{ run: 'check' }])],
    actions: { tellLeaf: (event, { told }) => told.push(event) },
    effects: {
      takeWorkspace: () => [undefined, BROKEN],
      runWorker: () => [
        { failure: null, durationMs: 2000 },
        { failure: FAILURE, durationMs: 1 },
        BROKEN,
      ],
      captureChange: () => [{ kind: 'changed', change: CHANGE }, { kind: 'unchanged' }, BROKEN],
      takeCore: () => [undefined, BROKEN],
      runChecks: () => [null, FAILURE, BROKEN],
      release: () => [[]],
    },
    events: (snapshot) => (snapshot.matches('running') ? [{ type: 'STOP' }] : []),
    happen: (event, { past }) => past.push(event),
    key: (_, { past }) => past,
    check(snapshot, { input, past, told, timers }) {
      const isOnTheClock =
        snapshot.matches('running.working') || snapshot.matches('running.validating');
      expect(timers).toBe(Number(isOnTheClock));
      if (snapshot.matches('running.validating')) expect(snapshot.context.timeLeftMs).toBe(3000);
      expect(told).toHaveLength(Number(past.at(-1)?.src === 'release'));
      if (told.length === 0) return;

      const last = past.at(-2);
      const passed =
        input.checks.length > 0
          ? last.src === 'runChecks' && last.output === null
          : last.output?.kind === 'changed';
      const kinds = {
        stopped: last.type === 'STOP',
        changed: passed,
        unchanged: last.output?.kind === 'unchanged',
        failed: true,
      };
      expect(told[0]).toMatchObject({
        epoch: 3,
        result: { kind: Object.keys(kinds).find((kind) => kinds[kind]) },
      });
      if (last.type.includes('after')) expect(told[0].result.failure.kind).toBe('timeout');
    },
  }));
