import { rmSync, symlinkSync } from 'node:fs';
import { dirname, relative } from 'node:path';

import { ResolverFactory } from 'oxc-resolver';
import { describe, expect, test, vi } from 'vitest';

import { Repository } from '#dist/services/git/repository.js';
import { scanImports } from '#dist/services/imports/imports.js';
import { scanner } from '#dist/services/imports/javascript/javascript.js';
import { RESOLUTION, Resolver } from '#dist/services/imports/javascript/resolver.js';
import { MIN_FILES_PER_THREAD, shareOut } from '#dist/services/imports/javascript/threads.js';
import { Sources } from '#dist/services/imports/sources.js';

import { Project, until } from '../support/project.js';

async function importsOf(entry, source, others = {}, prepare) {
  const project = new Project(null);
  const files = { [entry]: source, 'a.js': '', 'b.ts': '', 'dir/index.tsx': '', ...others };
  project.write(files);
  prepare?.(project);
  const inScope = Object.keys(files).map((path) => ({ path, bytes: 0 }));
  const origin = { root: project.root, checkout: project.root, tracked: Object.keys(files) };
  const graph = await scanImports(origin, inScope, new AbortController().signal);
  return Object.fromEntries(graph.get(entry));
}

test.each(
  [
    [
      'x.js',
      "import { one, two } from './a.js'; import './dir'; export const x = <b/>;",
      { 'a.js': 2, 'dir/index.tsx': 1 },
    ],
    ['x.ts', "import type { T } from './b.js'; export * from './a';", { 'b.ts': 0.25, 'a.js': 1 }],
    [
      'x.cjs',
      "const a = require('./a'); require(name); import('./b'); return;",
      { 'a.js': 1, 'b.ts': 0.25 },
    ],
    ['x.ts', "import b = require('./b');", { 'b.ts': 1 }],
    [
      'x.js',
      "// require('./a')\nconst s = \"import './a'\"; require('fs'); require('./x'); require('./gone');",
      {},
    ],
    ['x.js', '\uFEFFimport a from "./a";\r\n', { 'a.js': 1 }],
    ['x.js', 'this is ( not JavaScript require', {}],
    [
      '#/x.js',
      "require('../#/y'); require('./z');",
      { '#/y.js': 1, '#/z.js': 1 },
      { '#/y.js': '', '#/z.js': '' },
    ],
    [
      'x.ts',
      "import '@/b';",
      { 'b.ts': 1 },
      { 'tsconfig.json': '{ "compilerOptions": { "paths": { "@/*": ["./*"] } } }' },
    ],
    ['x.ts', "import './b';", { 'b.ts': 1 }, { 'tsconfig.json': '{ "extends": "not-installed" }' }],
  ].map(([entry, source, imports, others = {}]) => [entry, source, imports, others]),
)('%s: %s', async (entry, source, imports, others) => {
  expect(await importsOf(entry, source, others)).toEqual(imports);
});

test("a monorepo's package is found through its link", async () => {
  const link = (project) => symlinkSync('../dir', project.path('node_modules/pkg'));
  expect(await importsOf('x.js', "import 'pkg';", { 'node_modules/.keep': '' }, link)).toEqual({
    'dir/index.tsx': 1,
  });
});

test.each([
  ['no request at all', 'export const x = 1;\nexport default function f() {}\n', {}],
  ['a late import', "export class C {}\nconst n = 1;\nimport './a';\nn;\n", { 'a.js': 1 }],
  ['a call in a block', "function f() {\n  require('./a');\n}\nf();\n", { 'a.js': 1 }],
  ['an unindented block', "function f() {\nrequire('./a');\n}\nf();\n", { 'a.js': 1 }],
  ['a list of lines', "export {\n  x, // 'x'\n  y,\n} from\n'./a'\nlet z\n", { 'a.js': 2 }],
  ['an import that is passed on', "import { x } from './a';\nf();\nexport { x };\n", { 'a.js': 2 }],
  ['a template', "import './a';\nconst t = `\nimport './b';\n`;\n", { 'a.js': 1 }],
  ['a comment', "import './a';\n/*\nimport './b';\n*/\n", { 'a.js': 1 }],
  ['a specifier that goes on', "require('./a'\n+ x);\n", {}],
])('only the start of a file is parsed, which loses nothing: %s', async (_, source, imports) => {
  expect(await importsOf('x.ts', source)).toEqual(imports);
});

test('an expression that is nested thousands deep hides no import', async () => {
  const source = `x = ${'1 + '.repeat(10_000)}1;\nimport './a';`;
  expect(await importsOf('x.ts', source)).toEqual({ 'a.js': 1 });
});

test('a relative path leads where oxc says it does', () => {
  const project = new Project(null);
  const files = ['a.js', 'a.ts', 'b.ts', 'b.d.ts', 'c.d.ts', 'd.mts', 'e.json', 'Up.js', 'bare'];
  const nested = ['x.js', 'x/index.ts', 'y/index.js', 'y/z.tsx', 'v1.2/w.test.ts', 'f.js/index.js'];
  project.write(Object.fromEntries([...files, ...nested].map((path) => [path, ''])));
  symlinkSync('y', project.path('folder-link'));
  symlinkSync('b.ts', project.path('link.ts'));
  const names = [...files, ...nested, 'up.js', 'Y/z', 'link.ts', 'folder-link/z.tsx', 'x', 'y'];
  const specifiers = names
    .flatMap((name) => ['$&', '', '.js', '.jsx', '.mjs'].map((to) => name.replace(/\.\w+$/, to)))
    .flatMap((name) => ['./', '../', '../../'].map((start) => start + name));

  const [resolver, oxc] = [new Resolver(project.root), new ResolverFactory(RESOLUTION)];
  for (const importer of ['a.js', 'y/z.tsx']) {
    for (const specifier of specifiers) {
      const { path } = oxc.sync(dirname(project.path(importer)), specifier);
      expect(resolver.edgesOf(importer, [[specifier, 1]]), `${specifier} in ${importer}`).toEqual(
        path ? [[relative(project.root, path), 1]] : [],
      );
    }
  }
});

test("the user's files are read ahead only where they are the commit's", async () => {
  const files = { 'same.js': "import './a';", 'edited.js': "import './a';", 'gone.js': '' };
  const [user, copy] = [new Project({ ...files, 'a.js': '', 'b.js': '' }), new Project(null)];
  const repository = await Repository.open(user.root, user.env);
  const tracked = await repository.files(user.base);
  user.write({ 'edited.js': "import './b';" });
  rmSync(user.path('gone.js'));
  // Only a scan that has read ahead knows what `same.js` imports.
  copy.write({ ...files, 'same.js': '', 'a.js': '', 'b.js': '' });

  const paths = Object.keys(files);
  let finishCopy;
  const root = new Promise((resolve) => (finishCopy = resolve));
  const origin = { root, checkout: user.root, tracked: paths };
  const sources = new Sources(origin, tracked, new AbortController().signal);
  const pauses = vi.spyOn(sources, 'pause');
  const scanning = scanner(sources, paths);
  await until(() => pauses.mock.calls.length === paths.length);
  finishCopy(copy.root);
  expect(await Promise.all(paths.map(await scanning))).toEqual([[['a.js', 1]], [['a.js', 1]], []]);
});

describe('a large scope', () => {
  const count = 2 * MIN_FILES_PER_THREAD;
  function chain() {
    const project = new Project(null);
    const paths = Array.from({ length: count }, (_, n) => `f${n}.js`);
    project.write(Object.fromEntries(paths.map((path, n) => [path, `import './f${n + 1}';`])));
    const origin = { root: project.root, checkout: project.root, tracked: paths, cores: 2 };
    return { origin, paths, files: paths.map((path) => ({ path, bytes: 0 })) };
  }

  test('is shared among threads, which find what one would', async () => {
    const { origin, paths, files } = chain();
    const { signal } = new AbortController();
    const sources = new Sources(origin, files, signal);
    await sources.copied();
    const elsewhere = shareOut(sources, paths);
    expect([...elsewhere.keys()]).toEqual(paths.slice(count / 2));
    expect(await elsewhere.get(paths.at(-2))()).toEqual([[paths.at(-1), 1]]);

    const graph = await scanImports(origin, files, signal);
    expect([...graph].map(([path, imports]) => [path, ...imports.keys()])).toEqual(
      paths.map((_, n) => paths.slice(n, n + 2)),
    );
  });

  test('gets no answer from a thread that is cancelled or fails', async () => {
    const paths = Array.from({ length: count }, (_, n) => `f${n}.js`);
    const { root } = new Project(null);
    const cancelled = shareOut({ root, cores: 2, signal: AbortSignal.abort() }, paths);
    expect(await cancelled.get(paths.at(-1))()).toBeUndefined();
    const { signal } = new AbortController();
    const failed = shareOut({ root: '\0', cores: 2, signal }, paths);
    expect(await failed.get(paths.at(-1))()).toBeUndefined();
  });
});
