import { expect, test } from 'vitest';

import { newMemo } from '#dist/domain/agent/memo.js';
import { agentMachine } from '#dist/machines/agent.js';

import { FAILURE } from '../support/records.js';
import { testMachine } from './model.js';

const BROKEN = new Error('broken');
const FREE = { durationMs: 0, used: {} };
const CALL = { id: 'id', name: 'tool', input: {} };
const RESULT = { output: 'output', failed: false };
const WAITING = { ...FREE, kind: 'ended', end: { kind: 'waiting' } };
const reply = (...calls) => ({ ...FREE, kind: 'reply', reply: { text: '', calls }, measure: null });

const world = (memo, more) => () => ({
  input: {
    ...{ desk: 'desk', above: [], below: [], timeLeftMs: 1000, reflectionRounds: 0 },
    memo: newMemo('goal', memo),
    ...more,
  },
  phases: ['start'],
  saved: null,
});

test('an agent answers every call, checkpoints each, and records each transition', () =>
  testMachine({
    machine: agentMachine,
    worlds: [
      world({}),
      world({ pending: [CALL] }, { below: [newMemo('task')] }),
      world({ answer: 'a draft' }, { reflectionRounds: 1 }),
    ],
    actions: {
      journal({ fact: { type, data } }, state) {
        if (type !== 'AGENT_TRANSITIONED') return;
        state.hasGap ||= data.from !== state.phases.at(-1);
        state.phases.push(data.to);
      },
      saveCheckpoint: ({ memos }, state) => (state.saved = memos.at(-1)),
    },
    effects: {
      think: () => [
        reply(),
        reply(CALL),
        { ...reply(), note: 'go on' },
        { ...FREE, kind: 'setback', cause: 'cut', isLost: true },
        { ...FREE, kind: 'setback', cause: 'full', isOverflow: true },
        WAITING,
        BROKEN,
      ],
      callTool: () => [
        { ...FREE, kind: 'ran', result: RESULT },
        { ...FREE, kind: 'ran', result: RESULT, durationMs: 1000 },
        { ...FREE, kind: 'refused', result: RESULT },
        { ...FREE, kind: 'delegated', memo: newMemo('task') },
        WAITING,
        BROKEN,
      ],
      subAgent: () =>
        [
          { kind: 'done', answer: 'answer' },
          { kind: 'failed', failure: FAILURE },
          { kind: 'waiting' },
        ].map((end) => ({ ...FREE, end })),
      critique: () => [
        ...[null, 'revise'].map((note) => ({ ...FREE, kind: 'judged', draft: 'draft', note })),
        WAITING,
        BROKEN,
      ],
      compareWithDraft: () => [undefined, BROKEN],
    },
    events: () => [],
    happen: (event, state) => (state.last = event),
    key: ({ context: { setbacks, end, thread } }) => [
      setbacks,
      end?.kind,
      thread.timeLeftMs,
      thread.memo.draft,
    ],
    check(snapshot, { input, phases, hasGap, saved, last }) {
      const { thread, end, setbacks } = snapshot.context;
      const isAsking = snapshot.matches('plan') || snapshot.matches('observe');
      expect(hasGap).toBe(false);
      expect(phases.at(-1) === 'end').toBe(snapshot.status === 'done');
      expect(setbacks).toBeLessThanOrEqual(3);
      if (isAsking) {
        expect(thread.timeLeftMs).toBeGreaterThan(0);
        expect(thread.memo.pending).toEqual([]);
        const count = (of) => thread.messages.flatMap(of).length;
        expect(count(({ reply }) => reply?.calls ?? [])).toBe(count(({ result }) => result ?? []));
      }
      if (thread.memo.callCount > 0) expect(saved.callCount).toBe(thread.memo.callCount);
      if (last?.output?.kind === 'refused') expect(snapshot.value).toBe('plan');
      if (last?.src === 'callTool' && end?.kind === 'waiting')
        expect(saved.pending).toEqual([CALL]);
      if (end?.kind === 'done')
        expect(saved).toMatchObject({ answer: end.answer, critiques: input.reflectionRounds });
    },
  }));
