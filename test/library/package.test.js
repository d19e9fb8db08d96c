import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';

import { beforeAll, expect, test } from 'vitest';

import { Project } from '../support/project.js';
import { addModel, EDITS } from '../support/scripted.js';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
let app;

/** The tarball, beside the packages that it declares and no others. */
beforeAll(() => {
  app = fs.mkdtempSync(join(tmpdir(), 'agents-package-'));
  const installed = join(app, 'node_modules', 'cleveragents-ts');
  fs.mkdirSync(installed, { recursive: true });
  const packing = ['pack', '--ignore-scripts', '--json', '--pack-destination', app];
  const [{ filename }] = JSON.parse(execFileSync('npm', packing, { cwd: ROOT, stdio: 'pipe' }));
  execFileSync('tar', ['-xzf', join(app, filename), '-C', installed, '--strip-components=1']);
  const { dependencies } = JSON.parse(fs.readFileSync(join(installed, 'package.json')));
  for (const name of [...Object.keys(dependencies), '@types/node']) {
    fs.mkdirSync(dirname(join(app, 'node_modules', name)), { recursive: true });
    fs.symlinkSync(join(ROOT, 'node_modules', name), join(app, 'node_modules', name));
  }
  return () => fs.rmSync(app, { recursive: true });
});

const node = (project, ...args) =>
  project.spawn(process.execPath, args, { env: { NODE_V8_COVERAGE: '' } }).done;

test("the docs' example compiles and runs", async () => {
  const page = fs.readFileSync(join(app, 'node_modules/cleveragents-ts/docs/library.md'), 'utf8');
  const [, source] = /```ts\n(.*?)```/s.exec(page);
  const mistake =
    '// @ts-expect-error: settings are typed\n({ scope: { includ: [] } }) satisfies PlanSettings;';
  fs.writeFileSync(join(app, 'example.mts'), `${source}\n${mistake}`);
  const project = new Project({ 'lib.js': 'export {};\n', 'bin.js': '#!/usr/bin/env node\n' });
  const options = ['--strict', '--skipLibCheck', '--module', 'nodenext', '--types', 'node'];
  const compiler = join(ROOT, 'node_modules/typescript/bin/tsc');
  const compiling = project.spawn(process.execPath, [compiler, ...options, 'example.mts'], {
    cwd: app,
    env: { NODE_V8_COVERAGE: '' },
  });
  expect(await compiling.done).toMatchObject({ code: 0, stdout: '' });

  const { code, stdout } = await node(project, join(app, 'example.mjs'));
  expect([code, stdout]).toEqual([
    3,
    expect.stringMatching(/title: 'bin.js'[^]*partial: 1 of 2 files\n$/),
  ]);
  expect(project.changed()).toEqual(['lib.js']);
  expect(project.read('lib.js')).toBe('// SPDX-License-Identifier: MIT\nexport {};\n');
});

test('its pages link only to files that it has', () => {
  const installed = join(app, 'node_modules/cleveragents-ts');
  const pages = fs
    .readdirSync(installed, { recursive: true })
    .filter((path) => path.endsWith('.md') && !/^(dist|prompts)\//.test(path));
  const links = pages.flatMap((page) =>
    [...fs.readFileSync(join(installed, page), 'utf8').matchAll(/\]\(([\w./-]+)[#)]/g)].map(
      ([, link]) => ({ page, link }),
    ),
  );
  expect(links.length).toBeGreaterThan(100);
  const isDead = ({ page, link }) => !fs.existsSync(resolve(installed, dirname(page), link));
  expect(links.filter(isDead)).toEqual([]);
});

test('its command has the files that it reads beside the code', async () => {
  const installed = join(app, 'node_modules/cleveragents-ts');
  const { bin } = JSON.parse(fs.readFileSync(join(installed, 'package.json')));
  const agents = (...args) =>
    new Project(null).spawn(join(installed, bin.agents), args, { env: { NODE_V8_COVERAGE: '' } })
      .done;
  expect((await agents('completion', 'zsh')).stdout).toMatch(/^#compdef agents/);
  expect((await agents('__complete', 'bash', '--', 'agents pl', 'pl')).stdout).toBe(
    'words\nplan\n',
  );
  const { resolve: find } = createRequire(join(app, 'program.js'));
  expect(find('cleveragents-ts/schemas/config.json')).toContain('dist/schemas/config.json');
  const others = [
    'dist/viewer/assets/page.js',
    'prompts/leaf-task.md',
    'guest/agent.pl',
    'LICENSE',
  ];
  expect(others.filter((path) => !fs.existsSync(join(installed, path)))).toEqual([]);
});

test('its command, which is a bundle, takes a plan through a model to Apply', async () => {
  const installed = join(app, 'node_modules/cleveragents-ts');
  const { bin } = JSON.parse(fs.readFileSync(join(installed, 'package.json')));
  const project = new Project({ 'a.txt': 'a\n' });
  await addModel(project, EDITS);
  const options = ['--files', 'a.txt', '--model', 'local', '--set', 'reflection.rounds=0'];
  const ended = await node(project, join(installed, bin.agents), 'run', 'Edit', ...options);
  expect([ended.code, project.read('a.txt')], ended.stderr).toEqual([0, 'edited\n']);
});

test('each part of that bundle loads', async () => {
  const folder = join(app, 'node_modules/cleveragents-ts/dist/bin');
  const parts = fs.readdirSync(folder).filter((name) => name !== 'agents.mjs');
  const script = 'for (const part of process.argv.slice(1)) await import(part);';
  const paths = parts.map((name) => join(folder, name));
  expect(parts).toContain('runtime.mjs');
  expect(await node(new Project(null), '--input-type=module', '-e', script, ...paths)).toEqual({
    code: 0,
    stdout: '',
    stderr: '',
  });
});

test('the lock file names no registry', () => {
  expect(fs.readFileSync(join(ROOT, 'package-lock.json'), 'utf8')).not.toContain('"resolved"');
});

test('importing it has no side effects, and its machines take effects of your own', async () => {
  const probe = `
    import { createActor, fromPromise, waitFor } from 'xstate';
    import 'zod'; // It keeps its registry in two globals.
    const state = () => JSON.stringify([Object.keys(globalThis), process.eventNames(), process.env, Response.name]);
    const before = state();
    const { machines } = await import('cleveragents-ts');
    const isAsBefore = state() === before;
    const told = [];
    const session = machines.session.provide({ actors: { suspendPlans: fromPromise(async () => told.push('mine')) } });
    const actor = createActor(session, { input: { state: 'ACTIVE' } }).start();
    actor.send({ type: 'SUSPEND' });
    await waitFor(actor, (snapshot) => snapshot.matches('SUSPENDED'));
    const states = ['session', 'plan', 'group', 'leaf'].map((name) => Object.keys(machines[name].states).join());
    console.log(JSON.stringify({ isAsBefore, told, states: [...new Set(states)] }));`;
  fs.writeFileSync(join(app, 'probe.mjs'), probe);
  const project = new Project();
  const files = () => fs.readdirSync(project.scratch, { recursive: true });
  const before = files();
  // It exits by itself, so nothing is left running.
  const { stdout, stderr } = await node(project, join(app, 'probe.mjs'));
  expect([stderr, files()]).toEqual(['', before]);
  expect(JSON.parse(stdout)).toEqual({
    isAsBefore: true,
    told: ['mine'],
    states: ['CREATE,ACTIVE,SUSPENDED,ERRORED,TERMINATED'],
  });
});
