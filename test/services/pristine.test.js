import { rmSync } from 'node:fs';

import { describe, expect, test } from 'vitest';

import { scanBase } from '#dist/actors/effects/imports.js';
import { Repository } from '#dist/services/git/repository.js';
import { scanImports } from '#dist/services/imports/imports.js';

import { Project } from '../support/project.js';

const FILES = { '.gitignore': '*.js\n', 'x.ts': "import './a.js';", 'a.ts': '', 'lib/b.ts': '' };
const write = (files) => (project) => project.write(files);

test.each([
  ['as it was committed', true, () => undefined],
  ['with packages', true, write({ 'node_modules/p/i.js': '', 'lib/node_modules/q/i.js': '' })],
  ['with a config', true, write({ '.cleveragents/config.toml': '' })],
  ['with an edit', false, write({ 'a.ts': 'edited' })],
  ['with a new file', false, write({ 'lib/c.ts': '' })],
  ['with an ignored file', false, write({ 'a.js': '' })],
  ['without a file', false, (project) => rmSync(project.path('a.ts'))],
  ['at a later commit', false, (project) => project.commit({ 'a.ts': 'later' })],
  ...['--assume-unchanged', '--skip-worktree'].map((flag) => [
    `with an edit under ${flag}`,
    false,
    (project) => {
      project.git('update-index', flag, 'a.ts');
      project.write({ 'a.ts': 'edited' });
    },
  ]),
])('a checkout %s is pristine: %s', async (_, isPristine, change) => {
  const project = new Project(FILES);
  change(project);
  const repository = await Repository.open(project.root, project.env);
  expect(await repository.isPristine(project.base, Object.keys(FILES).length)).toBe(isPristine);
});

describe('the imports of the base commit', () => {
  /** `meanwhile` runs as the scan of the user's checkout starts. */
  async function scan({ before, meanwhile }) {
    const [project, copy] = [new Project(FILES), new Project(FILES)];
    before?.(project);
    const repository = await Repository.open(project.root, project.env);
    let copies = 0;
    const take = async () => ({ path: copy.root, release: () => (copies += 1) });
    const services = {
      machine: { cores: 1 },
      async scanImports(origin, ...rest) {
        if (origin.root === project.root) meanwhile?.(project);
        return scanImports(origin, ...rest);
      },
    };
    const shop = { services, repository: async () => repository, pool: async () => ({ take }) };
    const tracked = await repository.files(project.base);
    const scope = { base: project.base, tracked, files: tracked };
    const graph = await scanBase(shop, scope, new AbortController().signal);
    expect([...graph.get('x.ts').keys()]).toEqual(['a.ts']);
    return copies;
  }

  test('are read from a pristine checkout', async () => {
    expect(await scan({})).toBe(0);
  });

  test.each([
    ['a built file hides its source', { before: write({ 'a.js': '' }) }],
    ['the user edits during the scan', { meanwhile: write({ 'x.ts': "import './lib/b';" }) }],
    ['the scan of the checkout fails', { meanwhile: () => expect.unreachable() }],
  ])('are read from a copy if %s', async (_, hooks) => {
    expect(await scan(hooks)).toBe(1);
  });
});
