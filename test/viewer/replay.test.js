import fc from 'fast-check';
import { expect, test } from 'vitest';

import { phaseSchema } from '#dist/domain/agent/facts.js';
import { Chronicle } from '#dist/domain/chronicle/chronicle.js';
import { agentStateOf } from '#dist/domain/chronicle/parts.js';
import { emptyReel, reelAfter } from '#dist/domain/chronicle/reel.js';
import { STANDING_NAMES, standingOf, STANDINGS } from '#dist/domain/views/standings.js';
import { machines } from '#dist/index.js';

import { Scene } from '../../src/viewer/model/scene.js';
import { filesOf } from '../../src/viewer/model/patch.js';
import { withVisibleControls } from '../../src/viewer/model/text.js';
import { timelineOf } from '../../src/viewer/model/timeline.js';
import { EDIT, numbered, Project } from '../support/project.js';
import { created, fact, leaf, strategy } from '../support/records.js';

const hasState = (machine, path) => Boolean(machine.getStateNodeById(`${machine.id}.${path}`));

/** A real plan that asks, fails, is corrected in a part and as a whole, and is applied. */
async function eventfulJournal() {
  const project = new Project({ ...numbered(2, 'a/'), ...numbered(2, 'b/') });
  const { plans } = project.runtime;
  const run = `case {file} in *a/f0.txt) rm {file};; *b/f0.txt) exit 1;; *) ${EDIT};; esac`;
  const settings = {
    scope: { include: ['**/*.txt'] },
    workers: [{ run }],
    validations: [{ run: 'true' }, { run: ':', when: 'final' }],
    execution: { fail_fast: false },
  };
  const { id } = await plans.run('Edit', { settings, apply: false });
  await plans.approve(id);
  await plans.correct(id, 'scope-1', { settings: { scope: { exclude: ['b/f1.txt'] } } });
  await plans.correct(id, 'a/f1.txt', { mode: 'append', settings: { workers: [{ run: EDIT }] } });
  await plans.approve(id, { all: true });
  expect((await plans.apply(id)).outcome).toBe('partial');
  return (await project.events(id)).map(({ seq, time, type, subplan_id, data }) => ({
    ...{ seq, timeMs: Date.parse(time) },
    fact: { type, data, subplan_id: subplan_id ?? undefined },
  }));
}

test('a reel replays to what the record was after every fact, however it is paged', async () => {
  const [first, ...rest] = await eventfulJournal();
  const chronicle = new Chronicle('plan', first);
  const { record, reel } = chronicle;
  const truths = rest.map((entry) => {
    chronicle.fold(entry);
    const leaves = record.tree.leaves.map(({ id, title }) => [title, standingOf(record, id)]);
    return { seq: entry.seq, state: record.status.state, leaves: leaves.sort() };
  });
  expect(truths.flatMap(({ leaves }) => leaves.flat())).toEqual(
    expect.arrayContaining(['asking', 'failed', 'merging', 'running', 'fix of a/f1.txt']),
  );

  for (const truth of truths) {
    const scene = new Scene(reel, truth.seq);
    const leaves = reel.nodes.flatMap(({ title }, node) => {
      const standing = scene.standingOf(node);
      return standing ? [[title, standing]] : [];
    });
    const [state] = scene.moment.state.split('.');
    expect({ seq: truth.seq, state, leaves: leaves.sort() }).toEqual(truth);
    expect(hasState(machines.plan, scene.moment.state)).toBe(true);
  }

  const pagesJoinUp = fc.property(fc.integer({ min: 1, max: reel.marks.length }), (most) => {
    const joined = emptyReel();
    while (joined.seq < reel.seq) {
      const { seq, clockMs, ...lists } = reelAfter(reel, joined.seq, most);
      for (const [name, items] of Object.entries(lists)) joined[name].push(...items);
      Object.assign(joined, { seq, clockMs });
    }
    expect(joined).toEqual(reel);
  });
  fc.assert(pagesJoinUp, { seed: 10, numRuns: 20 });

  const { uses, slots, rests } = timelineOf(reel);
  expect(uses.reduce((ms, { fromMs, toMs }) => ms + toMs - fromMs, 0)).toBe(reel.clockMs);
  expect(slots).toHaveLength(record.metrics.peakParallel);
  expect(slots.flat()).toHaveLength(
    rest.filter(({ fact }) => fact.type === 'ATTEMPT_STARTED').length,
  );
  expect(rests).toHaveLength(3);
});

test('the time after a crash is a rest, and no attempt is drawn through it', () => {
  const attempt = fact('ATTEMPT_STARTED', { epoch: 1, worker: 0, base: 'base' }, 'a');
  const chronicle = new Chronicle('plan', { seq: 1, timeMs: 0, fact: created() });
  const before = [fact('PLAN_ACTIVATED'), ...strategy([leaf('a')]), attempt];
  const facts = [
    ...before.map((one) => [0, one]),
    [2000, fact('CLOCK_TICKED')],
    [22_000, fact('PLAN_ACTIVATED')],
  ];
  for (const [at, [timeMs, next]] of facts.entries())
    chronicle.fold({ seq: at + 2, timeMs, fact: next });
  expect(timelineOf(chronicle.reel)).toMatchObject({
    slots: [[{ fromMs: 0, toMs: 2000 }]],
    rests: [{ clockMs: 2000, lastedMs: 20_000 }],
  });
  expect(new Scene(chronicle.reel, 6, true).standingOf(0)).toBe('paused');
});

test('every state that the page can light is in its machine', () => {
  for (const name of STANDING_NAMES)
    expect(hasState(machines.leaf, STANDINGS[name].chart)).toBe(true);
  for (const phase of phaseSchema.options)
    expect(hasState(machines.agent, agentStateOf(phase))).toBe(true);
  expect(hasState(machines.group, 'ACTIVE.supervising')).toBe(true);
});

test('carriage returns show in a patch only where they differ', () => {
  const linesOf = (body) =>
    filesOf(withVisibleControls(`diff --git a/a b/a\n@@\n${body}`))[0].lines;
  expect(linesOf('-a\r\n+b\r\n')).toEqual(['@@', '-a', '+b']);
  expect(linesOf('-a\r\n+a\n')).toEqual(['@@', '-a^M', '+a']);
});

test("git's patch is read by file, whatever the names and the lines say", () => {
  const project = new Project({ 'a b/c.txt': '-- one\n', 'old.txt': 'the same\n' });
  project.git('mv', 'old.txt', 'new.txt');
  project.commit({
    'a b/c.txt': 'diff --git a/x b/x\n++ two\u2028diff --git a/y b/y\n',
    'z.bin': '\0\x01',
  });
  const files = filesOf(project.git('diff', '--binary', project.base));
  expect(files.map(({ name, added, removed }) => [name, added, removed])).toEqual([
    ['a b/c.txt', 2, 1],
    ['new.txt', 0, 0],
    ['z.bin', 0, 0],
  ]);
  expect(files[2].lines).toEqual(['new file mode 100644', 'GIT binary patch']);
});
