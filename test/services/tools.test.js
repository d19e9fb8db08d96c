import { execFileSync, spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import { join } from 'node:path';

import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';

import { localShell } from '#dist/services/shell/local-shell.js';
import { noEnclosure } from '#dist/services/shell/no-enclosure.js';
import { bounded, MAX_OUTPUT_CHARS } from '#dist/services/tools/bounding.js';
import { builtInTools } from '#dist/services/tools/built-in.js';
import { defineTool } from '#dist/services/tools/define.js';

import { numbered, Project } from '../support/project.js';
import { openPool } from './workspace-contract.js';

const { signal } = new AbortController();
const mayMount = spawnSync('unshare', ['--map-root-user', '--mount', 'true']).status === 0;
const latin1 = (text) => Buffer.from(text, 'latin1');
const failure = (text) => ({ failed: true, output: expect.stringContaining(text) });

/** The tools, at work in `place`. */
function toolsIn({ path, view = path, env, launcher = [] }, mayRead = () => true) {
  const place = { path, env, launcher, enclosure: noEnclosure };
  const run = (line, signal, timeoutSeconds) =>
    localShell.runLine(line, { place, signal, timeoutSeconds });
  const site = { path, view, mayRead, run };
  const prepare = (name, input) =>
    builtInTools.find((tool) => tool.name === name).prepare(input, site);
  const call = async (name, input = {}) => (await prepare(name, input)).run(signal);
  const ask = async (name, input) => {
    const { output, failed } = await call(name, input);
    expect(failed, output).toBe(false);
    return output;
  };
  return { site, prepare, call, ask };
}

function open(files = {}, mayRead = undefined) {
  const project = new Project(null);
  project.write(files);
  const sh = (script) => execFileSync('sh', ['-ec', script], { cwd: project.root });
  return { project, sh, ...toolsIn({ path: project.root, env: project.env }, mayRead) };
}

const FILE_CALLS = Object.entries({
  file_read: {},
  file_list: {},
  file_search: { pattern: '.' },
  file_write: { content: 'theirs' },
  file_edit: { old_text: 'mine', new_text: 'theirs' },
  file_delete: {},
});

describe('every tool', () => {
  test('declares its arguments and its traits', () => {
    const table = builtInTools.map(({ name, traits, inputSchema: { type, properties } }) => {
      const flags = Object.keys(traits).filter((key) => traits[key] === true);
      return `${name} ${type}(${Object.keys(properties)}) ${[traits.tier, traits.write_scope, ...flags]}`;
    });
    expect(table).toEqual([
      'file_read object(path,offset,limit) in-process,none,read_only',
      'file_list object(path,glob,offset) in-process,none,read_only',
      'file_search object(pattern,path,glob) in-process,none,read_only',
      'file_write object(path,content) in-process,path',
      'file_edit object(path,old_text,new_text,replace_all) in-process,path',
      'file_delete object(path) in-process,path,destructive',
      'shell_exec object(command,timeout_seconds) sandbox,workspace',
      'git_commit object(message) sandbox,workspace',
    ]);
  });

  test('fails on bad arguments when it is run, and overlooks unknown ones', async () => {
    const { prepare, call, ask } = open({ a: '1\n2\n' });
    const prepared = await prepare('file_write', { path: 'b' });
    expect(prepared).toMatchObject({ paths: ['b'], writes: [] });
    expect(await prepared.run(signal)).toEqual(failure('Bad arguments for file_write. content:'));
    expect(await call('file_read', { path: 'a\0' })).toEqual(failure('zero byte'));
    expect(await ask('file_read', { path: 'a', offset: '2', limit: null, why: 1 })).toBe('2');
  });

  test('does nothing once it is stopped, and leaves a lost workspace to its caller', async () => {
    const { project, prepare, site } = open();
    const write = await prepare('file_write', { path: 'a', content: '' });
    expect(await write.run(AbortSignal.abort())).toEqual(failure('stopped'));
    expect(project.has('a')).toBe(false);
    Object.defineProperty(site, 'view', { get: () => expect.fail('lost') });
    await expect((await prepare('file_read', { path: 'a' })).run(signal)).rejects.toThrow('lost');
  });

  test('has its output bounded, and never within a character', () => {
    expect(bounded('short')).toBe('short');
    expect(bounded('😀'.repeat(9), 'Ask.', 6)).toBe(
      '😀\uFFFD\n[12 characters left out. Ask.]\n\uFFFD😀',
    );
  });

  test.each(mayMount ? [false, true] : [false])(
    'works in a workspace (overlay: %s)',
    async (overlay) => {
      const project = new Project({ 'd/a.txt': 'old\n', 'gone.txt': '' });
      project.write({ 'vendor/lib.txt': 'old\n' });
      const workspace = await (await openPool(project, { overlay })).take();
      const { ask } = toolsIn(workspace);
      await ask('shell_exec', { command: 'ln -s "$PWD/d" link' });
      await ask('file_edit', { path: 'link/a.txt', old_text: 'old', new_text: 'new' });
      await ask('file_write', { path: `${workspace.path}/n/m/new.txt`, content: 'new\n' });
      await ask('file_delete', { path: 'gone.txt' });
      expect(await ask('file_list')).toBe('d/a.txt\nlink\nn/m/new.txt');
      expect(await ask('file_search', { pattern: 'old|new' })).toBe(
        'd/a.txt:1:new\nn/m/new.txt:1:new',
      );
      expect(await ask('git_commit', { message: 'saved' })).toContain('4 files changed');
      const { written } = await workspace.capture('refs/cleveragents/x', signal);
      expect(written).toEqual(['d/a.txt', 'gone.txt', 'link', 'n/m/new.txt']);
    },
  );
});

describe('a path', () => {
  test('is reported as it is written and by where it leads', async () => {
    const { project, sh, prepare } = open({ 'd/a': '' });
    sh('ln -s d folder; ln -s folder/a file; ln -s /decoy/etc out; ln -s d/new dangling');
    const absolute = project.path('folder/a');
    for (const [name, path, paths, writes] of [
      ['file_read', 'file', ['file', 'd/a'], []],
      ['file_edit', absolute, [absolute, 'folder/a', 'd/a'], ['d/a']],
      ['file_write', './d/../dangling', ['./d/../dangling', 'dangling', 'd/new'], ['d/new']],
      ['file_delete', 'file', ['file'], ['file']],
      ['file_write', 'out/passwd', ['out/passwd', '/decoy/etc/passwd'], []],
      ['file_read', '~/.ssh/id', ['~/.ssh/id'], []],
      ['file_list', undefined, ['.'], []],
    ]) {
      const input = { path, content: '', old_text: 'a', new_text: 'b' };
      expect(await prepare(name, input)).toEqual({ paths, writes, run: expect.any(Function) });
    }
  });

  test.each(FILE_CALLS)(
    'takes %s nowhere outside the workspace, nor into .git',
    async (name, input) => {
      const { project, sh, call } = open({ 'd/a': '', '.git/x': 'mine', 'd/.GIT/x': 'mine' });
      const decoy = `${project.root}-decoy`;
      sh(`mkdir '${decoy}'; printf mine > '${decoy}/x'; ln -s '${decoy}' absolute
      ln -s ../../repo-decoy d/relative; ln -s .git git; ln -s loop loop`);
      const outside = ['../repo-decoy/x', `${decoy}/x`, `${project.root}/../repo-decoy/x`, '~/x'];
      for (const path of [...outside, 'absolute/x', 'd/relative/x', 'none/../absolute/x'])
        expect(await call(name, { ...input, path }), path).toEqual(
          failure('outside the workspace'),
        );
      for (const path of ['.git/x', 'd/.GIT/x', 'git/x', '.git'])
        expect(await call(name, { ...input, path }), path).toEqual(failure('is in .git'));
      expect(await call(name, { ...input, path: 'loop/x' })).toEqual(failure('loop of links'));
      sh(`mv '${project.root}' ../moved; ln -s '${decoy}' '${project.root}'`);
      expect(await call(name, { ...input, path: 'x' })).toEqual(failure('outside the workspace'));
      expect(fs.readFileSync(`${decoy}/x`, 'utf8')).toBe('mine');
    },
  );

  test('is refused if it leads elsewhere than when the gate saw it', async () => {
    const { project, sh, prepare } = open({ other: 'mine' });
    const write = await prepare('file_write', { path: 'a', content: 'theirs' });
    sh('ln -s other a');
    expect(await write.run(signal)).toEqual(failure('now leads elsewhere'));
    expect(project.read('other')).toBe('mine');
  });

  test('to a secret shows nothing of it', async () => {
    const secrets = { '.env': 'KEY=1', 'd/.ENV.local': 'KEY=2', 'guarded/key': 'KEY=3' };
    const { sh, call, ask } = open(
      { ...secrets, '.env.example': 'KEY=' },
      (path) => !path.startsWith('guarded/'),
    );
    sh('ln -s .env link');
    for (const path of [...Object.keys(secrets), 'link']) {
      for (const name of ['file_read', 'file_edit', 'file_search']) {
        const input = { path, pattern: 'KEY', old_text: 'KEY=9', new_text: '' };
        expect(await call(name, input)).toEqual(failure('is kept from agents'));
      }
    }
    expect(await ask('file_list')).toBe('.env.example\nlink');
    expect(await ask('file_search', { pattern: 'KEY' })).toBe('.env.example:1:KEY=');
  });

  test('to what is no text file is named as such', async () => {
    const { sh, call, ask } = open({ 'd/a': 'mine', binary: 'mine\0' });
    sh('mkfifo pipe .gitignore');
    for (const name of ['file_read', 'file_write', 'file_edit']) {
      const run = (path) => call(name, { path, content: '', old_text: 'mine', new_text: '' });
      expect(await run('pipe')).toEqual(failure('pipe is not a regular file'));
      expect(await run('d')).toEqual(failure('d is a folder'));
      expect(await run('binary')).toEqual(failure('binary is a binary file of 5 bytes'));
      expect(await run('d/a/b')).toEqual({ failed: true, output: 'd/a/b: not a directory.' });
    }
    expect(await call('file_read', { path: 'none' })).toEqual(failure('none does not exist'));
    expect(await call('file_write', { path: 'n/', content: '' })).toEqual(
      failure('names a folder'),
    );
    expect(await ask('file_search', { pattern: 'mine' })).toBe('d/a:1:mine');
  });
});

describe('file_read', () => {
  test('gives the lines that are asked for, without a BOM or CR', async () => {
    const { call, ask } = open({ a: '\uFEFFone\r\ntwo\r\nthree', empty: '' });
    expect(await ask('file_read', { path: 'a' })).toBe('one\ntwo\nthree');
    expect(await ask('file_read', { path: 'a', offset: 2, limit: 1 })).toBe(
      'two\n[Lines 2 to 2. Go on with offset 3.]',
    );
    expect(await call('file_read', { path: 'a', offset: 4 })).toEqual(failure('only 3 lines'));
    expect(await ask('file_read', { path: 'empty' })).toBe('[The file is empty.]');
  });

  test('gives all of a long file in parts', async () => {
    const lines = Array.from({ length: 20_000 }, (_, n) => `é日${n}`);
    const { ask } = open({ a: lines.join('\r\n') });
    const read = [];
    for (let offset = 1; offset;) {
      const output = await ask('file_read', { path: 'a', offset });
      expect(output.length).toBeLessThanOrEqual(MAX_OUTPUT_CHARS);
      read.push(...output.split('\n').filter((line) => !line.startsWith('[')));
      offset = /offset (\d+)/.exec(output)?.[1];
    }
    expect(read).toEqual(lines);
  });

  test('cuts a huge line short, and can be stopped on its way past it', async () => {
    const { project, prepare, call, ask } = open({ a: 'x'.repeat(30_000) });
    fs.truncateSync(project.path('a'), 2 ** 27);
    fs.appendFileSync(project.path('a'), '\nlast\n');
    expect(await ask('file_read', { path: 'a' })).toMatch(
      /^x+\n\[Line 1 is cut short.*\n.*offset 2/,
    );
    const reading = await prepare('file_read', { path: 'a', offset: 2 });
    expect(await reading.run(AbortSignal.timeout(1))).toEqual(failure('stopped before its end'));
    expect(await call('file_write', { path: 'a', content: '' })).toEqual(failure('over 8 MiB'));
  });
});

describe('file_list and file_search', () => {
  test('leave out what git ignores', async () => {
    const names = ['a.log', 'keep.log', 'top', 'out/a', 'x/out', 'x/top', 'gen/a', 'gen/keep'];
    const odd = [
      '(a)',
      'a',
      '{a,b}',
      '#x',
      '!y',
      'a|b',
      '1.tmp',
      'b.tmp',
      'doc/a/b.md',
      'sp ace',
      'mine',
    ];
    const paths = [...names, ...odd].flatMap((name) => [name, `sub/${name}`]);
    const { project, ask } = open({
      ...Object.fromEntries(paths.map((path) => [path, ''])),
      '.gitignore': `# note\n*.log\n!keep.log\n/top\nout/\ngen/**\n!gen/keep\n(a)\n{a,b}\n\\#x\n\\!y\na|b\n[!0-9].tmp\ndoc/**/*.md\nsp ace  \n`,
      'sub/.gitignore': '!a.log\r\n/top\r\n',
      '.git/info/exclude': '/mine\n',
    });
    const byGit = (path) => project.git('ls-files', '--others', '--exclude-standard', path);
    for (const path of ['.', 'sub', 'sub/x'])
      expect(await ask('file_list', { path })).toBe(byGit(path));
  });

  test('look into dependencies only when asked, and go by a glob', async () => {
    const { ask } = open({ 'node_modules/p/a.js': 'x', 'src/a.js': 'x', 'src/d/b.ts': 'X' });
    expect(await ask('file_list')).toBe('src/a.js\nsrc/d/b.ts');
    expect(await ask('file_list', { path: 'node_modules/p' })).toBe('node_modules/p/a.js');
    for (const glob of ['*.ts', 'd/*', 'src/**/b.{ts,js}', '!*.js'])
      expect(await ask('file_list', { path: 'src', glob })).toBe('src/d/b.ts');
    expect(await ask('file_list', { glob: '*.py' })).toBe('[No files.]');
    expect(await ask('file_search', { pattern: '(?i)^x', glob: '*.ts' })).toBe('src/d/b.ts:1:X');
    expect(await ask('file_search', { pattern: 'x', path: 'src/a.js' })).toBe('src/a.js:1:x');
    expect(await ask('file_search', { pattern: 'y' })).toBe('[No match in 2 files.]');
  });

  test('say how to get the rest of a large tree', async () => {
    const folder = `many/${'long'.repeat(8)}/`;
    const { ask } = open({ ...numbered(1200, folder), top: '' });
    expect(await ask('file_list')).toBe('many/ (1200 files)\ntop');
    const listed = [];
    for (let offset = 1; offset;) {
      const output = await ask('file_list', { path: folder, offset });
      listed.push(...output.split('\n').filter((line) => !line.startsWith('[')));
      offset = /offset (\d+)/.exec(output)?.[1];
    }
    expect(listed).toEqual(Object.keys(numbered(1200, folder)).sort());
    expect(await ask('file_search', { pattern: '\\d' })).toMatch(/:1:\d+\n\[There are more.*\]$/);
  });

  test('show the part of a long line that matches', async () => {
    const { ask } = open({
      a: `${'x\n'.repeat(99_999)}${'a'.repeat(70_000)}needle${'b'.repeat(999)}`,
    });
    expect(await ask('file_search', { pattern: 'needle' })).toMatch(
      /^a:100000:…a{100}needleb{194}…$/,
    );
  });

  test('refuse a pattern that is broken, or would never end', async () => {
    const { call } = open({ a: `${'a'.repeat(99)}!` });
    expect(await call('file_search', { pattern: 'f(' })).toEqual(failure('Unterminated group'));
    expect(await call('file_search', { pattern: '^(a+)+$' })).toEqual(failure('takes too long'));
  });
});

describe('file_write', () => {
  test.each([
    ['CRLF', 'a\r\nb\r\n', 'a\nc\n', 'a\r\nc\r\n'],
    ['mixed endings', 'a\r\nb\nc\n', 'new\na\nb\r\nc', 'new\na\r\nb\r\nc'],
    ['a BOM', '\uFEFFa\r\n', 'a\nb\n', '\uFEFFa\r\nb\r\n'],
    ['one BOM', '\uFEFFa', '\uFEFFb', '\uFEFFb'],
  ])('keeps %s and the run bit', async (_, before, content, after) => {
    const { project, sh, ask } = open({ a: before });
    sh('chmod 750 a');
    expect(await ask('file_write', { path: 'a', content })).toContain('Replaced a');
    expect([project.read('a'), fs.statSync(project.path('a')).mode & 0o777]).toEqual([
      after,
      0o750,
    ]);
  });

  test('leaves a file in another encoding to file_edit', async () => {
    const { project, call } = open({ a: latin1('café') });
    expect(await call('file_write', { path: 'a', content: 'caf\uFFFD' })).toEqual(
      failure('file_edit'),
    );
    expect(project.read('a', 'latin1')).toBe('café');
  });
});

describe('file_edit', () => {
  test.each([
    [
      'CRLF',
      'a\r\nb\r\nc\r\n',
      { old_text: '\nb\n', new_text: '\nx\ny\n' },
      'a\r\nx\r\ny\r\nc\r\n',
    ],
    ['mixed endings', 'a\r\nb\nc\n', { old_text: 'a\nb\nc', new_text: 'a\nx\nc' }, 'a\r\nx\nc\n'],
    ['a BOM, and no last newline', 'ï»¿a\nb', { old_text: 'a', new_text: '$&' }, 'ï»¿$&\nb'],
    ['another encoding', 'é\r\naé', { old_text: 'a', new_text: 'b' }, 'é\r\nbé'],
    ['all else', 'aa\r\naa\r\na', { old_text: 'aa', new_text: '', replace_all: true }, '\r\n\r\na'],
  ])('keeps %s', async (_, before, edit, after) => {
    const { project, ask } = open({ a: latin1(before) });
    await ask('file_edit', { path: 'a', ...edit });
    expect(project.read('a', 'latin1')).toBe(after);
  });

  test('changes no byte around its match', async () => {
    const { project, ask } = open();
    const around = fc.string({ unit: fc.constantFrom('a', '\r\n', '\n', '\r', 'é', '\xff') });
    for (const [before, after] of fc.sample(fc.tuple(around, around), { numRuns: 200, seed: 1 })) {
      project.write({ a: latin1(`${before}<\r\n>${after}`) });
      await ask('file_edit', { path: 'a', old_text: '<\n>', new_text: '<\n!>' });
      expect(project.read('a', 'latin1')).toBe(`${before}<\r\n!>${after}`);
    }
  });

  test('says why it fails', async () => {
    const text = 'function one() {\n  return 1;\n}\nfunction two() {\n\treturn 22;\n}\n';
    const { project, call } = open({ a: text, old: latin1('café'), many: 'x'.repeat(10_001) });
    const edit = (old_text, more) =>
      call('file_edit', { path: 'a', old_text, new_text: '1', ...more });
    expect(await edit('function too() {\n  return 22;')).toEqual(
      failure('lines 4 to 5:\nfunction two() {\n\treturn 22;'),
    );
    expect(await edit('return 1 ;')).toEqual(failure('lines 2 to 2:\n  return 1;'));
    expect(await edit('return')).toEqual(failure('more than once, first at lines 2, 5.'));
    expect(await edit('1')).toEqual(failure('are the same'));
    expect(await edit('caf\uFFFD', { path: 'old' })).toEqual(failure('on either side'));
    expect(await edit('x', { path: 'many', replace_all: true })).toEqual(
      failure('over 10000 times'),
    );
    expect(project.read('a')).toBe(text);
    expect((await edit('c', { path: 'old', new_text: 'ç' })).output).toContain('written as UTF-8');
  });
});

test('file_delete deletes a file or a link, and no folder', async () => {
  const { project, sh, call, ask } = open({ 'd/a': '', 'd/b': '' });
  sh('ln -s d link');
  for (const path of ['link/a', 'link']) await ask('file_delete', { path });
  expect(await call('file_delete', { path: 'd' })).toEqual(failure('is a folder'));
  expect(await call('file_delete', { path: 'd/a' })).toEqual(failure('no such file'));
  expect(['link', 'd/a', 'd/b'].filter((path) => project.has(path))).toEqual(['d/b']);
});

test('shell_exec gives the start and the end of the output, and how the command ended', async () => {
  const { prepare, call, ask } = open();
  const command = "printf '\\033[31m{file}\\n'; exit 3";
  expect(await prepare('shell_exec', { command })).toMatchObject({
    command,
    paths: [],
    writes: [],
  });
  expect(await call('shell_exec', { command })).toEqual({
    failed: true,
    output: '{file}\n[Exit code 3.]',
  });
  const long = await ask('shell_exec', { command: 'seq 20000' });
  expect(long).toMatch(/^1\n2\n.*left out. To see them.*\n20000\n\[Exit code 0.\]$/s);
  expect(await ask('shell_exec', { command: "printf 'a\\0'" })).toContain('is binary');
  const slow = { command: 'sleep 60', timeout_seconds: 0.1 };
  expect(await call('shell_exec', slow)).toEqual(failure('Timed out'));
});

test('git_commit needs no identity, runs no hook, and takes its message as text', async () => {
  const { project, sh, prepare, ask } = open({ a: '' });
  project.commit();
  fs.writeFileSync(
    join(project.scratch, '.gitconfig'),
    '[user]\nuseConfigOnly\n[commit]\ngpgSign\n',
  );
  sh(`for hook in pre-commit post-commit post-index-change; do
    printf '#!/bin/sh\\ntouch ../hooked; exit 1' > .git/hooks/$hook; chmod +x .git/hooks/$hook; done`);
  const message = '--amend it\'s "$(touch ../ran)" {file}\n\n# kept';
  expect(await prepare('git_commit', { message })).not.toHaveProperty('command');
  expect(await ask('git_commit', { message })).toContain('Nothing has changed');
  project.write({ b: '' });
  await ask('git_commit', { message });
  expect(project.git('log', '-1', '--format=%B', '--name-only')).toBe(`${message}\n\n\nb`);
  expect([project.has('../hooked'), project.has('../ran')]).toEqual([false, false]);
});

test.runIf(fs.existsSync('/dev/full'))(
  'a full disk is nothing that a model is told to mend',
  async () => {
    const prepare = () => ({ run: () => fs.writeFileSync('/dev/full', 'text') });
    const tool = defineTool({ name: 'fill', input: z.object({}), traits: {}, prepare });
    await expect((await tool.prepare({})).run(signal)).rejects.toThrow('no space left');
  },
);
