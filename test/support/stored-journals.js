// A release's journal is stored as two texts: the SQL that makes it, and a `git fast-export` of its
// repository. Words between @ signs stand for what differs from machine to machine.
import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';

import { DatabaseSync } from '@photostructure/sqlite';
import { expect } from 'vitest';

import { EDIT, GATE, NOTE, numbered, Project, until } from './project.js';
import { addModel, calls, inTurn, write } from './scripted.js';

const FOLDER = join(import.meta.dirname, '../fixtures/journals');
const PRAGMAS = ['auto_vacuum', 'user_version', 'journal_mode'];

export const storedReleases = () => fs.readdirSync(FOLDER);

/** The longer comes first, since one holds the other. */
const placesOf = ({ root, scratch }, modelUrl) => ({
  '@REPOSITORY@': root,
  '@SCRATCH@': scratch,
  '@MODEL@': modelUrl,
});

/**
 * Resolves to a project with that release's journal and repository, and to its plans' ids by their
 * goals. `model` is the script for the model that one of them uses.
 */
export async function restore(release, model) {
  const project = new Project(null);
  const server = model && (await addModel(project, model));
  const read = (name) => fs.readFileSync(join(FOLDER, release, name), 'utf8');
  const { root: cwd, env } = project;
  execFileSync('git', ['fast-import', '--quiet'], { cwd, env, input: read('repository.txt') });
  project.git('reset', '--quiet', '--hard');
  project.base = project.head;

  const places = placesOf(project, server?.url ?? 'http://model.invalid');
  const sql = read('journal.sql').replace(/@[A-Z]+@/g, (word) => places[word] ?? word);
  const database = new DatabaseSync(join(project.home, 'journal.db'));
  database.exec(sql);
  database.close();
  // To ask the database would keep it open until the statement is collected.
  const plans = [
    ...sql.matchAll(/^INSERT INTO streams VALUES \('(\w+)', 'plan'.*?"goal":"(\w+)"/gm),
  ];
  const times = [...sql.matchAll(/^INSERT INTO facts VALUES \('\w+', \d+, (\d+)/gm)];
  return {
    project,
    server,
    ids: Object.fromEntries(plans.map(([, id, goal]) => [goal, id])),
    lastMs: Math.max(...times.map(([, timeMs]) => timeMs)),
  };
}

/** Runs a plan of each kind with the real command, and stores what they leave as `release`. */
export async function store(release) {
  const goals = ['applied', 'ready', 'asking', 'killed', 'thinking'];
  const project = new Project(Object.assign({}, ...goals.map((goal) => numbered(2, `${goal}/`))));
  const forever = () => new Promise(() => {});
  const server = await addModel(project, inTurn(calls(write('thinking/f0.txt')), forever));
  const run = (goal, ...args) =>
    project.start('run', goal, '--files', `${goal}/*`, '--parallel', '1', ...args, { env: {} });
  const kill = ({ child, done }) => (child.kill('SIGKILL'), done);

  const checked = ['--command', `${NOTE}; ${EDIT}; echo done`, '--validate', 'echo passed'];
  expect((await run('applied', ...checked).done).code).toBe(0);
  expect((await run('ready', ...checked, '--no-apply').done).code).toBe(0);
  expect((await run('asking', ...checked, '--profile', 'manual').done).code).toBe(4);
  const half = run(
    'killed',
    '--command',
    `${NOTE}; [ {file} = killed/f0.txt ] || ${GATE}; ${EDIT}`,
  );
  await until(() => project.ran.includes('killed/f1.txt'));
  await kill(half);
  const agent = run(
    ...['thinking', '--model', 'local', '--profile', 'auto'],
    ...['--set', 'scope.files_per_leaf=2', '--set', 'reflection.rounds=0'],
  );
  await until(() => server.requests.length === 2);
  await kill(agent);

  let sql = dump(join(project.home, 'journal.db'));
  for (const [word, place] of Object.entries(placesOf(project, server.url)))
    sql = sql.replaceAll(place, word);
  sql = sql.replaceAll(`"machine":${JSON.stringify(hostname())}`, '"machine":"elsewhere"');
  const repository = execFileSync('git', ['fast-export', '--all'], { cwd: project.root });
  fs.mkdirSync(join(FOLDER, release));
  fs.writeFileSync(join(FOLDER, release, 'journal.sql'), sql);
  fs.writeFileSync(join(FOLDER, release, 'repository.txt'), repository);

  const refsOf = (one) => one.git('for-each-ref');
  expect(refsOf((await restore(release)).project)).toBe(refsOf(project));
}

/** With its tables and its version, so that a later release's migrations run on it. */
function dump(path) {
  const database = new DatabaseSync(path);
  const all = (sql) => database.prepare(sql).all();
  const tables = all(
    "SELECT name, sql FROM sqlite_schema WHERE sql NOT NULL AND name NOT LIKE 'sqlite%'",
  );
  const lines = [
    ...PRAGMAS.map((name) => `PRAGMA ${name} = ${all(`PRAGMA ${name}`)[0][name]}`),
    'BEGIN',
    ...tables.flatMap(({ name, sql }) => [
      sql,
      ...(sql.startsWith('CREATE TABLE') ? all(`SELECT * FROM ${name}`) : []).map(
        (row) => `INSERT INTO ${name} VALUES (${Object.values(row).map(literal).join(', ')})`,
      ),
    ]),
    'COMMIT',
  ];
  database.close();
  return lines.map((line) => `${line};\n`).join('');
}

function literal(value) {
  if (value instanceof Uint8Array) return `CAST(${literal(Buffer.from(value).toString())} AS BLOB)`;
  return typeof value === 'string' ? `'${value.replaceAll("'", "''")}'` : String(value);
}
