// The real merge queue on a simulated clock. Its validations name no culprit, so it has to search.
import { createActor, fromPromise } from 'xstate';

import { mergeQueueMachine } from '../../dist/machines/merge-queue.js';
import { seeded } from './random.js';

const FAILURE = { kind: 'validation', message: 'the tests failed' };
const VALIDATION_MS = 10_000;

/** The mean time between two leaves, from all at once to one an hour. */
export const PACES_MS = [0, 100, 1000, 10_000, 100_000, 3_600_000];

/** The validation runs, with the baseline's, that it takes to tell the `bad` leaves from the others. */
export async function runsToSort({ leaves, bad, paceMs, seed }) {
  const random = seeded(seed);
  const culprits = new Set();
  while (culprits.size < bad) culprits.add(Math.floor(random() * leaves));

  const clock = new EventClock();
  const verdicts = new Map();
  let runs = 1;
  const validation = (judge) =>
    fromPromise(({ input }) => {
      runs += 1;
      return new Promise((done) => clock.setTimeout(() => done(judge(input)), VALIDATION_MS));
    });
  const failureOf = (entries) => (entries.some(({ id }) => culprits.has(id)) ? FAILURE : null);
  const machine = mergeQueueMachine.provide({
    actors: {
      tryBatch: validation(({ batch }) => {
        const found = { returned: [], failure: failureOf(batch), lead: null };
        return { head: `head ${runs}`, merged: batch, ...found };
      }),
      tryAlone: validation((entry) => failureOf([entry])),
      traceImports: fromPromise(async () => null),
    },
    actions: {
      journal() {},
      tellPlan: (_, { leafId, verdict }) => verdicts.set(leafId, verdict.kind),
    },
  });
  const input = { head: 'base', accepted: 0, rejected: 0, validates: true, screens: false };
  const queue = createActor(machine, { input, clock }).start();

  const arrive = (id) => {
    if (id === leaves) return queue.send({ type: 'MERGE_NEEDED', urgent: true });
    // Its worker began a while ago, so the head has moved since.
    const entry = { id, base: 'base', changes: [{ leafId: id }] };
    queue.send({ type: 'ENQUEUE', entry, timeMs: clock.nowMs });
    clock.setTimeout(() => arrive(id + 1), -Math.log1p(-random()) * paceMs);
  };
  arrive(0);
  await clock.runOut();
  for (let id = 0; id < leaves; id++) {
    if (verdicts.get(id) !== (culprits.has(id) ? 'rejected' : 'merged'))
      throw new Error(`With seed ${seed}, leaf ${id} was ${verdicts.get(id)}.`);
  }
  return runs;
}

/** Leaps from one timer to the next, and lets promises settle in between. */
class EventClock {
  nowMs = 0;
  #timers = new Set();

  setTimeout(work, delayMs) {
    const timer = { work, dueMs: this.nowMs + delayMs };
    this.#timers.add(timer);
    return timer;
  }

  clearTimeout(timer) {
    this.#timers.delete(timer);
  }

  async runOut() {
    while (this.#timers.size > 0) {
      const next = [...this.#timers].reduce((a, b) => (b.dueMs < a.dueMs ? b : a));
      this.#timers.delete(next);
      this.nowMs = next.dueMs;
      next.work();
      await new Promise(setImmediate);
    }
  }
}
