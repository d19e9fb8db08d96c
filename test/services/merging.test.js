import { chmodSync } from 'node:fs';

import { expect, test } from 'vitest';

import { Repository } from '#dist/services/git/repository.js';

import { numbered, Project } from '../support/project.js';

async function setUp() {
  const project = new Project({ a: 'a\n', b: 'b\n' });
  const repository = await Repository.open(project.root, project.env);
  const change = (base, files) => {
    project.git('switch', '--quiet', '--detach', base);
    return { base, commit: project.commit(files) };
  };
  return {
    project,
    repository,
    change,
    compose: (...entries) => repository.compose('plan', project.base, entries),
  };
}

test('a change does not bring back the one that it was built on', async () => {
  const { project, change, compose } = await setUp();
  const first = change(project.base, { a: 'first\n', b: `first${'\n'.repeat(9)}` });
  const second = change(first.commit, { c: 'second\n' });
  expect(project.changed((await compose(second)).head)).toEqual(['c']);
});

test('changes on different bases keep their order, and a conflict leaves the others in', async () => {
  const { project, change, compose } = await setUp();
  const first = change(project.base, { a: 'first\n' });
  const [rival, onTop] = [
    change(project.base, { a: 'rival\n' }),
    change(first.commit, { a: 'first\nmore\n' }),
  ];
  const { head, merged, conflicts } = await compose(first, rival, onTop);
  expect({ merged, conflicts }).toEqual({
    merged: [first, onTop],
    conflicts: [{ entry: rival, path: 'a' }],
  });
  expect(project.git('show', `${head}:a`)).toBe('first\nmore');
});

test('a file and a folder of one name conflict', async () => {
  const { project, change, compose } = await setUp();
  const { conflicts } = await compose(
    change(project.base, { x: '' }),
    change(project.base, { 'x/y': '' }),
  );
  expect(conflicts).toHaveLength(1);
});

test.each([1, 2000])(
  'a change of %i files keeps what the head has done to their paths',
  async (amount) => {
    const { project, change, repository } = await setUp();
    const files = numbered(amount, 'folder/');
    const [edit, inFolder, onFolder] = [{ a: 'new\n' }, { 'x/y': '' }, { z: '' }].map((own) =>
      change(project.base, { ...files, ...own }),
    );
    project.git('switch', '--quiet', '--detach', project.base);
    chmodSync(project.path('a'), 0o755);
    const head = project.commit({ x: '', 'z/y': '' });
    const onHead = (entry) => repository.compose('plan', head, [entry]);
    expect(project.git('ls-tree', (await onHead(edit)).head, 'a')).toMatch(/^100755/);
    for (const entry of [inFolder, onFolder])
      expect((await onHead(entry)).conflicts).toHaveLength(1);
  },
);
