import { symlinkSync } from 'node:fs';

import { expect, test } from 'vitest';

import { scanImports } from '#dist/services/imports/imports.js';

import { Project } from '../support/project.js';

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
