import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';

import { beforeAll, describe, expect, test } from 'vitest';

import { journalContract } from '../services/journal-contract.js';
import { Dice } from './dice.js';
import { BLOWS, DEEDS } from './mishaps.js';
import { scenarioOf } from './scenario.js';
import { Store } from './store.js';

const COMMAND = fileURLToPath(new URL('simulate.js', import.meta.url));
const SEEDS = 1000;

/** It takes over the clock, so it needs a process of its own. To count lines there would slow it. */
function simulate(words, nodeOptions = []) {
  const line = ['--min-semi-space-size=16', ...nodeOptions, COMMAND, ...words.map(String)];
  const env = { ...process.env, NODE_V8_COVERAGE: '' };
  return new Promise((resolve) =>
    execFile(process.execPath, line, { env }, (error, stdout, stderr) =>
      resolve({ code: error?.code ?? 0, stdout, stderr }),
    ),
  );
}

describe(`${SEEDS} seeds`, () => {
  let all;
  beforeAll(async () => {
    const { stdout, stderr } = await simulate([1, SEEDS, '--json']);
    all = { stderr, ...JSON.parse(stdout || '{}') };
  }, 900_000);

  test('break no promise', () => {
    expect(all.stderr).toBe('');
    expect(all.failures).toEqual([]);
    expect(new Set(Object.values(all.digests)).size).toBe(SEEDS);
  });

  test('run alike in another process, after other seeds, and on XState as it comes', async () => {
    const { stdout } = await simulate([SEEDS - 14, 15, '--json', '--plain-xstate']);
    const { digests } = JSON.parse(stdout);
    expect(Object.keys(digests)).toHaveLength(15);
    expect(all.digests).toMatchObject(digests);
  });

  const words = (text) => text.trim().split(/\s+/);
  test.each(
    Object.entries({
      injected: [
        ...Object.keys({ ...BLOWS, ...DEEDS, ...scenarioOf(new Dice(1)).rates }),
        'crash once the branch has moved',
      ],
      done: words(`run resume suspend cancel retry retryAll answer revert append restrategize amend
        take handBack release applyReady publish subscribe loosen mend suspendSession resumeSession
        stopSession`),
      outcome: words(`applied partial unchanged cancelled awaiting_approval rejected ready_to_apply
        pilot_finished suspended session_suspended interrupted taken_over uncommitted_work
        guard_tripped baseline_failed leaf_failed nothing_passed final_failed`),
      failure: words('worker timeout scope validation goal rejected system'),
      refused: words('wrong_state journal_failed'),
      fact: words(`CHANGE_HELD CHANGE_REJECTED CHANGE_OUTDATED CHANGES_KEPT CHANGES_RECONSIDERED
        CORRECTION_REQUESTED PLAN_REBASED WORKERS_REPLACED FIXUP_RAN APPLY_ABANDONED PIECE_APPLIED
        FOLLOW_UP_CREATED`),
    }),
  )('leave out nothing that is counted as %s', (kind, names) => {
    expect(names.filter((name) => !all.counts[`${kind}: ${name}`])).toEqual([]);
  });
});

test('a bug in the product fails the run, which names the seed that repeats it', async () => {
  const agenda = import.meta.resolve('#dist/domain/scheduling/agenda.js');
  const bug = `import { Agenda } from '${agenda}';
    const { admit } = Agenda.prototype;
    Agenda.prototype.admit = function (slots) { return admit.call(this, slots + 1); };`;
  const planted = ['--import', `data:text/javascript,${encodeURIComponent(bug)}`];
  const { code, stderr } = await simulate([1, 25], planted);
  const [said, seed] = /^Seed (\d+) breaks "no cap is passed": .*\n.*\n/.exec(stderr);
  expect([code, said]).toEqual([1, expect.stringContaining(`npm run simulate -- ${seed}\n`)]);
  expect(await simulate([seed], planted)).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('ATTEMPT_STARTED'),
    stderr: said,
  });
});

describe('the simulated store', () =>
  journalContract(() => {
    const store = new Store();
    const after = (delayMs, work) => setTimeout(work, delayMs);
    return () => store.connect({ pid: process.pid, isAlive: true, after, pause() {} });
  }));
