import { readFileSync } from 'node:fs';

import { expect, test } from 'vitest';

import { shortcutFor } from '#dist/cli/shortcut.js';

import { AGENTS as BUNDLE } from '../../examples/case.js';
import { AGENTS, EDIT, Project } from '../support/project.js';

/** The packages and the files of `dist/` that a command imports. */
async function importsOf(project, program, ...args) {
  const [log, register] = [`${project.scratch}/imports`, `${project.scratch}/register.mjs`];
  project.write({
    '../imports': '',
    '../hooks.mjs': `import { appendFileSync } from 'node:fs';
      export function load(url, context, next) {
        appendFileSync(${JSON.stringify(log)}, url + '\\n');
        return next(url, context);
      }`,
    '../register.mjs': `(await import('node:module')).register('./hooks.mjs', import.meta.url);`,
  });
  const env = { NODE_OPTIONS: `--import ${register}` };
  expect(await project.spawn(process.execPath, [program, ...args], { env }).done).toMatchObject({
    code: 0,
  });
  const urls = readFileSync(log, 'utf8');
  const all = (pattern) => [...new Set([...urls.matchAll(pattern)].map(([, name]) => name))].sort();
  return {
    packages: all(/^.*\/node_modules\/((?:@[^/]+\/)?[^/]+)/gm),
    files: all(/^(?!.*\/node_modules\/).*\/dist\/(.*)/gm),
  };
}

test('plan show, plan list and a Tab load no schema, machine or actor', async () => {
  const project = new Project();
  const { id } = await project.json('run', 'Goal', '--command', EDIT);
  for (const args of [
    ['plan', 'show', id],
    ['--format', 'json', 'plan', 'list'],
    ['__complete', 'zsh', '--', 'plan', 'show', ''],
  ]) {
    const { packages, files } = await importsOf(project, AGENTS, ...args);
    expect((await importsOf(project, BUNDLE, ...args)).packages).toEqual(packages);
    expect(packages).toEqual([
      '@photostructure/sqlite',
      'commander',
      'env-paths',
      'node-gyp-build',
    ]);
    expect(files).toContain('reader.js');
    expect(files.filter((file) => /^(machines|actors|runtime|cli\/program)/.test(file))).toEqual(
      [],
    );
  }
});

test('a plan of commands on one machine loads no node, strategist or outside agent', async () => {
  const { files } = await importsOf(new Project(), AGENTS, 'run', 'Goal', '--command', EDIT);
  expect(files).toContain('actors/effects/attempt-run.js');
  const unused = /^actors\/(node|vm)\/|\/(dispatcher|strategist|outside-run)\.js/;
  expect(files.filter((file) => unused.test(file))).toEqual([]);
});

test.each([
  ['plan show 3f2a', true],
  ['plan list --format json', true],
  ['--format=json --verbose plan show', true],
  ['plan --format json list', true],
  ['', false],
  ['plan', false],
  ['plan --help show', false],
  ['plan tree show', false],
  ['--format plan show', false],
  ['session list', false],
  ['run plan show', false],
])('"agents %s" takes the shortcut: %s', (line, isTaken) => {
  expect(shortcutFor(line.split(' ')) !== null).toBe(isTaken);
});
