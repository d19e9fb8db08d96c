import { rmSync } from 'node:fs';
import { join } from 'node:path';

import { expect, test } from 'vitest';

import { foldPlan, newPlanRecord } from '#dist/domain/records/plan.js';
import { reportOf } from '#dist/domain/views/report.js';
import { NO_FENCE } from '#dist/services/journal/journal.js';
import { SqliteJournal } from '#dist/services/journal/sqlite-journal.js';
import { Database } from '#dist/services/sqlite/database.js';

import { NOTE, Project } from '../support/project.js';

/** A need, a group, an unchanged file, one for the second worker, one that fails, and one that waits for it. */
const MIGRATION = {
  'lib/base.js': '',
  'lib/user.js': "require('./base');\n",
  'same.js': '',
  'second.js': '',
  'bad.js': '',
  'waits.js': "require('./bad');\n",
};
const MIGRATING = {
  scope: { include: ['**/*.js'], order: 'dependencies' },
  workers: [
    {
      run: `${NOTE}; case {file} in same*) ;; second*) exit 1;; bad*) echo // BAD >> {file};; *) n=$(wc -l < lib/base.js); echo // $n >> {file};; esac`,
    },
    { run: '[ {file} = second.js ] && echo // second >> {file}' },
  ],
  validations: [
    { run: '! grep BAD *.js' },
    { run: 'test -s {file}', when: 'leaf' },
    { run: 'true', when: 'final' },
  ],
  execution: { fail_fast: false },
};

/** Steps, a fixup, a goal, a group whose leaves need each other, and one that passes only in the end. */
const PORT = {
  'a/base.js': '',
  'a/user.js': "require('./base');\n",
  'b/early.js': '// long '.repeat(999),
  'b/done.js': '// ported\n',
};
const PORTING = {
  scope: {
    include: ['**/*.js'],
    order: 'dependencies',
    outputs: ['{dir}/{stem}.ts'],
    done_when: 'grep -q ported {file}',
  },
  steps: {
    before: 'touch manifest',
    fixup: 'git ls-files "*.ts" > manifest',
    after: 'cp manifest last',
  },
  workers: [
    {
      run: `${NOTE}; { cat {file}; ls a/*.ts | grep -c base; echo // ported; } > "$SCRATCH/$CLEVERAGENTS_SUBPLAN_ID"; [ {file} != b/early.js ] || echo ported > "$SCRATCH/$CLEVERAGENTS_SUBPLAN_ID"; mv "$SCRATCH/$CLEVERAGENTS_SUBPLAN_ID" {output}; rm {file}`,
    },
  ],
  validations: [
    { run: 'ls {files}', when: 'leaf' },
    { run: '[ ! -e a/base.ts -o -e a/user.ts ]', when: 'group' },
    { run: 'test -e manifest && [ ! -e b/early.ts -o -e a/user.ts ]', baseline: 'fail' },
  ],
  execution: { fail_fast: false },
};

async function withJournal(home, work) {
  const database = new Database(join(home, 'journal.db'));
  return work(new SqliteJournal(database)).finally(() => database.close());
}

async function readWhole(project, id, session_id) {
  const [entries, sessionEntries] = await withJournal(project.home, (journal) =>
    Promise.all([journal.read('plan', id, 0), journal.read('session', session_id, 0)]),
  );
  const summary = { id: session_id, state: 'ACTIVE', implicit: true };
  const session = {
    kind: 'session',
    id: session_id,
    entries: sessionEntries.slice(0, 1),
    summary,
  };
  return { entries, session };
}

/** Stores the first facts of a plan in a new home, as a host that died there would have left them. */
function storeCut(home, id, entries, session) {
  const record = newPlanRecord(id, entries[0]);
  for (const entry of entries.slice(1)) foldPlan(record, entry);
  return withJournal(home, async (journal) => {
    await journal.append(session, 0, NO_FENCE);
    await journal.append({ kind: 'plan', id, entries, summary: reportOf(record) }, 0, NO_FENCE);
    return record;
  });
}

const shapeOf = ({ id, state, outcome, files, children }) => ({
  id,
  state,
  outcome,
  files,
  children: children.map(shapeOf),
});

/** Resumes a plan from each of its facts, from the first of `firstType` on. Resolves to the number of cuts. */
async function resumeAfterEach(project, whole, firstType) {
  const { id, session_id, result_commit, outcome } = whole;
  const [finalFiles, finalTree] = [
    project.git('rev-parse', 'HEAD^{tree}'),
    shapeOf(await project.runtime.plans.tree(id)),
  ];

  const { entries, session } = await readWhole(project, id, session_id);
  const intended = entries.find(({ fact }) => fact.type === 'APPLY_INTENDED').seq;
  // Between the intent and its completion, the branch may or may not have moved.
  const start = entries.findIndex(({ fact }) => fact.type === firstType);
  const cuts = entries
    .slice(start)
    .flatMap(({ seq }) => [
      ...(seq <= intended ? [{ seq, tip: project.base }] : []),
      ...(seq >= intended ? [{ seq, tip: result_commit }] : []),
    ]);

  for (const [index, { seq, tip }] of cuts.entries()) {
    const [home, where] = [
      join(project.scratch, `home-${index}`),
      `cut after ${seq}, ${entries[seq - 1].fact.type}`,
    ];
    project.git('reset', '--quiet', '--hard', tip);
    rmSync(join(project.scratch, 'ran'), { force: true });
    const { tree } = await storeCut(home, id, entries.slice(0, seq), session);
    const finished = tree
      .leavesWhere((status) => !['queued', 'running'].includes(status))
      .flatMap(({ files }) => files);

    project.openScratch(home);
    const runtime = project.newRuntime({ home });
    expect(await runtime.plans.resume(id), where).toMatchObject({
      outcome,
      files: whole.files,
    });
    expect(shapeOf(await runtime.plans.tree(id)), where).toEqual(finalTree);
    expect(project.git('rev-parse', 'HEAD^{tree}', 'HEAD~'), where).toBe(
      `${finalFiles}\n${project.base}`,
    );
    expect(project.git('status', '--porcelain'), where).toBe('');
    expect(
      project.ran.filter((file) => finished.includes(file)),
      where,
    ).toEqual([]);
    await runtime.close();
  }
  return cuts.length;
}

test.each([
  [
    'migration',
    MIGRATION,
    MIGRATING,
    'partial',
    { changed: 3, unchanged: 1, failed: 1, pending: 1 },
  ],
  ['port', PORT, PORTING, 'applied', { changed: 3, unchanged: 1 }],
])(
  'a %s whose journal is cut after any fact resumes to the same tree, and repeats no finished leaf',
  { timeout: 600_000 },
  async (_, files, settings, outcome, counts) => {
    const project = new Project(files);
    const whole = await project.runtime.plans.run('Goal', { settings });
    expect(whole).toMatchObject({ outcome, files: counts });
    expect(await resumeAfterEach(project, whole, 'PLAN_CREATED')).toBeGreaterThan(50);
  },
);

test('so does a correction, with a leaf that it keeps and one that needs the corrected work', async () => {
  const project = new Project({ 'base.js': '', 'user.js': "require('./base');\n", 'other.js': '' });
  const adding = (word) => [{ run: `${NOTE}; echo // ${word} >> {file}` }];
  const { plans } = project.runtime;
  const { id } = await plans.run('Goal', {
    settings: {
      scope: { include: ['*.js'], order: 'dependencies' },
      workers: adding('old'),
      validations: [
        { run: '! grep -q old user.js || test -s base.js' },
        { run: '! grep old base.js', when: 'final' },
      ],
    },
  });
  const whole = await plans.correct(id, 'base.js', { settings: { workers: adding('new') } });
  expect([whole.outcome, project.ran]).toEqual([
    'applied',
    ['base.js', 'base.js', 'other.js', 'user.js'],
  ]);
  expect(await resumeAfterEach(project, whole, 'CORRECTION_APPLIED')).toBeGreaterThan(15);
});

test.each([
  ['has not moved the branch', false],
  ['has moved it', true],
])('a correction is made though a killed Apply %s', async (_, hasMoved) => {
  const project = new Project({ 'a.js': '' });
  const settingsOf = (word) => ({ workers: [{ run: `echo ${word} >> {file}` }] });
  const { id, session_id } = await project.runtime.plans.run('Goal', {
    settings: settingsOf('old'),
  });
  const { entries, session } = await readWhole(project, id, session_id);
  const home = join(project.scratch, 'cut');
  const { seq } = entries.find(({ fact }) => fact.type === 'APPLY_INTENDED');
  await storeCut(home, id, entries.slice(0, seq), session);
  if (!hasMoved) project.git('reset', '--quiet', '--hard', project.base);

  const plan = await project
    .newRuntime({ home })
    .plans.correct(id, 'a.js', { settings: settingsOf('new') });
  expect([plan.outcome, plan.follows, project.read('a.js')]).toEqual([
    'applied',
    hasMoved ? id : null,
    'new\n',
  ]);
});
