// The numbers are read from docs/limits.md, and each is tried on the product.
import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';

import fc from 'fast-check';
import picomatch from 'picomatch';
import { expect, test } from 'vitest';

import { correctionOf } from '#dist/domain/correction/asking.js';
import { matchGlobs } from '#dist/domain/scope.js';
import { MAX_BODY_BYTES, MAX_NESTING_LEVELS } from '#dist/server/limits.js';
import { readEnvFiles } from '#dist/services/config/env-files.js';
import { Tokens } from '#dist/services/config/tokens.js';
import { MAX_SCANNED_BYTES } from '#dist/services/imports/text.js';

import { Project } from '../support/project.js';

const read = (path) => fs.readFileSync(new URL(`../../${path}`, import.meta.url), 'utf8');
const UNITS = { KiB: 2 ** 10, MiB: 2 ** 20 };
const STATED = new Map(
  [...read('docs/limits.md').matchAll(/^\| (.+?) +\| ([\d,]+) ?(\w*) +\|/gm)].map(
    ([, input, amount, unit]) => [input, Number(amount.replaceAll(',', '')) * (UNITS[unit] ?? 1)],
  ),
);

const x = (length) => 'x'.repeat(length);
const nested = (levels) => JSON.parse('['.repeat(levels) + ']'.repeat(levels));
const WORKERS = { workers: [{ run: 'true' }] };
const preview = ({ runtime }, settings) =>
  runtime.plans.dryRun('Goal', { settings: { ...WORKERS, ...settings } });

/** A file that takes no room, and that would be refused for its NULs if it were read. */
function hollow(project, path, bytes) {
  project.write({ [path]: '' });
  fs.truncateSync(project.path(path), bytes);
  return project.runtime;
}

/** How to give an input of a size, and what is said if that is too much. */
const REFUSED = {
  'A config file': [(p, n) => hollow(p, '.cleveragents/config.toml', n).config.show(), /limit/],
  'An action': [(p, n) => hollow(p, '.cleveragents/actions/a.toml', n).actions.show('a'), /limit/],
  'A profile': [(p, n) => hollow(p, '.cleveragents/profiles/a.toml', n).profiles.list(), /limit/],
  'A guide': [
    (p, n) => {
      p.write({ guide: x(n), '.cleveragents/actions/a.toml': 'action.guide = "guide"' });
      return p.runtime.plans.create('Goal', { action: 'a' });
    },
    /limit/,
  ],
  'A task list': [
    (p, n) => hollow(p, 'tasks', n) && preview(p, { scope: { tasks: 'tasks' } }),
    /limit/,
  ],
  "A task's prompt": [
    (p, n) => {
      p.write({ tasks: JSON.stringify({ id: 'a', prompt: x(n) }) });
      return preview(p, { scope: { tasks: 'tasks' } });
    },
    /"prompt".*Too big/,
  ],
  'A token file': [(p, n) => hollow(p, 'token', n) && new Tokens(p.root, {}).findOwn(), /limit/],
  'A goal': [(p, n) => p.runtime.plans.create(x(n)), /over 32 KiB/],
  "All of a plan's options": [
    (p, n) => {
      const settings = (text) => ({ strategy: { model: text } });
      const filler = x(n - JSON.stringify(settings('')).length);
      return p.runtime.plans.create('Goal', { settings: settings(filler), action: 'missing' });
    },
    /limit/,
  ],
  'A glob': [(p, n) => preview(p, { scope: { protect: [x(n)] } }), /limit/],
  'A command': [(p, n) => preview(p, { steps: { after: x(n) } }), /limit/],
  'A name': [(p, n) => p.runtime.actions.create(x(n)), /cannot be the name/],
  '`--parallel`': [(p, n) => preview(p, { execution: { max_parallel_subplans: n } }), /Too big/],
  'A time-out': [(p, n) => preview(p, { execution: { subplan_timeout_seconds: n } }), /Too big/],
  "A correction's guidance": [
    async (_, n) => correctionOf({}, {}, { mode: 'append', guidance: x(n), settings: {} }),
    /guidance/,
  ],
  'The reason for a rejection': [(p, n) => p.runtime.plans.reject('a', 'b', x(n)), /reason/],
  "An event's type": [(p, n) => p.runtime.events.publish('a', x(n)), /event type/],
  "An event's data": [(p, n) => p.runtime.events.publish('a', 'A', x(n - 2)), /limit/],
  "The nesting of an event's data": [
    (p, n) => p.runtime.events.publish('a', 'A', nested(n)),
    /nested/,
  ],
  'A fact for memory': [(p, n) => p.runtime.memory.add(x(n)), /up to/],
  'The globs of a fact': [
    (p, n) => p.runtime.memory.add('A fact', { paths: Array(n).fill('a') }),
    /Too big/,
  ],
  'A search of memory': [(p, n) => p.runtime.memory.search(x(n)), /up to/],
};

/** Where the input would cost too much, or takes a server: the constant that other tests exercise. */
const SOURCE = fs
  .readdirSync(new URL('../../src', import.meta.url), { recursive: true })
  .flatMap((path) => (path.endsWith('.ts') ? read(`src/${path}`) : []))
  .join('');
const constant = (name) =>
  Number(new RegExp(`const ${name} = ([\\d_]+);`).exec(SOURCE)?.[1].replaceAll('_', ''));
const CONSTANTS = {
  '`compile_commands.json`': constant('MAX_DATABASE_MIB') * UNITS.MiB,
  'The output of `--select`': constant('MAX_ANSWER_MIB') * UNITS.MiB,
  'Packages for a VM': constant('MAX_PACKAGES'),
  "A request's body": MAX_BODY_BYTES,
  'The nesting of a body': MAX_NESTING_LEVELS,
  'A message to `agents mcp`': MAX_BODY_BYTES,
  '`AGENTS.md`': constant('MAX_CONVENTIONS_CHARS'),
  'A source file, for its imports': MAX_SCANNED_BYTES,
};
const ENV_FILE = 'A `.env` file';

test('the page has the limits that are tested here, and no other', () => {
  const tested = [...Object.keys(REFUSED), ...Object.keys(CONSTANTS), ENV_FILE];
  expect([...STATED.keys()].sort()).toEqual(tested.sort());
  expect(Object.fromEntries(STATED)).toMatchObject(CONSTANTS);
});

test.each(Object.entries(REFUSED))('%s is refused just past its limit', async (input, row) => {
  const [project, [give, refusal]] = [new Project(), row];
  await expect(give(project, STATED.get(input) + 1)).rejects.toMatchObject({
    code: 'bad_input',
    message: expect.stringMatching(refusal),
  });
  const fault = await give(project, STATED.get(input)).then(
    () => '',
    ({ message }) => message,
  );
  expect(fault).not.toMatch(refusal);
});

test('a .env file past its limit is passed over', async () => {
  const project = new Project(null);
  const padded = (bytes) => 'KEY=value\n#'.padEnd(bytes, 'x');
  const limit = STATED.get(ENV_FILE);
  project.write({ '.env.a': padded(limit), '.env.b': padded(limit + 1) });
  expect(await readEnvFiles(project.root, [])).toEqual([{ KEY: 'value' }, {}]);
});

test.each([
  ['a pipe', (path) => execFileSync('mkfifo', [path])],
  ['a device', (path) => fs.symlinkSync('/dev/zero', path)],
  ['a folder', (path) => fs.mkdirSync(path)],
])('%s in the place of a file is refused unopened', async (_, make) => {
  const project = new Project();
  const { runtime } = project;
  project.write({ '.cleveragents/actions/guided.toml': 'action.guide = "guide"' });
  const readers = {
    guide: () => runtime.plans.create('Goal', { action: 'guided' }),
    tasks: () => preview(project, { scope: { tasks: 'tasks' } }),
    token: () => new Tokens(project.root, {}).findOwn(),
    '.cleveragents/actions/a.toml': () => runtime.actions.list(),
    '.cleveragents/config.toml': () => runtime.config.set('scope.order', 'none'),
  };
  for (const [path, use] of Object.entries(readers)) {
    make(project.path(path));
    await expect(use()).rejects.toThrow(`${project.path(path)}: it is not a regular file`);
  }
  make(project.path('.env'));
  expect(await readEnvFiles(project.root, [])).toEqual([{}]);
  expect(await project.newRuntime().plans.list()).toEqual([]);
});

test('what could not be stored or run is refused by name', async () => {
  const project = new Project();
  const circle = {};
  circle.self = circle;
  await expect(project.runtime.events.publish('a', 'A', circle)).rejects.toThrow('nested');
  await expect(preview(project, { steps: { after: 'a\0b' } })).rejects.toThrow('holds a NUL');
  const description = x(STATED.get('An action'));
  await expect(project.runtime.actions.create('a', { description })).rejects.toThrow('limit');
  expect(await project.runtime.actions.list()).toEqual([]);
});

test('an error quotes only the start of a huge key or line', async () => {
  const project = new Project(null);
  for (const text of [`${x(500_000)} = 1`, `a = ${x(500_000)}`]) {
    project.write({ '.cleveragents/config.toml': text });
    const { message } = await project.runtime.config.show().catch((error) => error);
    expect(message.length).toBeLessThan(1000);
  }
});

test('a long glob matches, also where its other Unicode form would be too long', () => {
  const names = Array.from({ length: 3000 }, (_, n) => `${'é'.repeat(10)}${n}.js`);
  expect([names[2999], 'other.js'].map(matchGlobs([`{${names}}`]))).toEqual([true, false]);
});

test('globs that are looked up by their folders match what each would alone', () => {
  const joined = (...parts) =>
    fc.array(fc.constantFrom(...parts), { minLength: 1, maxLength: 6 }).map((all) => all.join(''));
  const glob = joined('a', 'b', '/', '/', '.', '*', '**', '?', '{a,b/a}', '[ab]', '(a)', '|', '+');
  const path = joined('a', 'b', 'a/', 'b/', '.a/', '+').filter((one) => !one.endsWith('/'));
  const isPlain = (one) => !/^\.?(\/|$)|\/$/.test(one);
  const alone = (one, path) =>
    [one, ...(one.includes('*') ? [] : [`${one}/**`])].some(
      (form) => form === path || picomatch.makeRe(form, { dot: true }).test(path),
    );
  fc.assert(
    fc.property(glob.filter(isPlain), fc.array(path, { minLength: 10 }), (one, paths) => {
      expect(paths.filter(matchGlobs([one]))).toEqual(paths.filter((path) => alone(one, path)));
    }),
    { seed: 1, numRuns: 600 },
  );
});
