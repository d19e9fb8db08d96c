import { createHash } from 'node:crypto';
import * as fs from 'node:fs';
import { join } from 'node:path';

import { DatabaseSync } from '@photostructure/sqlite';
import { describe, expect, test } from 'vitest';

import { ClusterProject, hasNats, storedIn } from '../support/cluster.js';
import { collect, EDIT, numbered } from '../support/project.js';
import { restore, storedReleases } from '../support/stored-journals.js';

const PAGE_BYTES = 4096;
const FRAME_BYTES = PAGE_BYTES + 24;
const DAMAGED = { message: /journal\.db is damaged: \w/, hint: /left as it is.*backup/ };
const NEWER = { message: /written by a newer release/, hint: /Upgrade/ };

const settings = { scope: { include: ['ready/*'] }, workers: [{ run: EDIT }] };
/** These two read only the plans' cached reports. */
const LISTING = {
  list: ({ plans }) => plans.list(),
  show: ({ plans }, id) => plans.show(id),
};
const READING = {
  tree: ({ plans }, id) => plans.tree(id),
  diff: ({ plans }, id) => plans.diff(id),
  events: ({ events }, id) => collect(events.subscribe(id, { signal: AbortSignal.abort() })),
};
const WRITING = {
  resume: ({ plans }, id) => plans.resume(id),
  apply: ({ plans }, id) => plans.apply(id),
  cancel: ({ plans }, id) => plans.cancel(id),
  prune: ({ plans }) => plans.prune(),
  async doctor(runtime) {
    const { status, detail, hint } = (await runtime.doctor()).find(
      ({ name }) => name === 'journal',
    );
    if (status === 'failed')
      throw Object.assign(new Error(detail), { code: 'journal_failed', hint });
  },
};
const STARTING = {
  run: ({ plans }) => plans.run('Another', { settings }),
  session: ({ sessions }) => sessions.start(),
};
const ON_THE_PLAN = { ...READING, ...WRITING };
const ALL = { ...LISTING, ...ON_THE_PLAN, ...STARTING };

/** The files of a journal that has a plan of each kind. `id` is of one that is ready to apply. */
async function journalFiles() {
  const { project, ids } = await restore(storedReleases().at(-1));
  const path = join(project.home, 'journal.db');
  const log = `${path}-wal`;
  const connected = (work) => {
    const database = new DatabaseSync(path);
    try {
      return work(database);
    } finally {
      database.close();
    }
  };
  const bytesOf = (file) => (fs.existsSync(file) ? fs.readFileSync(file) : Buffer.alloc(0));
  const overwrite = (file, at, length) =>
    fs.writeFileSync(file, bytesOf(file).fill('garbage ', at, at + length));
  return {
    ...{ project, id: ids.ready, path, log, overwrite },
    sql: (sql) => connected((database) => database.exec(sql.replaceAll(':plan', `'${ids.ready}'`))),
    overwriteTable(name) {
      const sql = `SELECT rootpage FROM sqlite_schema WHERE name = '${name}'`;
      // A connection that has prepared a statement stays open until that is collected.
      fs.copyFileSync(path, `${project.scratch}/copy.db`);
      const copy = new DatabaseSync(`${project.scratch}/copy.db`);
      const { rootpage } = copy.prepare(sql).get();
      copy.close();
      overwrite(path, (rootpage - 1) * PAGE_BYTES, PAGE_BYTES);
    },
    /** Leaves the files as a kill after these transactions would. By default each is one frame. */
    crash(...transactions) {
      const renewals = [1, 2, 3, 4].map((n) => `UPDATE sqlite_sequence SET seq = ${n + 1}`);
      connected((database) => database.exec("INSERT INTO commands VALUES (1, '', '{}')"));
      const left = connected((database) => {
        for (const sql of [...transactions, ...renewals]) database.exec(sql);
        return [path, log].map((file) => [file, bytesOf(file)]);
      });
      for (const [file, bytes] of left) fs.writeFileSync(file, bytes);
    },
    digests: () =>
      [path, log].map((file) => createHash('sha1').update(bytesOf(file)).digest('hex')),
  };
}

async function expectRefused(project, id, operations, { message, hint }) {
  for (const [name, operation] of Object.entries(operations)) {
    const { runtime } = project;
    const error = await operation(runtime, id).then(
      () => 'no error',
      (thrown) => thrown,
    );
    await runtime.close();
    expect(error, name).toMatchObject({
      code: 'journal_failed',
      message: expect.stringMatching(message),
      hint: expect.stringMatching(hint),
    });
  }
}

const LOGS_LEFT_TO_SQLITE = /log and a ga|in its log/;
const fact = (change) => `UPDATE facts SET ${change} WHERE stream = :plan AND seq = 3`;

test.each([
  ['a garbage header', ALL, DAMAGED, (it) => it.overwrite(it.path, 0, 100)],
  ['half of the file', ALL, DAMAGED, (it) => fs.truncateSync(it.path, 8 * PAGE_BYTES + 9)],
  ['an empty file', ALL, DAMAGED, (it) => fs.truncateSync(it.path)],
  ['tables and no version', ALL, DAMAGED, (it) => it.sql('PRAGMA user_version = 0')],
  ['a bad page of plans', ALL, DAMAGED, (it) => it.overwriteTable('streams')],
  [
    'a bad page of facts',
    { ...ON_THE_PLAN, ...STARTING },
    DAMAGED,
    (it) => it.overwriteTable('facts'),
  ],
  [
    'a bad page of outputs',
    { ...WRITING, ...STARTING },
    DAMAGED,
    (it) => it.overwriteTable('bodies'),
  ],
  [
    'a report that is no JSON',
    { ...LISTING, ...ON_THE_PLAN },
    DAMAGED,
    (it) => it.sql("UPDATE streams SET summary = '{' WHERE id = :plan"),
  ],
  ['a fact that is no JSON', ON_THE_PLAN, DAMAGED, (it) => it.sql(fact(`fact = '{"ty'`))],
  ['a bad fact', ON_THE_PLAN, DAMAGED, (it) => it.sql(fact(`fact = '{"type":"NOTICE"}'`))],
  [
    'a gap',
    ON_THE_PLAN,
    DAMAGED,
    (it) => it.sql('DELETE FROM facts WHERE stream = :plan AND seq = 3'),
  ],
  [
    'a lost end',
    ON_THE_PLAN,
    DAMAGED,
    (it) => it.sql('DELETE FROM facts WHERE stream = :plan AND seq > 3'),
  ],
  ['a log with a garbage header', ALL, DAMAGED, (it) => (it.crash(), it.overwrite(it.log, 8, 8))],
  ['a log with a bad frame', ALL, DAMAGED, (it) => (it.crash(), it.overwrite(it.log, 999, 8))],
  [
    'a log with a lost frame',
    ALL,
    DAMAGED,
    (it) => (it.crash(), it.overwrite(it.log, 32, FRAME_BYTES)),
  ],
  ['a log and an empty file', ALL, DAMAGED, (it) => (it.crash(), fs.truncateSync(it.path))],
  ['a log and no file', ALL, DAMAGED, (it) => (it.crash(), fs.rmSync(it.path))],
  ['a log and a garbage header', ALL, DAMAGED, (it) => (it.crash(), it.overwrite(it.path, 0, 100))],
  ['a log and a gap', ON_THE_PLAN, DAMAGED, (it) => it.crash('DELETE FROM facts WHERE seq = 3')],
  [
    'a newer version',
    ALL,
    NEWER,
    (it) => it.sql('PRAGMA journal_mode = DELETE; PRAGMA user_version = 99'),
  ],
  ['a newer version in its log', ALL, NEWER, (it) => it.crash('PRAGMA user_version = 99')],
  ['a newer fact', ON_THE_PLAN, NEWER, (it) => it.sql(fact('version = 99'))],
  ['an unknown fact', ON_THE_PLAN, NEWER, (it) => it.sql(fact(`fact = '{"type":"PLAN_FORKED"}'`))],
])(
  'a journal with %s is refused, and keeps every byte',
  async (name, operations, problem, damage) => {
    const files = await journalFiles();
    const { project, id } = files;
    damage(files);
    const before = [files.digests(), project.git('for-each-ref')];
    // Only the end of a process is sure to close the file, which is when SQLite takes in a log.
    if (LOGS_LEFT_TO_SQLITE.test(name)) {
      const env = { NODE_V8_COVERAGE: undefined };
      expect((await project.agents('plan', 'resume', id, { env })).stderr).toMatch(problem.message);
    }
    await expectRefused(project, id, operations, problem);
    expect([files.digests(), project.git('for-each-ref')]).toEqual(before);
  },
);

test('the command says so, and starts anew once the files are moved away', async () => {
  const { project, path } = await journalFiles();
  fs.truncateSync(path);
  expect(await project.agents('plan', 'list')).toMatchObject({
    code: 1,
    stdout: '',
    stderr: expect.stringMatching(/^error: The journal .* is damaged: .*\n.*move them all/),
  });
  await expect(project.runtime.plans.list()).rejects.toThrow('damaged');
  fs.renameSync(path, `${path}.damaged`);
  expect(await project.runtime.plans.list()).toEqual([]);
});

test.each([
  ['is whole', () => {}],
  ['ends in the middle of a frame', ({ log }) => fs.truncateSync(log, 3 * FRAME_BYTES + 99)],
  ['has a torn last frame', ({ log, overwrite }) => overwrite(log, 3 * FRAME_BYTES + 99, 8)],
])('a log that %s is what a crash leaves, and no damage', async (_, tear) => {
  const files = await journalFiles();
  files.crash();
  tear(files);
  expect((await files.project.runtime.plans.cancel(files.id)).outcome).toBe('cancelled');
});

test('a process stops writing once a newer release has come to its journal', async () => {
  const { project, id, sql } = await journalFiles();
  await project.runtime.sessions.start();
  sql('PRAGMA user_version = 99');
  await expect(project.runtime.plans.cancel(id)).rejects.toThrow(NEWER.message);
});

describe.runIf(hasNats)('on NATS', () => {
  const batchOf = (version, fact) => ({
    ...{ version, nonce: '', seq: 2, fence: 0, born: 1 },
    facts: [[5, fact]],
  });

  test.each([
    ['a newer batch', NEWER, batchOf(2, {})],
    ['an unknown fact', NEWER, batchOf(1, { type: 'PLAN_FORKED', data: {} })],
    ['a bad fact', { ...DAMAGED, message: /Fact 2 .* is damaged/ }, batchOf(1, { type: 'NOTICE' })],
  ])('a plan with %s is refused, and gets no message', async (_, problem, batch) => {
    const project = await ClusterProject.open(numbered(1), { nodes: 0 });
    const plan = await project.runtime.plans.create('Goal');
    const client = await project.client();
    const message = JSON.stringify({ ...batch, summary: { fields: plan } });
    await client.request(`agents.journal.plan.${plan.id}`, message);
    const stored = async () => (await storedIn(client, 'AGENTS_JOURNAL')).map(({ data }) => data);
    const before = await stored();
    await expectRefused(project, plan.id, ON_THE_PLAN, problem);
    expect(await stored()).toEqual(before);
  });
});
