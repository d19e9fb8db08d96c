import { describe, expect, test } from 'vitest';

import { NO_FENCE } from '#dist/services/journal/journal.js';

import { collect, until } from '../support/project.js';
import { fact } from '../support/records.js';

export const notices = (from, amount, id = 'p1') => ({
  kind: 'plan',
  id,
  entries: Array.from({ length: amount }, (_, n) => ({
    seq: from + n,
    timeMs: 5,
    fact: fact('NOTICE', { message: `é${from + n}` }),
  })),
  summary: { id, last: from + amount - 1 },
});

/**
 * What every journal and bus has to do. `store()` makes an empty store, and returns a function that
 * connects to it as one more process would.
 */
export function journalContract(store) {
  async function withPlan() {
    const connect = await store();
    const [one, other] = await Promise.all([connect(), connect()]);
    await one.journal.append(notices(1, 1), 0, NO_FENCE);
    return { one, other };
  }

  describe('the journal', () => {
    test('appends only at the expected position, whole or not at all', async () => {
      const { one, other } = await withPlan();
      const results = await Promise.all(
        [one, other].map(({ journal }) => journal.append(notices(2, 2), 1, NO_FENCE)),
      );
      expect(results.sort()).toEqual([false, true]);
      expect(await other.journal.read('plan', 'p1', 1)).toEqual(notices(2, 2).entries);
    });

    test('lists summaries by kind and prefix, newest first', async () => {
      const { one, other } = await withPlan();
      for (const id of ['p2', 'q1']) await one.journal.append(notices(1, 1, id), 0, NO_FENCE);
      await one.journal.append(notices(2, 1), 1, NO_FENCE);
      expect(await other.journal.summaries('plan', 'p')).toEqual([
        { id: 'p2', last: 1 },
        { id: 'p1', last: 2 },
      ]);
      expect([
        await other.journal.summaries('plan', '%'),
        await other.journal.summaries('session'),
      ]).toEqual([[], []]);
    });

    test('keeps bodies until they are dropped', async () => {
      const { one, other } = await withPlan();
      await one.journal.append({ ...notices(2, 1), bodies: new Map([['b', 'a\0é']]) }, 1, NO_FENCE);
      expect(await other.journal.readBody('p1', 'b')).toBe('a\0é');
      await one.journal.dropBodies('p1');
      expect(await other.journal.readBody('p1', 'b')).toBe(null);
    });

    test('leases a plan to one holder, and fences out the earlier ones', async () => {
      const { one, other } = await withPlan();
      const first = await one.journal.lease('p1', true);
      expect(await other.journal.lease('p1', false)).toMatchObject({
        pid: process.pid,
        hosting: true,
      });
      await first.release();
      expect(await other.journal.holder('p1')).toBe(null);
      const second = await other.journal.lease('p1', false);
      await first.release();
      expect(await one.journal.holder('p1')).toMatchObject({ hosting: false });
      expect(await one.journal.append(notices(2, 1), 1, first.fence)).toBe(false);
      expect(await other.journal.append(notices(2, 1), 1, second.fence)).toBe(true);
      await second.release();
    });
  });

  describe('the bus', () => {
    test('follows the past and then live, in order and without gaps', async () => {
      const { one, other } = await withPlan();
      await one.journal.append(notices(2, 2500), 1, NO_FENCE);
      const [seen, stop] = [[], new AbortController()];
      for await (const page of other.bus.follow('p1', 1, stop.signal)) {
        seen.push(...page.map(({ seq }) => seq));
        if (page.length > 0) continue;
        if (seen.length === 2500) await one.journal.append(notices(2502, 1), 2501, NO_FENCE);
        else stop.abort();
      }
      expect(seen).toEqual(Array.from({ length: 2501 }, (_, n) => n + 2));
    });

    test('hands a host the commands for its plan that were sent since it began to listen', async () => {
      const { one, other } = await withPlan();
      const [heard, stop] = [[], new AbortController()];
      await other.bus.send('p1', { type: 'CANCEL' });
      const commands = await one.bus.commands('p1', stop.signal);
      await other.bus.send('p2', { type: 'CANCEL' });
      for (const type of ['FROM_A_NEWER_RELEASE', 'RELEASE']) await other.bus.send('p1', { type });
      const listening = (async () => {
        for await (const command of commands) heard.push(command);
      })();
      await until(() => heard.length > 0);
      stop.abort();
      await listening;
      expect([heard, await collect(commands)]).toEqual([[{ type: 'RELEASE' }], []]);
    });
  });
}
