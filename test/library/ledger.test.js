// The caps that only an agent's calls can reach, at the gate, on a real journal.
import { setMaxListeners } from 'node:events';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

import { expect, onTestFinished, test } from 'vitest';

import { Gatekeeper } from '#dist/actors/gatekeeper.js';
import { PlanWriter, readPlan } from '#dist/actors/plan-writer.js';
import { Gate } from '#dist/domain/gate/gate.js';
import { requests } from '#dist/domain/gate/requests.js';
import { reportOf } from '#dist/domain/views/report.js';
import { NO_FENCE } from '#dist/services/journal/journal.js';
import { SqliteJournal } from '#dist/services/journal/sqlite-journal.js';
import { Database } from '#dist/services/sqlite/database.js';

import { scratchFolder } from '../support/project.js';
import { configOf, created, leaf, recordOf, strategy } from '../support/records.js';

const LEAVES = Array.from({ length: 50 }, (_, n) => leaf(`l${n}`));
const { signal } = new AbortController();
setMaxListeners(LEAVES.length, signal);
const shell = (leaf, command = 'ls') => requests.call(leaf, { tool: 'shell_exec', command });

/** Stores a plan. Each call of the result is a new host, which knows only the journal. */
async function planWith(guards) {
  const database = new Database(join(scratchFolder(), 'journal.db'));
  onTestFinished(() => database.close());
  const journal = new SqliteJournal(database);
  const config = configOf({ guards, automation: { default_profile: 'auto' } });
  const entries = [created(config), ...strategy(LEAVES)].map((fact, at) => ({
    seq: at + 1,
    timeMs: 0,
    fact,
  }));
  await journal.append(
    { kind: 'plan', id: 'plan', entries, summary: reportOf(recordOf(config)) },
    0,
    NO_FENCE,
  );
  return async () => {
    const writer = new PlanWriter(journal, await readPlan(journal, 'plan'), NO_FENCE);
    const gate = new Gate(writer.record, {
      root: '/repo',
      home: '/home',
      realPath: (path) => path,
      sandbox: 'on',
    });
    return { writer, keeper: new Gatekeeper(gate, writer) };
  };
}

test.each([
  ['budget.max_llm_tokens', 100_000, 'llm_tokens', 1000, 600],
  ['budget.max_llm_cost_usd', 10, 'llm_cost_usd', 0.1, 0.06],
  ['tool_limits.max_tool_calls_per_plan', 170, 'tool_calls', 1, 1],
])(
  '50 leaves at once never pass %s, although their host dies half-way',
  async (guard, limit, key, worst, usual) => {
    const [table, name] = guard.split('.');
    const host = await planWith({ [table]: { [name]: limit } });
    const requestOf = (leaf) =>
      key === 'tool_calls' ? shell(leaf) : requests.model(leaf, 'model', { [key]: worst });
    let [billed, inFlight, peak] = [0, 0, 0];

    // Each leaf's second call costs its worst case, and is never settled.
    const first = await host();
    await Promise.all(
      LEAVES.map(async (leaf) => {
        await first.keeper.call(
          requestOf(leaf),
          signal,
          async () => ((billed += usual), { used: { [key]: usual }, failed: false }),
        );
        await new Promise((started) =>
          first.keeper.call(
            requestOf(leaf),
            signal,
            () => new Promise(() => started((billed += worst))),
          ),
        );
      }),
    );
    await first.writer.flushed();

    const { keeper, writer } = await host();
    const work = async () => {
      peak = Math.max(peak, ++inFlight);
      await sleep(inFlight % 7);
      [billed, inFlight] = [billed + usual, inFlight - 1];
      return { used: { [key]: usual }, failed: false };
    };
    const violations = await Promise.all(
      LEAVES.map(async (leaf) => {
        for (;;) {
          const { violation } = await keeper.call(requestOf(leaf), signal, work);
          if (violation) return violation;
        }
      }),
    );
    await writer.flushed();
    expect(peak).toBeGreaterThanOrEqual(20);
    expect(billed).toBeLessThanOrEqual(limit);
    // It trips only when not one more call fits.
    expect(billed + worst).toBeGreaterThan(limit);
    expect(reportOf((await host()).writer.record).execution_metrics[key]).toBeCloseTo(billed);
    for (const violation of violations)
      expect(violation).toMatchObject({ guard, limit, level: 'plan' });
  },
);

test("a subplan's calls are its own, and a tool's cap counts that tool alone", async () => {
  const host = await planWith({
    tool_limits: { max_tool_calls_per_subplan: 3 },
    by_tool: [{ tools: ['shell_exec'], tool_limits: { max_tool_calls_per_subplan: 1 } }],
  });
  const levels = [];
  for (const leaf of LEAVES.slice(0, 2)) {
    const read = requests.call(leaf, { tool: 'file_read', isReadOnly: true });
    for (const request of [read, shell(leaf), read, read, shell(leaf), read]) {
      const { keeper, writer } = await host();
      const { violation } = await keeper.call(request, signal, async () => ({
        used: request.cost,
        failed: false,
      }));
      await writer.flushed();
      levels.push(violation?.level ?? '-');
    }
  }
  expect(levels.join(' ')).toBe('- - - - tool plan - - - - tool plan');
});

test('failed, refused and broken calls in a row halt their subplan, and a success starts the count again', async () => {
  const host = await planWith({ tool_limits: { max_consecutive_failures: 3 } });
  const { keeper, writer } = await host();
  const [leaf, other] = LEAVES;
  const ending = (failed) => async () => ({ used: { tool_calls: 1 }, failed });
  for (const failed of [true, true, false, true]) {
    expect((await keeper.call(shell(leaf), signal, ending(failed))).kind).toBe('allow');
  }
  expect((await keeper.call(shell(leaf, 'git push'), signal, ending(false))).kind).toBe('refuse');
  await expect(
    keeper.call(shell(leaf), signal, () => Promise.reject(new Error('broken'))),
  ).rejects.toThrow('broken');
  await writer.flushed();

  const next = await host();
  expect((await next.keeper.call(shell(leaf), signal, ending(false))).violation).toMatchObject({
    guard: 'tool_limits.max_consecutive_failures',
    subplan_id: leaf.id,
    observed: 3,
  });
  expect((await next.keeper.call(shell(other), signal, ending(false))).kind).toBe('allow');
  await next.writer.flushed();
});
