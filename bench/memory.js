// Times searches of memory, and measures recall on real errors: node bench/memory.js [ENTRIES]
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

import { DatabaseSync } from '@photostructure/sqlite';
import ts from 'typescript';

import { Memory } from '#dist/actors/memory/memory.js';
import { entriesFor } from '#dist/actors/memory/recalling.js';
import { chunk, groupBy } from '#dist/domain/collections.js';
import { errorsIn } from '#dist/domain/memory/errors.js';
import { withinBudget } from '#dist/domain/memory/recall.js';
import { SqliteMemory } from '#dist/services/memory/sqlite-memory.js';

import { askAll, CANDIDATES, ERRORS, FIXES, fixFor, shareOf } from './memory/recall.js';
import { seeded } from './support/random.js';
import { machineLine, median, rounded, tableOf } from './support/table.js';

const ENTRIES = Number(process.argv[2] ?? 100_000);
const TARGET_MS = 5;

const random = seeded(1);
const oneOf = (items) => items[Math.floor(random() * items.length)];
/** A few names are common and most are rare, as in code. */
const someName = () => `n${Math.floor(50_000 ** random()).toString(36)}`;

const real = ERRORS.flatMap(({ outputs }) => outputs.flatMap(errorsIn));
const messages = Object.values(ts.Diagnostics).filter(
  ({ category, code }) =>
    category === ts.DiagnosticCategory.Error && !real.some((error) => error.includes(`TS${code}:`)),
);

/** What else is in memory. Both are made up, from real messages. */
const FILLINGS = {
  // No label fits these, so they show how well the right entry stands out.
  'other errors of tsc': () => {
    const { code, message } = oneOf(messages);
    return `error TS${code}: ${message.replace(/\{\d+\}/g, someName)}`;
  },
  // Each word of a question is then in many entries, which is the slow case.
  'the same errors, with other names': () =>
    `${oneOf(real).replace(/(?<=['"`‘])\w+(?=['"`’])/g, someName)} ${someName()}`,
};

async function timesOf(search) {
  const times = [];
  for (const text of real) {
    const startMs = performance.now();
    await search(text);
    times.push(performance.now() - startMs);
  }
  return times.sort((a, b) => a - b);
}

/** What one would write first: any word of the question, ranked by BM25. */
async function plainTimes(path, entries) {
  const database = new DatabaseSync(path);
  database.exec('CREATE VIRTUAL TABLE plain USING fts5 (cue); BEGIN');
  const insert = database.prepare('INSERT INTO plain VALUES (?)');
  for (const { cue } of entries) insert.run(cue);
  database.exec('COMMIT');
  const select = database.prepare('SELECT cue FROM plain(?) ORDER BY rank LIMIT ?');
  const anyWord = (text) =>
    text
      .match(/\w+/g)
      .map((word) => `"${word}"`)
      .join(' OR ');
  return timesOf((text) => select.all(anyWord(text), CANDIDATES)).finally(() => database.close());
}

function recallRow(name, outcomes) {
  const percent = (test) => `${(100 * shareOf(outcomes, test)).toFixed(1)}%`;
  return {
    questions: `${name} (${outcomes.length})`,
    'recall@1': percent(({ rank }) => rank === 1),
    'recall@5': percent(({ rank }) => rank <= 5),
    'right fix shown': percent(({ shown }) => shown === 'right'),
    'only a wrong one': percent(({ shown }) => shown === 'wrong'),
  };
}

const folder = fs.mkdtempSync(join(tmpdir(), 'agents-bench-'));
const memory = new SqliteMemory(join(folder, 'memory.db'));
const scopeOf = (project) => ({ user: 'local', project });
try {
  // They go in first, since a tie goes to the newer entry.
  for (const project of ['alone', 'other errors of tsc']) await memory.put(scopeOf(project), FIXES);
  const speeds = [];
  for (const [name, make] of Object.entries(FILLINGS)) {
    const entries = Array.from({ length: ENTRIES }, (_, at) => fixFor(make(), `plan ${at}`));
    for (const some of chunk(entries, 5000)) await memory.put(scopeOf(name), some);
    const own = await timesOf((text) =>
      memory.search(scopeOf(name), { kind: 'episodic', text, limit: CANDIDATES }),
    );
    const task = {
      isAtStart: true,
      goal: 'Mend it',
      leaf: null,
      sessionId: '',
      admits: () => true,
    };
    const whole = await timesOf(async (error) =>
      withinBudget(
        await entriesFor(new Memory(memory, scopeOf(name)), { ...task, errors: [error] }),
        1500,
      ),
    );
    const plain = median(await plainTimes(join(folder, `${speeds.length}.db`), entries));
    const isMet = median(whole) < TARGET_MS;
    if (!isMet) process.exitCode = 1;
    speeds.push({
      [`${rounded(ENTRIES)} entries`]: name,
      search: `${rounded(median(own))} ms`,
      p95: `${rounded(own[Math.floor(own.length * 0.95)])} ms`,
      'a whole recall': `${rounded(median(whole))} ms`,
      'plain FTS5': `${rounded(plain)} ms`,
      ratio: rounded(plain / median(own)),
      [`under ${TARGET_MS} ms`]: isMet ? 'yes' : '**no**',
    });
  }
  const alone = await askAll(memory, scopeOf('alone'));
  const among = await askAll(memory, scopeOf('other errors of tsc'));
  const recalls = [
    recallRow('all, with no other entry', alone),
    recallRow('all, among the other errors of tsc', among),
    ...Array.from(
      groupBy(among, ({ tool }) => tool),
      ([tool, own]) => recallRow(`of those, ${tool}`, own),
    ),
  ];
  console.log(`${tableOf(speeds)}\n\n${tableOf(recalls)}\n`);
  console.log(`The ${ERRORS.length} labels are model-labelled. ${machineLine()}`);
} finally {
  await memory.close();
  fs.rmSync(folder, { recursive: true });
}
