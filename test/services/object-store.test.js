import { execFileSync, spawn } from 'node:child_process';
import { createHash, randomBytes } from 'node:crypto';
import { EventEmitter } from 'node:events';
import * as fs from 'node:fs';

import { describe, expect, onTestFinished, test, vi } from 'vitest';

import { changeRef } from '#dist/domain/refs.js';
import { Repository } from '#dist/services/git/repository.js';
import { PackGuards } from '#dist/services/git/store/pack-guards.js';
import { Recent } from '#dist/domain/recent.js';
import { ResidentGit } from '#dist/services/git/store/resident-git.js';

import { Project } from '../support/project.js';

const REF = 'refs/cleveragents/plan/head';

async function setUp(files, options) {
  const project = new Project(files, options);
  const open = async () => {
    const repository = await Repository.open(project.root, project.env);
    onTestFinished(() => repository.close());
    return repository.store;
  };
  const write = (path, text, mode = '100644') => {
    const content = Buffer.from(text);
    const hash = createHash(project.base.length === 40 ? 'sha1' : 'sha256');
    const oid = hash.update(`blob ${content.length}\0`).update(content).digest('hex');
    return { path, after: { mode, oid }, content };
  };
  const packs = () =>
    fs.readdirSync(project.path('.git/objects/pack')).filter((name) => name.endsWith('.pack'));
  const faults = () => project.git('fsck', '--strict', '--no-dangling', '--no-progress');
  return { project, store: await open(), open, write, packs, faults };
}

describe('commits', () => {
  test.each([[[]], [['--object-format=sha256']]])('have the trees of git (%j)', async (init) => {
    const files = { 'a.b': '', 'a-': '', a: '', 'd/e/f': '', d0: '', 'x/y': '' };
    const { project, store, write, faults } = await setUp(files, { init });
    const [gone, large] = [(path) => ({ path, after: null }), 'line\n'.repeat(5000)];
    const commit = await store.commit(project.base, REF, [
      [gone('a'), write('a/in', '1'), gone('d/e/f')],
      [write('x', large, '100755'), gone('x/y'), write('\xc3\xbc', '')],
    ]);
    for (const path of ['a', 'd', 'x']) fs.rmSync(project.path(path), { recursive: true });
    project.write({ 'a/in': '1', x: large, ü: '' });
    fs.chmodSync(project.path('x'), 0o755);
    project.commit();
    expect(project.git('rev-parse', REF, `${REF}^{tree}`, `${REF}~2`)).toBe(
      project.git('rev-parse', commit, 'HEAD^{tree}', project.base),
    );
    expect(faults()).toBe('');
    const deltas = await store.reader.diff(project.base, commit);
    expect(deltas.map(({ path }) => path).sort()).toEqual([
      ...['a', 'a/in', 'd/e/f', 'x', 'x/y', '\xc3\xbc'],
    ]);
  });

  test('in a chain that is too large for one write are all there', async () => {
    const { project, store, write, packs, faults } = await setUp();
    const changes = Array.from({ length: 24 }, (_, n) => [write(`${n}`, randomBytes(2 ** 20))]);
    await store.commit(project.base, REF, changes);
    await store.close();
    expect(project.git('rev-list', '--count', `${project.base}..${REF}`)).toBe('24');
    expect([packs().length, faults()]).toEqual([2, '']);
  });

  test('in a chain build on its unwritten folders, which the reader may have forgotten', async () => {
    const { project, store, write, faults } = await setUp();
    vi.spyOn(store.reader.trees, 'get').mockReturnValue(undefined);
    const gone = (path) => ({ path, after: null });
    await store.commit(project.base, REF, [
      [write('a/b/1', '1'), write('twin/b/1', '1'), write('c/1', '1')],
      [write('a/b/2', '2'), gone('c/1'), write('c', 'file')],
      [write('twin/b/3', '3'), gone('c'), write('c/2', '2')],
    ]);
    expect(project.git('diff', '--name-only', project.base, REF).split('\n')).toEqual([
      ...['a/b/1', 'a/b/2', 'c/2', 'twin/b/1', 'twin/b/3'],
    ]);
    expect(faults()).toBe('');
  });

  test('fail one by one where a ref is locked or a parent is missing', async () => {
    const { project, store, write } = await setUp();
    project.write({ '.git/refs/locked.lock': '' });
    const results = await Promise.allSettled([
      store.commit(project.base, 'refs/locked', [[write('a', '')]]),
      store.commit('1'.repeat(40), 'refs/orphan', [[write('a', '')]]),
      store.commit(project.base, REF, [[write('b', '')]]),
    ]);
    expect(results.map(({ reason, value }) => reason?.message ?? value)).toEqual([
      expect.stringContaining('locked.lock'),
      expect.stringContaining('has no object'),
      project.git('rev-parse', REF),
    ]);
  });

  test('move no ref if they cannot be written, and can be made again', async () => {
    const { project, store, write, faults } = await setUp();
    const commit = (ref) => store.commit(project.base, ref, [[write('a', ref)]]);
    await commit('refs/first');
    const folder = project.path('.git/objects/pack');
    fs.renameSync(folder, `${folder}-away`);
    await expect(commit(REF)).rejects.toThrow('ENOENT');
    fs.renameSync(`${folder}-away`, folder);
    expect(project.git('for-each-ref', REF)).toBe('');
    expect([await commit(REF), faults()]).toEqual([project.git('rev-parse', REF), '']);
  });
});

describe('many changes', () => {
  const change = ({ project, write }, store, n) =>
    store.commit(project.base, changeRef('plan', `leaf${n}`, 1), [[write('a', `${n}`)]]);

  test('outlast a collection, under one ref for each writer', async () => {
    const parts = await setUp();
    const { project, store } = parts;
    const stores = [store, await parts.open()];
    const commits = [];
    for (let round = 0; round < 10; round++) {
      const some = [0, 1, 2, 3].map((n) => change(parts, stores[n % 2], 4 * round + n));
      commits.push(...(await Promise.all(some)));
      if (round === 5) project.git('gc', '--quiet', '--prune=now');
    }
    await Promise.all(stores.map((one) => one.close()));
    project.git('gc', '--quiet', '--prune=now');
    expect(project.git('for-each-ref', 'refs/cleveragents/plan').split('\n')).toHaveLength(2);
    expect(project.git('show', ...commits.map((commit) => `${commit}:a`))).toBe(
      commits.map((_, n) => n).join(''),
    );
  });

  test('outlast a repack that comes between their packs and their ref', async () => {
    const { project, write, faults } = await setUp();
    const real = execFileSync('which', ['git'], { encoding: 'utf8' }).trim();
    const bin = fs.mkdtempSync(project.path('.git/bin-'));
    const script = `[ "$1" != update-ref ] || ${real} repack -adq </dev/null >&2; exec ${real} "$@"`;
    fs.writeFileSync(`${bin}/git`, `#!/bin/sh\n${script}\n`, { mode: 0o755 });
    const env = { ...project.env, PATH: `${bin}:${project.env.PATH}` };
    const { store } = await Repository.open(project.root, env);
    const changes = Array.from({ length: 6 }, (_, n) => [write(`${n}`, randomBytes(2 ** 20))]);
    await store.commit(project.base, REF, changes);
    expect(project.git('rev-list', '--count', `${project.base}..${REF}`)).toBe('6');
    await store.close();
    const names = fs.readdirSync(project.path('.git/objects/pack'));
    expect([names.filter((name) => name.endsWith('.keep')), faults()]).toEqual([[], '']);
  });

  test("clear the guard that a killed host left on a pack, and nobody else's", async () => {
    const parts = await setUp();
    const folder = parts.project.path('.git/objects/pack');
    for (const name of ['old', 'recent']) new PackGuards(folder).add(name);
    fs.writeFileSync(`${folder}/mine.keep`, '');
    for (const name of ['old', 'mine']) fs.utimesSync(`${folder}/${name}.keep`, 0, 0);
    await change(parts, parts.store, 0);
    const guards = fs.readdirSync(folder).filter((name) => name.endsWith('.keep'));
    expect(guards.sort()).toEqual(['mine.keep', 'recent.keep']);
  });

  test('leave few packs while they are made, and one in the end', async () => {
    const parts = await setUp();
    vi.useFakeTimers({ toFake: ['performance'] });
    onTestFinished(() => vi.useRealTimers());
    for (let n = 0; n < 75; n++) await change(parts, parts.store, n);
    expect(parts.packs()).toHaveLength(75);
    vi.advanceTimersByTime(5000);
    await change(parts, parts.store, 75);
    expect([parts.packs().length, parts.faults()]).toEqual([6, '']);
    await parts.store.close();
    expect([parts.packs().length, parts.faults()]).toEqual([1, '']);
  });

  test('leave the packs that a multi-pack index counts on', async () => {
    const parts = await setUp();
    for (let n = 0; n < 3; n++) await change(parts, parts.store, n);
    parts.project.git('multi-pack-index', 'write');
    await parts.store.close();
    expect([parts.packs().length, parts.faults()]).toEqual([4, '']);
  });
});

describe('a resident git', () => {
  const line = (start) => start.indexOf('\n') + 1 || undefined;

  test('answers in order, also past the life of one process', async () => {
    const { project, store } = await setUp();
    const git = new ResidentGit(store.git, ['cat-file', '--batch-check=%(rest)']);
    const ask = async (n) => Number(await git.ask(`${project.base} ${n}\n`, line));
    const numbers = Array.from({ length: 600 }, (_, n) => n);
    for (let round = 0; round < 3; round++)
      expect(await Promise.all(numbers.map(ask))).toEqual(numbers);
    await git.close();
  });

  test.each([
    ['throws', () => spawn('a\0')],
    ['has no streams', () => new EventEmitter()],
  ])('gives each request its own answer after a start that %s', async (_, fail) => {
    const { project, store } = await setUp();
    vi.spyOn(store.git, 'start').mockImplementationOnce(fail);
    const git = new ResidentGit(store.git, ['cat-file', '--batch-check=%(rest)']);
    const ask = async (n) => Number(await git.ask(`${project.base} ${n}\n`, line));
    await expect(ask(1)).rejects.toThrow();
    expect(await Promise.all([2, 3].map(ask))).toEqual([2, 3]);
    await git.close();
  });

  test('says why it cannot start', async () => {
    const { project, store } = await setUp();
    const git = new ResidentGit(store.git.at(project.path('nowhere')), ['cat-file', '--batch']);
    await expect(git.ask('HEAD\n', line)).rejects.toThrow('ENOENT');
  });
});

test('what was used of late is kept, and the rest is dropped', () => {
  const recent = new Recent(2, () => 1);
  for (const key of 'abcde') {
    recent.set(key, key);
    recent.get('a');
  }
  expect(['a', 'b', 'e'].map((key) => recent.get(key))).toEqual(['a', undefined, 'e']);
});
